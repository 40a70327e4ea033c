#include "manager/mirror/mirror.h"

namespace kferry::mirror {

std::optional<Action> mirror(const jobs::Job& hub, const Source& source) {
  if (hub.outcome) return {};
  const Json document = hub.document();
  const Json status =
      &hub.kind() == &kinds::kPod ? pod_status(document, source) : job_status(document, source);
  Json changes = merge_diff(document["status"], status);
  if (changes.empty()) return {};
  return patch_status(hub.kind(), hub.meta, std::move(changes), "mirror the status");
}

}  // namespace kferry::mirror

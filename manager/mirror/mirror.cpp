#include "manager/mirror/mirror.h"

namespace kferry::mirror {

namespace {

Json status_for(const jobs::Job& hub, const Json& document, const Source& source) {
  if (const KindDescription* kind = hub.adapter->traits.description)
    return custom_status(*kind, document, source);
  if (&hub.kind() == &kinds::kJob) return job_status(document, source);
  return hub.parent.name.empty() ? pod_status(document, source) : replica_status(document, source);
}

}  // namespace

std::optional<Action> mirror(const jobs::Job& hub, const Source& source) {
  if (hub.outcome) return {};
  const Json document = hub.document();
  Json changes = merge_diff(document["status"], status_for(hub, document, source));
  if (changes.empty()) return {};
  return patch_status(hub.kind(), hub.meta, std::move(changes), "mirror the status");
}

}  // namespace kferry::mirror

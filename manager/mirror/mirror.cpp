#include "manager/mirror/mirror.h"

namespace kferry::mirror {

namespace {

Json status_for(const jobs::Job& hub, const Json& document, const Source& source) {
  if (const KindDescription* kind = hub.adapter->traits.description)
    return custom_status(*kind, document, source);
  if (&hub.kind() == &kinds::kJob) return job_status(document, source);
  return hub.parent.name.empty() ? pod_status(document, source) : replica_status(document, source);
}

size_t digest_of(const jobs::Job* copy) {
  if (copy == nullptr) return 1;
  // A deletion of ours is marked in the cache before it has a version.
  return std::hash<std::string>{}(copy->meta.uid) + (copy->meta.version * 2) +
         (copy->meta.deleting ? 1 : 0);
}

}  // namespace

std::optional<Action> mirror(const jobs::Job& hub, const Source& source) {
  if (hub.outcome) return {};
  // Of a group's Pods, most are as they were in the last pass.
  const size_t digest = source.end ? 0 : digest_of(source.copy);
  if (digest != 0 && hub.mirrors == digest) return {};
  const Json document = hub.document();
  Json changes = merge_diff(document["status"], status_for(hub, document, source));
  if (changes.empty()) {
    if (&hub.kind() == &kinds::kPod) hub.mirrors = digest;
    return {};
  }
  return patch_status(hub.kind(), hub.meta, std::move(changes), "mirror the status");
}

}  // namespace kferry::mirror

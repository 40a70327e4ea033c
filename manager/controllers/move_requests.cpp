#include "manager/controllers/move_requests.h"

#include "common/api/names.h"

namespace kferry::manager {

std::string_view move_target_of(const jobs::Job* job) {
  if (job == nullptr || !job->adapter->traits.restartable || job->adapter->traits.is_external())
    return "";
  return job->meta.annotation(annotation::kMoveTo);
}

MoveRequests::MoveRequests(const kube::Cluster& hub, core::JobCaches& jobs) : hub_(hub) {
  jobs.on_change([this](const core::JobCaches::Change& change) {
    const std::string_view before = move_target_of(change.before.get());
    if (before.empty()) return;
    const std::string& uid = change.before->meta.uid;
    if (before != move_target_of(change.after.get()) || change.after->meta.uid != uid)
      known_since_.erase(uid);
  });
}

SteadyTime MoveRequests::known_since(const jobs::Job& job) {
  return known_since_.try_emplace(job.meta.uid, hub_.now().steady).first->second;
}

}  // namespace kferry::manager

#include "e2e/simulation/group_owner.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "common/api/names.h"
#include "e2e/simulation/kubernetes.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {

GroupOwner::GroupOwner(Timeline& timeline, FakeServer& hub, const Work& group)
    : timeline_(timeline), hub_(hub), group_(group), places_(static_cast<size_t>(group.pods)) {
  sync_soon();
}

void GroupOwner::notice(const FakeServer::Change& change) {
  if (stopped_ || work_of(change.after.is_null() ? change.before : change.after) != group_.id)
    return;
  if (has_outcome(change.after)) workload_finished_ = true;
  sync_soon();
}

bool GroupOwner::has_finished() const {
  return workload_finished_ || std::ranges::all_of(places_, [&](const Place& place) {
           const Json& pod = pod_in(place);
           return group_.is_retriable ? has_succeeded(pod) && !is_deleting(pod) : has_ended(pod);
         });
}

bool GroupOwner::stays_incomplete() const {
  return !group_.is_retriable &&
         std::ranges::any_of(places_, [&](const Place& place) { return is_lost(place); });
}

const Json& GroupOwner::pod_in(const Place& place) const {
  return hub_.find(kinds::kPod.plural, place.pod);
}

bool GroupOwner::is_lost(const Place& place) const {
  const Json& pod = pod_in(place);
  if (pod.is_null() || is_deleting(pod)) return place.made > 0;
  // Without its finalizer a Pod that has succeeded is no longer in the group.
  return has_succeeded(pod) ? pod["metadata"]["finalizers"].empty() : has_ended(pod);
}

bool GroupOwner::wants_pod(const Place& place) const {
  if (place.made == 0) return true;
  if (!group_.is_retriable || !is_lost(place)) return false;
  // A Pod for which there is no place is deleted, so an owner that never asked would not rest.
  const Json& workload = hub_.find(kinds::kWorkload.plural, in_team(group_.name));
  return place.made == 1 || workload.is_null() ||
         has_condition(workload, condition::kWaitingForReplacementPods);
}

void GroupOwner::sync_soon() {
  if (std::exchange(is_queued_, true)) return;
  timeline_.in(controller_lag(timeline_.random), [this] {
    is_queued_ = false;
    sync();
  });
}

// One Pod at a time, so that others get in between.
void GroupOwner::sync() {
  if (stopped_ || has_finished()) return;
  const auto place = std::ranges::find_if(places_, [&](const Place& at) { return wants_pod(at); });
  if (place == places_.end()) return;
  Json pod = member_of(group_, place - places_.begin(), place->made);
  const Key key = key_of(pod);
  if (create_through_webhook(hub_, kinds::kPod, std::move(pod))) {
    *place = {key, place->made + 1};
    return;
  }
  is_queued_ = true;
  timeline_.in(1s, [this] {
    is_queued_ = false;
    sync();
  });
}

}  // namespace kferry::simulation

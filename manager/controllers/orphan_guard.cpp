#include "manager/controllers/orphan_guard.h"

#include <algorithm>

#include "manager/remote/adapter.h"

namespace kferry::manager {
namespace {

// Each hold has its own, so that an annotation which was left behind confirms no later one.
std::string word_for(const Condition& held) {
  return std::to_string(held.since.time_since_epoch() / 1s);
}

// Its create landed after the hub had withdrawn the Workload that it was made for. `workload` is
// the one that has that name now, if any.
bool can_never_start(const jobs::Job& copy, const Workload* workload) {
  if (copy.started || copy.active || copy.ran || copy.outcome ||
      remote::adapter_for(&copy).ends_with_workload())
    return false;
  return workload == nullptr || workload->meta.annotation(annotation::kHubUid) !=
                                    copy.meta.annotation(annotation::kHubUid);
}

// It would never finish, since nobody replaces the Pods that it has lost.
bool has_only_ended_pods(const jobs::Job& copy) {
  return copy.form == jobs::Form::Group &&
         std::ranges::all_of(copy.members,
                             [](const jobs::JobPtr& pod) { return pod->outcome.has_value(); });
}

}  // namespace

OrphanGuard::OrphanGuard(const Hub& hub, clusters::RemoteClient& client, DeletedWorkloads& deleted)
    : hub_(hub), client_(client), deleted_(deleted) {
  client_.jobs.on_change([this](const core::JobCaches::Change& change) {
    if (change.after || !client_.jobs.naming(change.before->workload_key()).empty()) return;
    deleted_.erase(change.before->workload_key());
    unknown_.erase(change.before->workload_key());
    if (unknown_.empty()) alarmed_ = false;
  });
}

bool OrphanGuard::was_meant_to_go(const Key& workload, const Meta& copy) const {
  // A Pod group's Workload has the name of any earlier one. Kueue's copies name no UID.
  const std::string_view uid = copy.annotation(annotation::kHubUid);
  const auto deleted = deleted_.find(workload);
  return (deleted != deleted_.end() && (uid.empty() || deleted->second.contains(uid))) ||
         hub_.deletion_records.cover(workload, copy);
}

bool OrphanGuard::has_finished(const jobs::Job& copy) const {
  return remote::adapter_for(&copy).has_finished(copy, client_.workloads.find(copy.workload_key()));
}

// A restored hub counts its attempts again, and may pass one that is running here.
bool OrphanGuard::is_forgotten_attempt(const jobs::Job& copy, const Workload& hub) const {
  const std::string_view sent_to = copy.meta.annotation(annotation::kCluster);
  if (sent_to.empty() || has_finished(copy) || hub.meta.deleting || hub.status.finished() ||
      remote::is_ahead_of_hub(&copy, hub))
    return false;
  const int64_t attempt = remote::attempt_of(copy.meta, hub);
  const DispatchState& state = hub.status.dispatch;
  // One attempt has a job on one worker.
  if (attempt == state.attempt && !state.cluster.empty()) return sent_to != state.cluster;
  // The hub leaves an attempt only once it has seen it stop, or has stored a record.
  const Workload* workload = client_.workloads.find(hub.meta.key);
  return (copy.started || copy.active) && workload != nullptr &&
         remote::attempt_of(workload->meta, hub) == attempt &&
         !hub_.deletion_records.cover(hub.meta.key, copy.meta);
}

bool OrphanGuard::is_unknown(const jobs::Job& copy) const {
  const Key key = copy.workload_key();
  const Workload* hub = hub_.core.workloads().find(key);
  if (copy.meta.deleting) return false;
  if (hub != nullptr && remote::attempt_of(copy.meta, *hub) > 0)
    return is_forgotten_attempt(copy, *hub);
  if (was_meant_to_go(key, copy.meta)) return false;
  const Workload* workload = client_.workloads.find(key);
  if (can_never_start(copy, workload)) return false;
  const bool hub_has_the_name = !hub_.core.jobs().naming(key).empty();
  if (!has_finished(copy)) return !hub_has_the_name || !has_only_ended_pods(copy);
  // The hub still has the job, or the time for which any finished job is kept is over.
  const Condition* finished =
      workload != nullptr ? workload->status.conditions.if_true(condition::kFinished) : nullptr;
  const std::optional<WallTime> end = finished != nullptr ? finished->since : copy.ended_at;
  return !hub_has_the_name &&
         (!end || client_.cluster.now().wall < *end + DispatchPolicy::kDefaultRetention);
}

// Without its Workload the worker would stop it.
bool OrphanGuard::has_job_out_of_sight(const Key& workload) const {
  const Workload* copy = client_.workloads.find(workload);
  if (copy == nullptr || copy->owner() == nullptr || copy->status.finished()) return false;
  if (!client_.watched.covers(workload.ns)) return true;
  const jobs::Adapter* adapter = client_.jobs.adapter_of(*copy->owner());
  const Workload* hub = hub_.core.workloads().find(workload);
  if (hub != nullptr && remote::attempt_of(copy->meta, *hub) > 0) {
    // The kind has been taken out of the configuration, which is no word against the job.
    return adapter == nullptr && hub->status.reserved() && !hub->status.evicted() &&
           !hub->meta.deleting;
  }
  return (adapter == nullptr ||
          client_.jobs.reflector(adapter->traits.kind, workload.ns).list_error()) &&
         !was_meant_to_go(workload, copy->meta);
}

void OrphanGuard::survey() {
  std::erase_if(deleted_,
                [&](const auto& each) { return client_.jobs.naming(each.first).empty(); });
  const std::string ours = hub_.id();
  unknown_.clear();
  for (const jobs::Job* copy : client_.jobs.all()) {
    if (!is_unknown(*copy)) continue;
    unknown_.insert(copy->workload_key());
    const std::string_view theirs = copy->meta.annotation(annotation::kHubId);
    alarmed_ = alarmed_ || !has_finished(*copy) || (!theirs.empty() && theirs != ours);
  }
  if (unknown_.empty()) alarmed_ = false;
}

bool OrphanGuard::holds(const Key& workload) {
  const std::vector<const jobs::Job*> copies = client_.jobs.naming(workload);
  if (copies.empty()) return has_job_out_of_sight(workload);
  if (const std::optional<Key> first_group =
          remote::adapter_for(copies.front()).first_group_of(*copies.front()))
    return holds(*first_group);
  if (std::ranges::none_of(copies, [&](const jobs::Job* copy) { return is_unknown(*copy); }))
    return false;
  if (!unknown_.contains(workload)) survey();
  alarmed_ = alarmed_ || !has_finished(*copies.front());
  const MultiKueueCluster* cluster = hub_.clusters.cluster(client_.cluster.name());
  const Condition* held =
      cluster != nullptr ? cluster->conditions.if_true(condition::kSweepHeld) : nullptr;
  return held != nullptr ? cluster->meta.annotation(annotation::kConfirmSweep) != word_for(*held)
                         : alarmed_;
}

Plan OrphanGuard::report(const MultiKueueCluster& cluster, WallTime now) {
  survey();
  Conditions conditions = cluster.conditions;
  const std::string& name = cluster.meta.key.name;
  Plan plan;
  if (unknown_.empty()) {
    conditions.remove(condition::kSweepHeld);
  } else if (alarmed_ || conditions.is_true(condition::kSweepHeld)) {
    const Condition* before = conditions.if_true(condition::kSweepHeld);
    const std::string message = fmt::format(
        "{} job(s) there, such as the one of Workload {}, are unknown to this hub, which may have "
        "lost them. "
        "To delete them: kubectl annotate multikueuecluster {} --overwrite {}={}",
        unknown_.size(), unknown_.begin()->text(), name, annotation::kConfirmSweep,
        word_for(before != nullptr ? *before : Condition{.since = now}));
    if (before == nullptr)
      plan.events.push_back(event(kinds::kMultiKueueCluster, cluster.meta, Event::Type::Warning,
                                  "SweepHeld", message));
    conditions.set(condition::kSweepHeld, true, "UnknownJobs", message, now,
                   cluster.meta.generation);
    plan.wake_after = 5s;
  }
  if (conditions != cluster.conditions) {
    plan.actions.push_back(patch_conditions(kinds::kMultiKueueCluster, cluster.meta, conditions,
                                            "say whether the sweep is held"));
  }
  return plan;
}

}  // namespace kferry::manager

#include "manager/controllers/hold_controller.h"

#include "manager/controllers/dispatch_observer.h"
#include "manager/dispatch/phases.h"

namespace kferry::manager {
namespace {

bool can_use(const Hold& hold, const workload::Draft& draft) {
  const WorkloadStatus& status = draft.status;
  if (status.finished() || draft.seen.meta.deleting || !draft.seen.spec.active) return false;
  if (hold.cluster.empty()) return !status.admission;
  const std::vector<Verdict>& verdicts = status.dispatch.verdicts;
  const auto verdict = std::ranges::find(verdicts, hold.cluster, &Verdict::cluster);
  return status.dispatch.phase == DispatchPhase::Offered && !status.evicted() &&
         std::ranges::count(status.nominated_clusters, hold.cluster) > 0 &&
         (verdict == verdicts.end() || verdict->answer == Answer::Full);
}

// As it would be in the flavors that it waits for.
Admission admission_for(const scheduler::WaitingHead& head) {
  Admission admission{head.queue->meta.key.name};
  for (const PodSet& each : head.workload->spec.pod_sets) {
    PodSetAssignment& assignment = admission.pod_sets.emplace_back(each.name);
    assignment.count = each.count;
    for (const auto& [key, amount] : head.need) {
      if (amount.positive()) assignment.flavors.emplace(key.resource(), key.flavor());
    }
  }
  return admission;
}

}  // namespace

HoldController::HoldController(const Hub& hub, const Workers& workers, const WorkerRoom& room)
    : hub_(hub), workers_(workers), room_(room) {
  hub.core.workloads().on_change([this](const auto& change) { on_workload_event(change); });
}

void HoldController::on_workload_event(const kube::Cache<Workload>::Change& change) {
  if (!change.after) {
    granted_.erase(change.key());
    return;
  }
  const Workload& workload = *change.after;
  if (const auto stored = change.before ? std::nullopt : Hold::of(workload.status.conditions))
    granted_[change.key()] = {workload.meta.uid, workload.spec.priority, *stored};
  if (!workload.status.admitted() && !workload.status.finished()) review_soon();
}

void HoldController::review_soon() {
  if (timer_) return;
  std::optional<Duration> shortest;
  for (const DispatchPolicy* policy : hub_.clusters.policies()) {
    if (policy->reserve_after > Duration{})
      shortest = std::min(policy->reserve_after, shortest.value_or(Duration::max()));
  }
  if (!shortest && granted_.empty()) return;
  timer_ = hub_.cluster.loop().after(
      std::clamp<Duration>(shortest.value_or(Duration{}) / 20, 500ms, 30s), [this] { review(); });
}

void HoldController::on_rule_change() {
  if (!timer_) return review_soon();
  timer_ = hub_.cluster.loop().after({}, [this] { review(); });
}

void HoldController::step(workload::Draft& draft) {
  const auto found = granted_.find(draft.seen.meta.key);
  if (found != granted_.end() && found->second.uid == draft.seen.meta.uid &&
      can_use(found->second.hold, draft)) {
    found->second.hold.store(draft.status.conditions, draft.now);
    return;
  }
  draft.status.conditions.remove(condition::kHold);
  if (found != granted_.end()) granted_.erase(found);
}

bool HoldController::is_held_against(const std::string& worker, const Workload& workload) const {
  return std::ranges::any_of(granted_, [&](const auto& each) {
    return each.second.hold.cluster == worker && each.first != workload.meta.key &&
           workload.spec.priority <= each.second.priority;
  });
}

std::optional<fleet::Applicant> HoldController::applicant_for(const Workload& workload,
                                                              const EffectivePolicy& policy,
                                                              const scheduler::Usage& need) {
  const Key& key = workload.meta.key;
  const WallTime now = hub_.cluster.now().wall;
  const Duration waited = now - workload.waiting_since();
  const Duration patience = policy.policy != nullptr ? policy.policy->reserve_after : Duration{};
  if (policy.config == nullptr || patience == Duration{} || waited < patience) return {};
  const auto granted = granted_.find(key);
  if (granted != granted_.end() && granted->second.hold.until <= now)
    resting_until_[key] = now + patience;
  if (resting_until_.contains(key)) return {};
  const auto [largest, is_new] = largest_.try_emplace(federated_queue_of(workload));
  for (const std::string& name : is_new ? policy.config->clusters : std::vector<std::string>()) {
    RemoteReconciler* worker = workers_.connected(name);
    const ClusterQueue* queue = hub_.core.listers().queue_of(workload);
    if (worker == nullptr || queue == nullptr) continue;
    const auto room = worker->quota_estimate().room_for(workload, *queue, hub_.core.listers());
    for (const auto& [resource, amount] : room ? room->capacity : scheduler::Usage())
      largest->second[resource] = std::max(largest->second[resource], amount);
  }
  const double fits = fleet::times_it_fits(need, largest->second);
  if (fits < 1) return {};
  fleet::Applicant applicant{key, workload.spec.priority,
                             hub_.core.scheduler().fair_standing(workload),
                             static_cast<double>(waited.count()) / fits};
  if (granted != granted_.end())
    applicant.holds = {granted->second.hold.cluster, granted->second.hold.free_by};
  return applicant;
}

// Those whose agent has its copy in a queue.
std::vector<fleet::HoldOption> HoldController::workers_for(const Workload& workload,
                                                           const EffectivePolicy& policy,
                                                           const scheduler::Usage& need) const {
  std::vector<fleet::HoldOption> options;
  for (const Verdict& verdict : workload.status.dispatch.verdicts) {
    const std::string& name = verdict.cluster;
    const auto room =
        verdict.answer == Answer::Full ? room_.on(name, workload, policy.policy) : std::nullopt;
    const Workload* copy =
        room ? workers_.connected(name)->view(workload.meta.key).workload : nullptr;
    if (copy != nullptr && !copy->status.admission &&
        copy->status.conditions.is_true(condition::kAgent))
      options.push_back(
          {name, room_.free_by(name, *room, need), fleet::times_it_fits(need, room->free)});
  }
  return options;
}

void HoldController::review() {
  timer_.reset();
  const WallTime now = hub_.cluster.now().wall;
  // The stored holds stand until the workers have had time to answer.
  if (!hub_.cluster.live() ||
      (!granted_.empty() && now < hub_.term_began + dispatch::kFirstContactTimeout))
    return review_soon();
  std::erase_if(resting_until_, [&](const auto& each) { return each.second <= now; });
  std::map<std::string, Contest> contests;
  std::map<Key, Duration> longest;
  const std::vector<scheduler::WaitingHead> heads = hub_.core.scheduler().waiting_heads();
  for (const scheduler::WaitingHead& head : heads) {
    const EffectivePolicy policy =
        hub_.policy_of(hub_.core.listers().multikueue_check(head.queue->spec));
    std::optional<fleet::Applicant> applicant = applicant_for(*head.workload, policy, head.need);
    const auto could_run_it = [&](const std::string& name) {
      const std::optional<fleet::Room> room = room_.on(name, *head.workload, policy.policy);
      return room && scheduler::covers(room->capacity, head.need) &&
             dry_run_on(hub_, *workers_.connected(name), policy, *head.workload,
                        admission_for(head))
                     .answer == Answer::Admitted;
    };
    if (!applicant || std::ranges::none_of(policy.config->clusters, could_run_it)) continue;
    applicant->options = [] { return std::vector<fleet::HoldOption>(1); };
    longest[applicant->key] = policy.policy->max_hold;
    contests[head.root].applicants.push_back(std::move(*applicant));
  }
  for (const Key& key : room_.offered()) {
    const Workload& workload = *hub_.core.workloads().find(key);
    const EffectivePolicy policy = hub_.policy_for(workload, workload.status);
    const scheduler::Usage need = scheduler::usage_of(*workload.status.admission, workload);
    std::optional<fleet::Applicant> applicant = applicant_for(workload, policy, need);
    if (!applicant) continue;
    applicant->options = [this, &workload] {
      return workers_for(workload, hub_.policy_for(workload, workload.status),
                         scheduler::usage_of(*workload.status.admission, workload));
    };
    longest[key] = policy.policy->max_hold;
    Contest& contest = contests[policy.config->meta.key.name];
    contest.most = fleet::most_holds(policy.config->clusters.size());
    contest.applicants.push_back(std::move(*applicant));
  }
  largest_.clear();

  std::map<Key, Granted> before = std::exchange(granted_, {});
  for (auto& [name, contest] : contests) {
    for (const auto& [key, option] :
         fleet::assign_holds(std::move(contest.applicants), contest.most)) {
      const Workload& workload = *hub_.core.workloads().find(key);
      Hold hold{option.cluster, whole_seconds(now), whole_seconds(now + longest.at(key)),
                option.free_by};
      const auto had = before.extract(key);
      if (had && had.mapped().hold.cluster == option.cluster) {
        hold = had.mapped().hold;
      } else {
        hub_.core.enqueue(key);
      }
      granted_[key] = {workload.meta.uid, workload.spec.priority, std::move(hold)};
    }
  }
  for (const auto& [key, ended] : before) hub_.core.enqueue(key);
  if (!before.empty()) hub_.core.recheck_workers();
  if (!heads.empty() || !room_.offered().empty()) review_soon();
}

}  // namespace kferry::manager

#include "manager/controllers/dispatch_observer.h"

#include <algorithm>

#include "common/api/budget.h"
#include "common/api/names.h"
#include "common/jobs/group.h"
#include "common/scheduler/growth.h"
#include "manager/dispatch/rejection.h"
#include "manager/remote/copy_objects.h"

namespace kferry::manager {
namespace {

// The groups of a job share its pod templates, and so the node labels of the first group's flavors.
bool has_other_flavors(const Workload* first_group, const WorkloadStatus& status) {
  if (first_group == nullptr || !first_group->status.admission || !status.admission) return false;
  return !std::ranges::equal(first_group->status.admission->pod_sets, status.admission->pod_sets,
                             {}, &PodSetAssignment::flavors, &PodSetAssignment::flavors);
}

bool needs_other_workers(const workload::Draft& draft, const dispatch::Observation& seen) {
  const DispatchState& state = draft.status.dispatch;
  if (state.phase == DispatchPhase::None) return draft.status.reserved();
  // After a refusal it is offered again in the same pass.
  return state.cluster.empty() || state.attempt > 1 || seen.placed.state->refusal;
}

std::string_view why_agent_is_needed(const jobs::Job* job) {
  if (job != nullptr && job->autoscaled)
    return "the hub's quota could not follow the job's autoscaler";
  if (job == nullptr || !job->deletes_claims) return "";
  return "an eviction would delete the job's volume claims. Set retentionPolicy.whenDeleted to "
         "Retain in the job's runtime";
}

dispatch::Worker observe_worker(const Hub& hub, const Workers& workers, const std::string& name,
                                const workload::Draft& draft, const dispatch::Observation& seen) {
  const Workload& workload = draft.seen;
  RemoteReconciler* reconciler = workers.connected(name);
  dispatch::Worker worker{reconciler != nullptr ? reconciler->view(workload.meta.key)
                                                : remote::WorkerView{.name = name}};
  worker.excluded = hub.why_excluded(name, seen.job, seen.policy);
  worker.preference.is_new_to_it = draft.status.dispatch.ran_on != name;
  worker.needs_agent = why_agent_is_needed(seen.job);
  if (reconciler == nullptr) {
    worker.lost_for = hub.clusters.lost_for(name);
    worker.untried = hub.clusters.is_untried(name);
    if (workers.all.contains(name)) worker.state = &workers.all.at(name).states.find(&workload);
  } else if (!worker.excluded) {
    worker.excluded = reconciler->open_namespaces().why_closed(federated_queue_of(workload));
    worker.opening_for = reconciler->open_namespaces().opening_for(workload.meta.key.ns);
  }
  if (reconciler != nullptr && seen.job != nullptr && !draft.status.admitted())
    worker.has_unknown_namesake = reconciler->has_unknown_namesake(*seen.job);
  if (!worker.excluded && has_other_flavors(seen.first_group.value_or(nullptr), draft.status))
    worker.excluded = {RejectionReason::NoMatchingFlavor, "its first group has other flavors"};
  if (const MultiKueueCluster* cluster = hub.clusters.cluster(name)) {
    if (seen.policy != nullptr)
      worker.preference.tier = seen.policy->tier_of(cluster->meta).value_or(0);
    worker.draining = cluster->is_drained();
    worker.draining_by_force = cluster->is_drained_by_force();
  }
  return worker;
}

void observe_queues(const Workers& workers, const workload::Draft& draft,
                    dispatch::Observation& seen) {
  const Workload& workload = draft.seen;
  const Key queue = federated_queue_of(workload);
  const Admission* admission = draft.status.reserved() ? &*draft.status.admission : nullptr;
  std::optional<remote::FlavorConstraints> flavors;
  if (admission != nullptr && seen.dispatcher == Dispatcher::BestFit)
    flavors = remote::constraints_of(workload, *admission, seen.listers);
  for (dispatch::Worker& worker : seen.workers) {
    RemoteReconciler* reconciler = workers.connected(worker.name);
    if (reconciler == nullptr) continue;
    const clusters::RejectionCache& rejections = reconciler->rejections();
    const clusters::QuotaEstimate& quota = reconciler->quota_estimate();
    worker.queue_digest = rejections.digest_of(queue);
    worker.queues_changed_at = rejections.changed_at();
    worker.answered_at = quota.answered_at();
    if (admission == nullptr) continue;
    worker.lacks_queue = rejections.lacks(queue);
    worker.queue_is_inactive = rejections.is_inactive(queue);
    worker.rejected_alike = rejections.find(workload, *admission);
    if (!flavors) continue;
    worker.has_room =
        quota.has_room_for(workload, *admission, clusters::FlavorChoice::of(flavors->charged));
    worker.may_preempt = quota.may_preempt_for(workload);
    if (!worker.has_room || seen.policy == nullptr || seen.policy->tiers.empty()) continue;
    const ClusterQueue* hubs = seen.listers.cluster_queues.named(admission->cluster_queue);
    if (hubs == nullptr) continue;
    worker.preference.fits =
        fleet::times_it_fits(scheduler::usage_of(*admission, workload),
                             quota.room_for(workload, *hubs, seen.listers)->free);
  }
}

// Once evicted, it would not be admitted again.
bool is_over_budget(const Workload& workload, const scheduler::Listers& listers) {
  const ClusterQueue* queue = listers.queue_behind(federated_queue_of(workload));
  return queue != nullptr && !why_over_budget(*queue).empty();
}

bool can_run_elsewhere(const Hub& hub, const Workers& workers, const workload::Draft& draft,
                       const MultiKueueConfig* config, const dispatch::Observation& seen) {
  const Workload& workload = draft.seen;
  const Admission& admission = *draft.status.admission;
  if (is_over_budget(workload, seen.listers)) return false;
  if (dispatch::why_no_fallback(workload, seen).empty()) {
    const Key fallback{workload.meta.key.ns, seen.policy->fallback_queue};
    if (fleet::could_hold(*seen.listers.queue_behind(fallback), admission)) return true;
  }
  const auto constraints = remote::constraints_of(workload, admission, seen.listers);
  const ClusterQueue* queue = seen.listers.cluster_queues.named(admission.cluster_queue);
  if (!constraints || queue == nullptr || config == nullptr) return false;
  clusters::FlavorChoice flavors = clusters::FlavorChoice::of(constraints->charged);
  // Its next admission may be for one of these.
  for (const std::string& other : flavors.excluded) {
    if (remote::matches_flavor(workload, other, seen.listers) &&
        fleet::could_hold(*queue, admission, {.allowed = {other}}))
      flavors.allowed.insert(other);
  }
  return std::ranges::any_of(config->clusters, [&](const std::string& name) {
    const dispatch::Worker other = observe_worker(hub, workers, name, draft, seen);
    if (!other.connected || other.excluded || !other.same_as.empty() || other.list_error)
      return false;
    return workers.connected(name)->quota_estimate().could_ever_hold(workload, admission, flavors);
  });
}

void observe_placed(const Hub& hub, const Workers& workers, const workload::Draft& draft,
                    const MultiKueueConfig* config, dispatch::Observation& seen) {
  seen.placed = observe_worker(hub, workers, draft.status.dispatch.cluster, draft, seen);
  if (seen.placed.workload == nullptr || seen.placed.list_error)
    seen.deletion_record = hub.deletion_records.write_for(draft.seen);
  if (seen.placed.draining && seen.job != nullptr && draft.status.reserved())
    seen.can_run_elsewhere = can_run_elsewhere(hub, workers, draft, config, seen);
}

remote::Observation supposed_offer(const Hub& hub, RemoteReconciler& worker,
                                   const EffectivePolicy& policy, const Workload& assumed,
                                   const jobs::Job& job) {
  return {
      .hub = &assumed,
      .hub_job = &job,
      .worker = worker.view(assumed.meta.key),
      .options = {.require_node_fit = policy.policy != nullptr && policy.policy->require_node_fit,
                  .flavors = remote::constraints_of(assumed, *assumed.status.admission,
                                                    hub.core.listers()),
                  .claimed_devices = hub.devices_to_announce(assumed, policy)},
      .origin = hub.config.origin};
}

// No answer from before a request to move counts for it: its user may have just removed the cause.
std::string move_request_of(const Hub& hub, const jobs::Job& job) {
  if (move_target_of(&job).empty()) return "";
  return fmt::format(" {}", hub.move_requests.known_since(job).time_since_epoch().count());
}

// By a dry run of the copy's creation.
Verdict ask_worker(const Hub& hub, RemoteReconciler& worker, const EffectivePolicy& policy,
                   Workload assumed, const Admission& admission, const jobs::Job& job) {
  assumed.status.admission = admission;
  return worker.dry_runs().verdict_on(
      remote::workload_copy(supposed_offer(hub, worker, policy, assumed, job)),
      worker.rejections().digest_of(federated_queue_of(assumed)) + move_request_of(hub, job));
}

// The same for the job itself, whose name may be taken there, or which a policy may refuse.
Verdict ask_about_job(const Hub& hub, RemoteReconciler& worker, const EffectivePolicy& policy,
                      Workload assumed, const Admission& admission, const jobs::Job& job) {
  assumed.status.admission = admission;
  remote::Observation seen = supposed_offer(hub, worker, policy, assumed, job);
  // A copy of ours that has the name will be gone by then.
  if (worker.has_own_namesake(job)) return {.answer = Answer::Admitted};
  const Workload copy = Workload::decode(remote::workload_copy(seen));
  seen.worker.workload = &copy;
  return worker.dry_runs().verdict_on_job(job, remote::job_copy(seen, job),
                                          move_request_of(hub, job));
}

dispatch::Move observe_move(const Hub& hub, const Workers& workers, const workload::Draft& draft,
                            const EffectivePolicy& policy, const dispatch::Observation& seen) {
  using enum dispatch::Move::State;
  const Workload& workload = draft.seen;
  const std::string to(seen.job->meta.annotation(annotation::kMoveTo));
  const auto impossible = [&](std::string why) {
    return dispatch::Move{to, Impossible, std::move(why)};
  };
  if (to == draft.status.dispatch.cluster) return {to};
  if (policy.config == nullptr || !policy.config->has(to))
    return impossible("that is not one of its queue's workers");
  const dispatch::Worker worker = observe_worker(hub, workers, to, draft, seen);
  if (worker.untried) return {to};
  if (worker.excluded) return impossible(worker.excluded->message);
  if (!worker.connected) return impossible("the hub cannot reach it");
  if (worker.list_error) return impossible(worker.list_error->message);
  if (!worker.same_as.empty()) return impossible("it is the same cluster as " + worker.same_as);
  if (!draft.status.admitted() || !draft.status.reserved() || draft.status.evicted()) return {to};

  const Admission& admission = *draft.status.admission;
  if (is_over_budget(workload, seen.listers))
    return impossible("its queue is over budget, and would not admit it again");
  const auto constraints = remote::constraints_of(workload, admission, seen.listers);
  if (!constraints) return impossible("one of its flavors is missing on the hub");
  RemoteReconciler& reconciler = *workers.connected(to);
  // One that has fallen back is charged another queue's flavors, and names that queue.
  Workload assumed = workload;
  Json spec = workload.spec.document();
  spec.edit("queueName") = assumed.spec.queue_name = federated_queue_of(workload).name;
  assumed.spec.text = spec.dump();
  const bool is_on_hub = draft.status.dispatch.phase == DispatchPhase::OnHub;
  Admission asked = admission;
  for (PodSetAssignment& each : asked.pod_sets) {
    if (is_on_hub) each.flavors.clear();
  }
  const auto flavors =
      is_on_hub ? clusters::FlavorChoice() : clusters::FlavorChoice::of(constraints->charged);
  Verdict verdict = ask_worker(hub, reconciler, policy, assumed, asked, *seen.job);
  if (verdict.answer == Answer::Admitted)
    verdict = ask_about_job(hub, reconciler, policy, assumed, asked, *seen.job);
  if (verdict.answer == Answer::Rejected) return impossible(verdict.message);
  clusters::QuotaEstimate& quota = reconciler.quota_estimate();
  if (!quota.could_ever_hold(assumed, asked, flavors))
    return impossible("its queue there is missing or inactive, or has too little quota");
  if (quota.has_checks_for(assumed))
    return impossible("its queue there has admission checks, which might not pass");
  if (verdict.answer != Answer::Admitted) return {to};
  if (!quota.has_room_for(assumed, asked, flavors)) {
    quota.cease_to_expect(workload.meta.key);
    return {to, Full};
  }
  // No other job is stopped for the same room.
  reconciler.expect(assumed, asked);
  return {to, Possible};
}

// A hub that was restored from a backup cannot tell, and the job may have gone there since.
std::string unverified_worker(const Hub& hub, const Workload& workload, const jobs::Job& job,
                              const EffectivePolicy& policy) {
  const WallTime created = std::min(job.meta.created, workload.meta.created);
  if (policy.config == nullptr || created >= hub.term_began) return "";
  if (on_worker_lost(job.meta, policy.policy) == DispatchPolicy::OnWorkerLost::Redispatch)
    return "";
  for (const std::string& name : hub.clusters.unreached()) {
    if (!policy.config->has(name)) continue;
    const std::optional<WallTime> since = hub.clusters.unverified_since(name);
    if (since && created < *since && may_run_on(job.meta, name)) return name;
  }
  return "";
}

std::vector<const jobs::Job*> find_copies_outside_config(const Workers& workers,
                                                         const Key& workload,
                                                         const MultiKueueConfig* config) {
  std::vector<const jobs::Job*> found;
  for (const std::string* name : workers.involved_in(workload, nullptr)) {
    const RemoteReconciler* worker = workers.connected(*name);
    if (worker == nullptr || (config != nullptr && config->has(*name))) continue;
    if (const jobs::Job* copy = worker->view(workload).job) found.push_back(copy);
  }
  return found;
}

}  // namespace

std::optional<dispatch::Observation> observe_dispatch(const Hub& hub, const Workers& workers,
                                                      const Shortlist& shortlist,
                                                      const workload::Draft& draft,
                                                      const jobs::Job* job) {
  const Workload& workload = draft.seen;
  const DispatchState& state = workload.status.dispatch;
  const EffectivePolicy policy = hub.policy_for(workload, draft.status);
  const jobs::Job* stand_in = hub.stand_ins.find(workload.meta.key);
  const bool only_workers_may_start_it =
      draft.status.reserved() && job != nullptr && job->managed_by == jobs::ManagedBy::Worker;
  if (policy.check == nullptr && state.phase == DispatchPhase::None && stand_in == nullptr &&
      !only_workers_may_start_it)
    return {};

  const core::JobCaches& jobs = hub.core.jobs();
  const jobs::Adapter* kind =
      workload.owner() != nullptr ? jobs.adapter_of(*workload.owner()) : nullptr;
  const bool is_external = kind != nullptr && kind->traits.is_external();
  if (is_external) job = jobs.owner_of(workload);
  dispatch::Observation seen{
      .listers = hub.core.listers(),
      .job = job,
      .owner_is_supported = kind != nullptr || job != nullptr,
      .first_group = hub.first_group_of(job),
      .check = policy.check != nullptr ? policy.check->meta.key.name : "",
      .policy = policy.policy,
      .dispatcher = policy.dispatcher,
      .incremental_step = hub.config.incremental_step,
      .worker_lost_timeout = policy.worker_lost_timeout,
      .pod_scheduled = hub.config.pod_scheduled,
      .stand_in = stand_in,
      .has_pods_on_hub = stand_in == nullptr && hub.stand_ins.has_pods(workload),
      .hub_refusal = hub.stand_ins.refusal(workload),
      .term_began = hub.term_began,
      .now = hub.cluster.now().steady};
  if (is_external && job == nullptr) {
    seen.why_no_job = fmt::format("its {} is not among the {} that the hub has",
                                  workload.owner()->kind, kind->traits.kind.plural);
  }
  if (job != nullptr && !job->outcome)
    seen.unverified_worker = unverified_worker(hub, workload, *job, policy);
  if (!state.cluster.empty()) observe_placed(hub, workers, draft, policy.config, seen);
  // The job's other groups follow its first.
  if (!move_target_of(job).empty() && !seen.first_group && jobs::is_alive(*job)) {
    seen.move = observe_move(hub, workers, draft, policy, seen);
    seen.move->age = seen.now - hub.move_requests.known_since(*job);
  }
  if (!needs_other_workers(draft, seen)) return seen;
  if (state.attempt > 0)
    seen.copies_outside_config =
        find_copies_outside_config(workers, workload.meta.key, policy.config);
  if (policy.config == nullptr) return seen;
  const bool is_unplaced = !draft.status.admitted() || seen.placed.state->refusal;
  const Shortlist::Names names =
      shortlist.of(draft, job, policy, is_unplaced && draft.status.reserved());
  seen.workers_in_config = policy.config->clusters.size();
  if (names.is_sample) seen.most_nominees = Shortlist::kMostNominees;
  seen.workers.reserve(names.in_order.size());
  for (const std::string* name : names.in_order)
    seen.workers.push_back(observe_worker(hub, workers, *name, draft, seen));
  if (is_unplaced) observe_queues(workers, draft, seen);
  return seen;
}

Verdict dry_run_on(const Hub& hub, RemoteReconciler& worker, const EffectivePolicy& policy,
                   const Workload& workload, const Admission& admission) {
  const jobs::Job* job = hub.core.jobs().owner_of(workload);
  return job != nullptr ? ask_worker(hub, worker, policy, workload, admission, *job)
                        : Verdict{.answer = Answer::Admitted};
}

std::optional<scheduler::NoWorker> why_no_worker(const Hub& hub, const Workers& workers,
                                                 const Workload& workload,
                                                 const Admission& admission) {
  const scheduler::Listers& listers = hub.core.listers();
  const ClusterQueue* queue = listers.cluster_queues.named(admission.cluster_queue);
  const AdmissionCheck* check = queue != nullptr ? listers.multikueue_check(queue->spec) : nullptr;
  if (check == nullptr ||
      std::ranges::count(scheduler::required_checks(*queue, admission), check->meta.key.name) == 0)
    return {};
  // A job that grows stays where it is.
  if (const std::string& name = workload.status.cluster_name; !name.empty()) {
    RemoteReconciler* its = workers.connected(name);
    const Workload* stored = hub.core.workloads().find(workload.meta.key);
    if (its != nullptr && stored != nullptr && stored->status.admission &&
        its->quota_estimate().could_ever_hold(
            workload, scheduler::combined(*stored->status.admission, admission), {}))
      return {};
    return scheduler::NoWorker{name + " could not run it at that size"};
  }
  const jobs::Job* job = hub.core.jobs().owner_of(workload);
  // Where it may go is not known before its first group is placed.
  if (hub.first_group_of(job)) return {};
  const EffectivePolicy policy = hub.policy_of(check);
  scheduler::NoWorker none{"no worker could run it now"};
  // With an unverified worker, it would be put on hold as soon as it had quota.
  if (policy.config == nullptr ||
      (job != nullptr && !unverified_worker(hub, workload, *job, policy).empty()))
    return none;

  const auto flavors =
      clusters::FlavorChoice::of(remote::constraints_of(workload, admission, listers)->charged);
  std::vector<Verdict> verdicts;
  for (const std::string& name : policy.config->clusters) {
    RemoteReconciler* reconciler = workers.connected(name);
    if (reconciler == nullptr || hub.why_excluded(name, job, policy.policy)) continue;
    const remote::WorkerView view = reconciler->view(workload.meta.key);
    if (reconciler->open_namespaces().is_closed(workload.meta.key.ns) || view.list_error ||
        !reconciler->quota_estimate().could_ever_hold(workload, admission, flavors))
      continue;
    if (job == nullptr) return {};
    const Verdict& verdict =
        verdicts.emplace_back(ask_worker(hub, *reconciler, policy, workload, admission, *job));
    if (verdict.answer == Answer::Admitted) return {};
    // One whose answer has failed must not keep the others from being asked about the next flavor.
    if (verdict.answer == Answer::Awaited && verdict.message.empty())
      none = {"no worker has said that it could run it", false};
  }
  if (!verdicts.empty()) none.why += ": " + describe(verdicts);
  return none;
}

}  // namespace kferry::manager

#include "common/core/workload_controller.h"

#include "common/api/names.h"
#include "common/jobs/group.h"
#include "common/jobs/progress.h"
#include "common/webhook/rules.h"
#include "common/workload/elastic.h"

namespace kferry::core {

WorkloadController::WorkloadController(Caches& caches, scheduler::Scheduler& scheduler,
                                       const NodeWatch& node_watch)
    : caches_(caches),
      scheduler_(scheduler),
      node_watch_(node_watch),
      provisioning_(caches, [this](const Key& key) { enqueue(key); }),
      whole_walk_(caches.cluster.loop(), kube::kKeysPerWalkingTurn,
                  std::bind_front(&WorkloadController::enqueue_after, this)),
      reconciler_(caches.cluster,
                  {.decide = [this](const Key& key) { return decide(key); },
                   .on_result = std::bind_front(&WorkloadController::on_write_result, this),
                   .max_plans_in_flight = std::nullopt}) {
  for (auto* classes : {&caches_.workload_priority_classes, &caches_.pod_priority_classes})
    classes->on_change([this](const auto& /*change*/) { on_priority_class_event(); });
  caches_.workloads.on_change([this](const auto& change) { enqueue(change.key()); });
  caches_.jobs.on_touch([this](const Key& workload) { enqueue(workload); });
  caches_.namespaces.on_change([this](const auto& change) {
    const bool is_same = change.before && change.after &&
                         change.before->meta.labels == change.after->meta.labels &&
                         change.before->meta.deleting == change.after->meta.deleting;
    if (!has_begun_ || is_same) return;
    const std::string& ns = change.key().name;
    for (auto it = unowned_.lower_bound({.ns = ns}); it != unowned_.end() && it->ns == ns; ++it)
      enqueue(*it);
  });
}

void WorkloadController::enqueue(const Key& workload) {
  const Workload* stored = caches_.workloads.find_unless_idle(workload);
  reconciler_.add(workload, stored != nullptr && stored->status.admission);
}

void WorkloadController::enqueue(const jobs::Job& job) {
  for (const Key& workload : caches_.jobs.workloads_of(job)) enqueue(workload);
}

void WorkloadController::on_priority_class_event() {
  if (!has_begun_) return;
  for (const Key& key : unowned_) enqueue(key);
  whole_walk_.start();
}

std::optional<Key> WorkloadController::enqueue_after(const Key& last) {
  const Workload* next = caches_.workloads.after(last);
  if (next == nullptr) return {};
  if (!next->status.finished()) enqueue(next->meta.key);
  return next->meta.key;
}

// Until an elastic job that Kueue has admitted names its Workload, neither may be judged alone.
std::optional<Plan> WorkloadController::take_over_slices(const Key& key, const Workload* workload) {
  const jobs::Job* job = nullptr;
  if (workload == nullptr) {
    const std::vector<const jobs::Job*> named = caches_.jobs.naming(key);
    if (!named.empty()) job = named.front();
  } else if (workload->is_elastic() && workload->meta.controller) {
    job = caches_.jobs.find(key.ns, *workload->meta.controller);
  }
  if (job == nullptr || !job->elastic || job->prebuilt) return {};
  const Workload* named = caches_.workloads.find(job->workload_key());
  if (named != nullptr && !named->status.finished()) return {};
  std::vector<const Workload*> owned = caches_.workloads.all_but_idle(key.ns);
  std::erase_if(owned, [&](const Workload* each) { return !each->is_owned_by(job->meta.uid); });
  std::optional<Action> naming = workload::name_current_slice(*job, owned);
  if (!naming) return {};
  return job->workload_key() == key ? Plan{.actions = {std::move(*naming)}}
                                    : Plan{.wake_after = 1s};
}

Plan WorkloadController::decide(const Key& key) {
  has_begun_ = true;
  const Workload* workload = caches_.workloads.find(key);
  if (std::optional<Plan> plan = take_over_slices(key, workload)) return std::move(*plan);
  const Owner* owner = workload != nullptr ? workload->owner() : nullptr;
  const jobs::Adapter* adapter = owner != nullptr ? caches_.jobs.adapter_of(*owner) : nullptr;
  if (adapter == &jobs::stateful_set_adapter()) {
    Plan undo = webhook::undo_scaling(*workload, caches_.jobs.owner_of(*workload));
    if (!undo.actions.empty()) return undo;
  }
  const bool owner_is_watched = adapter != nullptr && !adapter->traits.is_external();
  workload::Observation seen{.workload = workload,
                             .jobs = caches_.jobs.naming(key),
                             .owner_is_watched = owner_is_watched,
                             .pods = node_watch_.pods_of(key),
                             .decision = scheduler_.decision(key),
                             .listers = scheduler_.listers(),
                             .config = caches_.config,
                             .now = caches_.cluster.now().wall};
  const auto owns_it = [&](const jobs::Job* job) {
    return workload != nullptr && job->owns(*workload);
  };
  if (std::ranges::all_of(seen.jobs, owns_it)) {
    unowned_.erase(key);
  } else {
    unowned_.insert(key);
  }
  if (workload == nullptr && seen.jobs.empty()) refusals_.erase(key);
  if (workload == nullptr) {
    provisioning_refusals_.erase(key);
  } else {
    if (workload->is_elastic()) seen.growth = &scheduler_.growth_decision(key);
    seen.provisioning = provisioning_.observe(*workload);
    if (provisioning_refusals_.contains(key))
      seen.provisioning.refusal = provisioning_refusals_.at(key);
  }

  auto before = workload::decide_before_dispatch(seen);
  if (auto* state = std::get_if<workload::Undispatched>(&before)) {
    workload::DispatchResult dispatched;
    if (dispatch_) dispatched = dispatch_(state->draft, state->job);
    before = workload::decide_after_dispatch(seen, std::move(*state), std::move(dispatched));
  }
  Plan plan = std::get<Plan>(std::move(before));
  plan.rest = jobs::rest_between_passes(seen.jobs.empty() ? nullptr : seen.jobs.front());
  return plan;
}

// Else only the log would tell why an admitted job does not start.
void WorkloadController::on_write_result(const Key& key, const Action& action,
                                         const Result<Json>& answer) {
  if (answer) {
    provisioning_refusals_.erase(key);
  } else if (action.verb == Action::Verb::Create && action.kind != &kinds::kWorkload &&
             answer.error().kind == Failure::Rejected) {
    provisioning_refusals_[key] = answer.error().message;
  }
  const bool was_pruned = answer && action.verb == Action::Verb::Patch &&
                          action.kind != &kinds::kWorkload && action.body["spec"].is_object() &&
                          version_of(*answer) == version_of(action.body);
  if (!was_pruned && (answer || answer.error().kind != Failure::Rejected)) {
    if (answer) refusals_.erase(key);
    return;
  }
  const Workload* workload = caches_.workloads.find(key);
  const std::vector<const jobs::Job*> jobs = caches_.jobs.naming(key);
  if (!jobs.empty() && jobs::may_be_too_early(action, *jobs.front())) return;
  const std::string message = fmt::format(
      "Cannot {}: {}", action.intent,
      was_pruned ? fmt::format("the patch {} changes nothing; its CRD may lack the field",
                               action.body["spec"].dump())
                 : answer.error().message);
  if ((workload == nullptr && jobs.empty()) || std::exchange(refusals_[key], message) == message)
    return;
  caches_.cluster.emit(jobs.empty() ? event(kinds::kWorkload, workload->meta, Event::Type::Warning,
                                            "WriteRefused", message)
                                    : event(jobs.front()->kind(), jobs.front()->meta,
                                            Event::Type::Warning, "WriteRefused", message));
}

}  // namespace kferry::core

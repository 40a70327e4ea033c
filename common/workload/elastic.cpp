#include "common/workload/elastic.h"
#include <ranges>

#include "common/api/names.h"
#include "common/api/wanted_pods.h"
#include "common/jobs/form.h"
#include "common/jobs/pod_template.h"

namespace kferry::workload {
namespace {

bool holds_quota(const fit::Pod& pod, const std::string& pod_set) {
  return pod.pod_set == pod_set && !pod.has_ended() && !pod.has_gate(gate::kElastic);
}

// The places that Pods have stay. Of the others, those that were added last go first.
void drop_places(TopologyAssignment& topology, int64_t surplus, const std::string& pod_set,
                 std::span<const fit::Pod* const> pods) {
  for (TopologyAssignment::Domain& domain : std::views::reverse(topology.domains)) {
    const StringMap labels = topology.labels_of(domain);
    const int64_t taken = std::ranges::count_if(pods, [&](const fit::Pod* pod) {
      return holds_quota(*pod, pod_set) &&
             std::ranges::includes(pod->constraints.node_selector, labels);
    });
    const int64_t dropped = std::clamp<int64_t>(domain.count - taken, 0, surplus);
    domain.count -= dropped;
    surplus -= dropped;
  }
  std::erase_if(topology.domains, [](const auto& domain) { return domain.count == 0; });
}

// Quota comes back only once the Pods that had it have stopped.
void release_surplus(Draft& draft, const DispatchResult& dispatched,
                     std::span<const fit::Pod* const> pods, bool runs_here) {
  if (!runs_here && !dispatched.pods_on_worker) return;
  const PodCounts asked = jobs::counts_of(draft.seen.spec.pod_sets);
  for (PodSetAssignment& each : draft.status.admission->pod_sets) {
    if (!asked.contains(each.name)) continue;
    const int64_t in_use =
        runs_here
            ? std::ranges::count_if(pods, [&](auto* pod) { return holds_quota(*pod, each.name); })
            : PodCounts(*dispatched.pods_on_worker)[each.name];
    const int64_t kept = std::max(asked.at(each.name), in_use);
    if (kept >= each.count) continue;
    for (auto& [resource, total] : each.usage) total = total.divided_by(each.count).times(kept);
    if (each.topology) drop_places(*each.topology, each.count - kept, each.name, pods);
    if (kept == 0) each.topology.reset();
    each.count = kept;
  }
}

void ask_for(Draft& draft, const PodCounts& wanted) {
  const auto differs = [&](const PodSet& each) {
    return wanted.contains(each.name) && wanted.at(each.name) != each.count;
  };
  if (std::ranges::none_of(draft.seen.spec.pod_sets, differs)) return;
  Json pod_sets = draft.seen.spec.document()["podSets"];
  for (Json& each : pod_sets.edit_items()) {
    if (const auto count = wanted.find(each["name"].str_or("main")); count != wanted.end())
      each.edit("count") = count->second;
  }
  draft.patch.edit_at("spec.podSets") = std::move(pod_sets);
}

void show_pending_growth(Draft& draft, const scheduler::Decision* growth,
                         const std::optional<scheduler::Explanation>& on_worker) {
  std::optional<scheduler::Explanation> why = on_worker;
  if (draft.seen.outgrows(*draft.status.admission)) {
    // Its last reason stands while it is tried again.
    const bool is_explained = growth != nullptr && growth->wait;
    if (!is_explained && draft.status.conditions.is_true(condition::kResizePending)) return;
    why = is_explained ? *growth->wait
                       : scheduler::Explanation{"PendingEvaluation", "it is yet to be tried"};
    why->message = "Its further Pods wait for quota: " + why->message;
  }
  if (!why) {
    draft.status.conditions.remove(condition::kResizePending);
    return;
  }
  const bool is_news = draft.status.conditions.reason(condition::kResizePending) != why->reason;
  draft.status.conditions.set(condition::kResizePending, true, why->reason, why->message, draft.now,
                              0);
  if (is_news && why->reason != "PendingEvaluation" && !draft.seen.is_copy())
    draft.record_event(Event::Type::Warning, "ResizePending", why->message, EventTarget::Job);
}

}  // namespace

void resize(Draft& draft, const jobs::Job* job, const DispatchResult& dispatched,
            const Observation& seen) {
  const Workload& workload = draft.seen;
  WorkloadStatus& status = draft.status;
  if (!workload.is_elastic() || status.finished() || workload.meta.deleting) return;
  if (!status.admitted() || status.evicted()) {
    status.conditions.remove(condition::kResizePending);
    status.conditions.remove(condition::kWantedPods);
    return;
  }
  const bool runs_here = !dispatched.federated || dispatched.stood_in_for;
  std::optional<PodCounts> wanted = runs_here ? std::nullopt : wanted_pods_in(status.conditions);
  if (runs_here && job != nullptr && job->unsupported.empty())
    wanted = jobs::counts_of(job->pod_sets);
  // The counts of a copy are its hub's to set, once that has the quota.
  if (workload.is_kferrys_copy()) {
    store_wanted_pods(status.conditions, wanted.value_or(jobs::counts_of(workload.spec.pod_sets)),
                      draft.now);
  } else if (wanted && !workload.is_copy()) {
    ask_for(draft, *wanted);
  }
  if (status.admission != workload.status.admission) return;
  if (seen.growth != nullptr && seen.growth->admission) {
    status.admission = seen.growth->admission;
  } else {
    release_surplus(draft, dispatched, seen.pods, runs_here);
  }
  show_pending_growth(draft, seen.growth, dispatched.why_no_growth);
}

bool resize_before_release(Draft& draft, const jobs::Job* job) {
  if (!draft.seen.is_elastic() || draft.seen.is_copy() || draft.seen.meta.deleting ||
      job == nullptr || !job->unsupported.empty())
    return false;
  ask_for(draft, jobs::counts_of(job->pod_sets));
  return !draft.patch.at("spec.podSets").is_null();
}

bool runs_all_it_may(const Workload& workload, std::span<const fit::Pod* const> pods) {
  if (!workload.is_elastic() || !workload.status.admission) return false;
  const auto is_gated = [](const fit::Pod* pod) {
    return pod->is_live() && pod->has_gate(gate::kElastic);
  };
  const auto runs = [&](const PodSetAssignment& each) {
    return each.count <= std::ranges::count_if(pods, [&](const fit::Pod* pod) {
             return pod->pod_set == each.name && pod->phase == fit::Pod::Phase::Running;
           });
  };
  return std::ranges::any_of(pods, is_gated) &&
         std::ranges::all_of(workload.status.admission->pod_sets, runs);
}

Action remove_gates(const fit::Pod& pod, std::initializer_list<std::string_view> names) {
  Json changes;
  Json& gates = changes.edit_at("spec.schedulingGates");
  for (const std::string& name : pod.gates) {
    if (std::ranges::count(names, name) == 0) gates.push(jobs::gate_named(name));
  }
  return patch(kinds::kPod, pod.meta, std::move(changes), "ungate the pod");
}

Plan decide_elastic_gates(const Workload& workload, std::span<const fit::Pod* const> pods) {
  const WorkloadStatus& status = workload.status;
  Plan plan;
  if (!workload.is_elastic() || !status.reserved() || !status.admitted() || status.evicted() ||
      workload.meta.deleting)
    return plan;
  for (const PodSet& pod_set : workload.spec.pod_sets) {
    // One that is being deleted is replaced at once, as in a job that is not elastic.
    int64_t room = std::min(pod_set.count, status.admission->count_of(pod_set.name)) -
                   std::ranges::count_if(pods, [&](const fit::Pod* pod) {
                     return pod->is_live() && holds_quota(*pod, pod_set.name);
                   });
    for (const fit::Pod* pod : pods) {
      if (pod->pod_set != pod_set.name || !pod->is_live() || !pod->has_gate(gate::kElastic))
        continue;
      if (room-- <= 0 || plan.actions.size() == jobs::MembersForm::kMaxWrites) break;
      plan.actions.push_back(remove_gates(*pod, {gate::kElastic}));
    }
  }
  return plan;
}

std::optional<Action> name_current_slice(const jobs::Job& job,
                                         std::span<const Workload* const> owned) {
  const auto standing = [](const Workload* each) {
    return std::tuple(each->status.admitted() && each->status.reserved(), each->status.reserved(),
                      each->meta.created, each->replaces().has_value());
  };
  const Workload* current = nullptr;
  for (const Workload* each : owned) {
    if (each->status.finished() || each->meta.deleting) continue;
    if (each->meta.key.name == job.workload_name) return {};
    if (current == nullptr || standing(each) > standing(current)) current = each;
  }
  if (current == nullptr || job.prebuilt || !job.elastic || job.outcome) return {};
  Json changes;
  changes.edit_at("metadata.annotations").edit(annotation::kRunsOn) = current->meta.key.name;
  return patch(job.kind(), job.meta, std::move(changes), "name the job's workload");
}

}  // namespace kferry::workload

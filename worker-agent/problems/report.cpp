#include "worker-agent/problems/report.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/workload/steps.h"

namespace kferry::problems {
namespace {

using workload::Draft;
using workload::kRounding;

std::optional<PodProblem> problem_of(const ObservedPod& seen) {
  const fit::Pod& pod = *seen.pod;
  if (pod.problem) return *pod.problem;
  if (seen.warning != nullptr && pod.phase == fit::Pod::Phase::Pending)
    return seen.warning->problem;
  if (!seen.lacks_service) return {};
  return PodProblem{"ServiceMissing",
                    fmt::format("its subdomain names Service {}, which does not exist here, so "
                                "other Pods cannot look it up by name",
                                pod.subdomain)};
}

std::optional<PodProblem> first_stuck_pod(Draft& draft, const Observation& seen) {
  for (const ObservedPod& each : seen.pods) {
    std::optional<PodProblem> problem = each.pod->is_live() ? problem_of(each) : std::nullopt;
    if (!problem || draft.wait_until(each.pod->meta.created + kTimeToBeStuck)) continue;
    problem->message = fmt::format("Pod {}: {}", each.pod->meta.key.name, problem->message);
    return problem;
  }
  return {};
}

// Those since a Pod last came or went, as one: the latest, with the time of the earliest.
std::optional<Warning> standing_refusal(const Draft& draft, const Observation& seen) {
  WallTime since = std::max(draft.status.reserved_since(), seen.pod_gone_at);
  for (const ObservedPod& each : seen.pods)
    since = std::max(since, each.pod->meta.created + kRounding);
  std::optional<Warning> standing;
  for (const Warning* each : seen.refusals) {
    if (each->last < since) continue;
    const WallTime first = std::max(each->first, since);
    if (!standing) standing = {each->problem, first, each->last};
    if (each->last > standing->last) standing = {each->problem, standing->first, each->last};
    standing->first = std::min(standing->first, first);
  }
  return standing;
}

// Only while nothing has run, so that no work is lost.
bool has_waited_too_long_for_nodes(Draft& draft, const Observation& seen) {
  const Condition* ready = draft.status.conditions.find(condition::kPodsReady);
  if (seen.scale_up_timeout == Duration{} || !draft.seen.is_kferrys_copy() ||
      (ready != nullptr && ready->reason != "WaitForStart"))
    return false;
  WallTime oldest = draft.now;
  for (const ObservedPod& each : seen.pods) {
    if (!each.pod->node.empty()) return false;
    oldest = std::min(oldest, each.pod->meta.created);
  }
  return !draft.wait_until(oldest + kRounding + seen.scale_up_timeout);
}

void store(Draft& draft, const std::optional<PodProblem>& problem) {
  Conditions& conditions = draft.status.conditions;
  const Condition* stored = conditions.find(condition::kPodProblem);
  const bool is_shown = stored != nullptr && stored->status;
  if (problem ? is_shown && stored->reason == problem->reason : !is_shown) return;
  if (stored != nullptr && draft.wait_until(stored->since + kReportInterval)) return;
  // So that its time is that of this change.
  conditions.remove(condition::kPodProblem);
  const PodProblem shown = problem.value_or(PodProblem{"Resolved", ""});
  conditions.set(condition::kPodProblem, problem.has_value(), shown.reason, shown.message,
                 draft.now, 0);
}

}  // namespace

void report(Draft& draft, const Observation& seen) {
  std::optional<PodProblem> problem = first_stuck_pod(draft, seen);
  if (problem && problem->reason == "Unschedulable" && has_waited_too_long_for_nodes(draft, seen)) {
    workload::finish(draft, "FailedToStart",
                     fmt::format("It got no node within {} (kferry.nodeFit.scaleUpTimeout): {}",
                                 format_duration(seen.scale_up_timeout), problem->message));
    return;
  }
  const std::optional<Warning> refusal = standing_refusal(draft, seen);
  if (refusal && refusal->last - refusal->first >= kTimeToBeRefused) {
    // A Pod that is stopping may be what fills a ResourceQuota.
    const bool has_pods = std::ranges::any_of(
        seen.pods, [](const ObservedPod& each) { return !each.pod->has_ended(); });
    // Kueue on the hub would take the job for finished.
    if (!has_pods && draft.seen.is_kferrys_copy()) {
      workload::finish(draft, "FailedToStart", "Its Pods are refused: " + refusal->problem.message);
      return;
    }
    problem = refusal->problem;
  }
  store(draft, problem);
}

}  // namespace kferry::problems

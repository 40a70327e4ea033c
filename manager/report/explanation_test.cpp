#include "manager/report/explanation.h"

#include <gmock/gmock.h>

#include "manager/report/testing/sample_jobs.h"

namespace kferry::report {
namespace {

using namespace testing;
using ::testing::HasSubstr;

constexpr WallTime kNow = kEpoch + 1min;

Explanation explain(const Json& object, const RelatedObjects& related = {}) {
  const Workload workload = Workload::decode(object);
  return Explanation::of(workload, JobView::of(workload, [](auto&&...) { return nullptr; }),
                         related, kNow);
}

RelatedObjects under(std::string_view policy, bool worker_connected = true) {
  return {
      .policy = DispatchPolicy::decode(Json::object({{"spec", yaml(policy)}})),
      .worker = MultiKueueCluster::decode(with_condition({}, "Active", worker_connected, "Any")),
      .config = Config{}};
}

TEST(Explanation, LeavesWhatIsShortInACohortToTheScheduler) {
  const Json queue = with(cluster_queue("all-gpus", "1"), "spec: {cohortName: all}");
  const Explanation it = explain(pending(of_job("a"), "WaitingForQuota", "1 more needed"),
                                 {.cluster_queue = ClusterQueue::decode(queue)});
  EXPECT_EQ(it.job.cause, "1 more needed");
  EXPECT_THAT(it.shortages, ::testing::IsEmpty());
}

TEST(Explanation, PutsTheHubAfterTheWorkers) {
  DispatchState state{.phase = DispatchPhase::OnHub, .verdicts = {rejects("w1", "a; b: full (c)")}};
  EXPECT_EQ(explain(with_dispatch(admitted(of_job("a")), state)).job.verdicts,
            (std::vector<Verdict>{state.verdicts.front(), {"hub", Answer::Admitted}}));
  state.phase = DispatchPhase::Rejected;
  state.hub_verdict = full("hub");
  const Explanation waiting = explain(with_dispatch(rejected(of_job("a"), {}), state));
  EXPECT_EQ(waiting.job.why(), "w1: rejected; hub: full");
  EXPECT_EQ(waiting.last_rejection, "w1: rejected");
}

TEST(NextStep, FollowsFromTheStateAndThePolicy) {
  const Json job = of_job("a");
  const Json running = on_worker(job, "w1");
  RelatedObjects of_impatient_job = under("{}", false);
  of_impatient_job.job = Meta{.annotations = {{"kferry.io/on-worker-lost", "Redispatch"}}};
  const struct {
    Json workload;
    RelatedObjects related;
    std::string_view words;
    std::optional<WallTime> at;
  } cases[] = {
      {job, {}, "yet to look at it"},
      {pending(job, "ExceedsMaxQuota", ""), {}, "Waiting will not help"},
      {pending(job, "SomethingNew", ""), {}, "tried again"},
      {with(pending(job, "PendingEvaluation", ""),
            "status: {requeueState: {requeueAt: '2026-01-01T00:00:30Z'}}"),
       {},
       "queued again any moment now",
       kEpoch + 30s},
      {reserved(job), {}, "admission checks are Ready"},
      {with_dispatch(reserved(job), {DispatchPhase::Pending, DispatchCause::NotReady}),
       {},
       "offered to the workers after that"},
      {offered(job, {full("w1")}), {}, "first worker that admits it"},
      {offered(job, {rejects("w1")}), {}, "about to give its quota back"},
      {pending(job, "AdmissionGated", ""), {}, "kueue.x-k8s.io/admission-gated-by"},
      {with_condition(pending(job, "AdmissionGated", ""), "BlockedOnPreemptionGates", true, "Any"),
       {},
       "preemption gate"},
      {offered(job, {full("w1")}), under("{fallback: {localQueue: local, after: 10m}}"),
       "LocalQueue local in 9m.", kEpoch + 10min},
      {offered(job, {full("w1")}), under("{fallback: {localQueue: local, after: 10s}}"),
       "cannot run on the hub"},
      {rejected(with(job, "metadata: {annotations: {kferry.io/fallback-from: x}}"), {}),
       {},
       "runs on the hub if LocalQueue gpus admits it",
       kEpoch + 100s},
      {running, under("{}"), "runs on w1 until it ends."},
      {with(running,
            "{spec: {maximumExecutionTimeSeconds: 100}, status: "
            "{accumulatedPastExecutionTimeSeconds: 10}}"),
       {},
       "deactivated in 30s",
       kEpoch + 90s},
      {running, under("{}", false), "waits until the worker returns"},
      {running, of_impatient_job, "gives this attempt up in 14m", kEpoch + 15min},
      {running, under("{onWorkerLost: Redispatch}", false), "gives this attempt up in 14m",
       kEpoch + 15min},
      {running, under("{onWorkerLost: Redispatch, workerLostTimeout: 2m}", false), "up in 60s",
       kEpoch + 2min},
      {running, under("{onWorkerLost: Wait}", false), "waits until the worker returns"},
      {running, under("{onWorkerLost: Fence}", false), "waits until the worker returns"},
      {with_dispatch(running,
                     {.phase = DispatchPhase::Placed, .cluster = "w1", .fence_after = 1min}),
       under("{onWorkerLost: Fence}", false), "agent stops the job"},
      {evicted(running), {}, "Once it has stopped on w1"},
      {finished(running), under("{}", false), "it has finished"},
  };
  for (const auto& [workload, related, words, at] : cases) {
    const NextStep next = explain(workload, related).next;
    EXPECT_THAT(next.text, HasSubstr(words));
    EXPECT_EQ(next.at, at) << words;
  }
  EXPECT_EQ(explain(of_job("a", "spec: {active: false}")).next.command,
            R"(kubectl -n team patch workload job-a --type merge -p '{"spec":{"active":true}}')");
}

TEST(Position, IsTheVisibilityApisAndNamesOnlyTheJobJustAhead) {
  const std::map<Key, Workload> all =
      by_key<Workload>({of_job("a"), of_job("b"), of_job("c"), of_job("d")});
  const Json summary = yaml(R"(
pendingInClusterQueue: 9
items:
  - {metadata: {namespace: team, name: job-a}, positionInClusterQueue: 1}
  - {metadata: {namespace: team, name: job-b}, positionInClusterQueue: 2}
  - {metadata: {namespace: team, name: job-c}, positionInClusterQueue: 5})");
  const auto position = [&](const char* name) {
    return position_in(summary, all.at({"team", name}), all);
  };
  EXPECT_EQ(position("job-a"), (Position{2, 9, ""}));
  EXPECT_EQ(position("job-b"), (Position{3, 9, "job/a"}));
  EXPECT_EQ(position("job-c"), (Position{6, 9, ""}));
  EXPECT_EQ(position("job-d"), std::nullopt);
}

}  // namespace
}  // namespace kferry::report

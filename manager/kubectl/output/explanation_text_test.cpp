#include "manager/kubectl/output/render.h"

#include <gmock/gmock.h>

#include "manager/report/testing/sample_jobs.h"

namespace kferry::kubectl {
namespace {

using namespace testing;
using ::testing::HasSubstr;

constexpr WallTime kNow = kEpoch + 1min;

report::Explanation explain(const Json& object, const report::RelatedObjects& related = {}) {
  const Workload workload = Workload::decode(object);
  return report::Explanation::of(
      workload, report::JobView::of(workload, [](auto&&...) { return nullptr; }), related, kNow);
}

TEST(Explanation, SaysWhatIsShortAndWhoIsAhead) {
  const Json queue =
      with(cluster_queue("all-gpus", "8"),
           "status: {flavorsReservation: [{name: default, resources: [{name: cpu, total: '7'}]}]}");
  report::Explanation it = explain(pending(of_job("a"), "WaitingForQuota", "2 more needed"),
                                   {.cluster_queue = ClusterQueue::decode(queue)});
  it.position = report::Position{2, 5, "job/b"};
  EXPECT_EQ(render(it, {}, kNow), R"(Job:        job/a in namespace team, created 60s ago
Workload:   job-a
Queue:      gpus (ClusterQueue all-gpus), priority 0
Requests:   1 Pod, 3 cpu
Phase:      Pending
Why:        its queue has too little free quota
Position:   2 of 5 waiting for quota, behind job/b
Short of:   2 cpu: it needs 3, and 1 of the queue's 8 is free

Next:
  It gets quota as soon as enough of the queue's running jobs have ended.
)");
}

TEST(Explanation, GivesEachClustersWordsAndThePast) {
  constexpr const char* kEvicted = "EvictedDueToRejectedByWorkers";
  const std::string detail = "no worker can run it; w1: rejected (no GPUs); w2: unreachable";
  report::Explanation it = explain(rejected(
      of_job("a",
             "status: {schedulingStats: {evictions: [{reason: RejectedByWorkers, count: 3}]}}"),
      {rejects("w1", "no GPUs"), {"w2", Answer::Unreachable}}));
  const auto happened = [](int version, const std::string& reason, const std::string& message) {
    return Document::decode(
        Json::object({{"metadata", Json::object({{"resourceVersion", std::to_string(version)}})},
                      {"lastTimestamp", format_time(kEpoch)},
                      {"reason", reason},
                      {"message", message}}));
  };
  it.history = report::history_of(
      {happened(10, kEvicted, detail), happened(7, kEvicted, "w1: rejected (at first)"),
       happened(8, "WaitingForQuota", "old"), happened(9, "WaitingForQuota", "new")});
  EXPECT_EQ(render(it, {}, kNow), R"(Job:        job/a in namespace team, created 60s ago
Workload:   job-a
Queue:      gpus, priority 0
Requests:   1 Pod
Phase:      Rejected
Why:        no worker can run it
Attempts:   3 offers to the workers; evicted 3 times for RejectedByWorkers

Clusters:
  w1   rejected      no GPUs
  w2   unreachable

History:
  60s ago   EvictedDueToRejectedByWorkers   w1: rejected (at first)
  60s ago   WaitingForQuota                 new
  60s ago   EvictedDueToRejectedByWorkers   w1: rejected; w2: unreachable

Next:
  It holds no quota, and is offered to the workers again in 40s, or sooner if a worker or the job changes.
)");
  EXPECT_EQ(it.encode(kNow)["clusters"].item(0),
            yaml("{name: w1, verdict: rejected, message: no GPUs}"));
  EXPECT_EQ(it.encode(kNow).at("next.time"), Json("2026-01-01T00:01:40Z"));
}

TEST(Explanation, GroupsAHundredWorkersForPeopleAndListsEachAsData) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(100);
  for (int i = 0; i < 100; ++i)
    verdicts.push_back(rejects(fmt::format("worker-{:03}", i), "no GPUs" + std::string(500, '!')));
  verdicts.back().answer = Answer::Full;
  const report::Explanation it = explain(rejected(of_job("a"), verdicts));
  const std::string text = render(it, {}, kNow);
  EXPECT_THAT(text,
              ::testing::ContainsRegex("Clusters:\n +worker-099 +full +no GPUs[^\n]*\n"
                                       " +worker-000, worker-001 and 97 more +rejected +no GPUs"));
  EXPECT_EQ(it.encode(kNow)["clusters"].items().size(), 100U);
  EXPECT_EQ(it.job.why(), "1 cluster: full; 99 clusters: rejected");
}

TEST(Explanation, GivesTheLastFailure) {
  const auto after = [](std::string_view data) {
    return explain(with_condition(of_job("a"), "kferry.io/LastFailure", true, "Recorded", data));
  };
  EXPECT_THAT(render(after(R"({"v":1,"cluster":"w1","pod":"a-x","container":"main","exitCode":137,
                        "reason":"OOMKilled","finishedAt":"2026-01-01T00:00:30Z"})"),
                     {}, kNow),
              HasSubstr("Last failure:   container main of pod/a-x exited with code 137 "
                        "(OOMKilled) on w1, 30s ago\n"));
  const report::Explanation of_pod =
      after(R"({"v":1,"pod":"a-x","reason":"Evicted","finishedAt":"2026-01-01T00:00:30Z"})");
  EXPECT_THAT(render(of_pod, {}, kNow), HasSubstr("pod/a-x failed (Evicted) on hub, 30s ago\n"));
  EXPECT_TRUE(of_pod.encode(kNow).at("lastFailure.exitCode").is_null());
  EXPECT_TRUE(after("not data").encode(kNow)["lastFailure"].is_null());
}

}  // namespace
}  // namespace kferry::kubectl

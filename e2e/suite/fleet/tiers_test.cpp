// Which worker a job is given when several have room.
#include "e2e/harness/fleet_fixture.h"

namespace kferry::e2e {
namespace {

using testing::HasSubstr;

class Tiers : public FleetFixture {
 protected:
  void federate_with(const std::string& tiers) {
    federate({.policy = fmt::format("{{dispatcher: BestFit, tiers: {}}}", tiers)});
  }
};

TEST_F(Tiers, ALaterOneIsUsedAfterItsTimeOrIfTheEarlierCanNeverRunTheJob) {
  add_queue(worker1, {.cpu = "1"});
  add_queue(worker2, {.cpu = "100m"});
  label_worker("worker-1", "{site: cloud}");
  federate_with("[{clusters: [worker-2]}, {selector: {matchLabels: {site: cloud}}, after: 1h}]");
  run_on(worker2, job("first"));
  const Ref second = submit(job("second"));
  eventually(second.workload(), dispatch("Waiting", "worker-2: full"));
  run_on(worker1, job("too-large", {.cpu = "500m"}));
  consistently(second.workload(), !admitted());

  dispatch_rules().patch("spec: {tiers: [{clusters: [worker-2]}, {selector: {}, after: 3s}]}");
  await_running(second.on(worker1));
  const Json third = run_on(worker1, job("third")).workload().now();
  EXPECT_GE(time_of(third, condition::kAdmitted) - decode_meta(third).created, 3s);
}

TEST_F(Tiers, WithinOneTheFullestWorkerIsFilledFirst) {
  add_worker_queues({.cpu = "400m"});
  federate_with("[{selector: {}}]");
  run_on(worker2, job("pinned").with_annotation(annotation::kClusters, "worker-2"));
  run_on(worker2, job("second"));
  run_on(worker1, job("whole", {.cpu = "400m"}));
}

TEST_F(Tiers, WithoutThemTheConfigsOrderDecides) {
  add_worker_queues({.cpu = "400m"});
  federate({.policy = "dispatcher: BestFit"});
  run_on(worker2, job("pinned").with_annotation(annotation::kClusters, "worker-2"));
  run_on(worker1, job("second"));
}

TEST_F(Tiers, APolicySelectsWorkersBeyondTheConfigForAsLongAsTheirLabelsMatch) {
  add_worker_queues({.cpu = "200m"});
  federate({.clusters = {"worker-1"},
            .policy = "{dispatcher: BestFit, workerSelector: {matchLabels: {fleet: gpu}}}"});
  const Ref first = run_on(worker1, job("first", {.cpu = "200m"}));
  const Ref second = submit(job("second"));
  eventually(second.workload(), dispatch("Waiting", "worker-1: full"));
  label_worker("worker-2", "{fleet: gpu}");
  await_running(second.on(worker2));

  hub.ref(kinds::kMultiKueueCluster, {.name = "worker-2"})
      .patch("metadata: {labels: {fleet: other}}");
  pause(1s);
  const Ref third = submit(job("third"));
  eventually(third.workload(), dispatch("Waiting", "worker-1: full"));
  end(second, worker2);
  always(second.workload(), never_evicted());
  end(first, worker1);
  await_running(third.on(worker1));
}

TEST_F(Tiers, AJobSelectsItsClustersByLabel) {
  add_worker_queues();
  label_worker("worker-2", "{region: eu}");
  federate({.policy = "dispatcher: BestFit"});
  const auto selecting = [](const char* name, const char* selector) {
    return job(name).with_annotation(annotation::kClusterSelector, selector);
  };
  run_on(worker2, selecting("european", "region in (eu, uk)"));
  const Ref nowhere = submit(selecting("american", "region=us"));
  eventually(nowhere.workload(), says(condition::kDispatched, "cluster-selector"));
  label_worker("worker-1", "{region: us}");
  await_running(nowhere.on(worker1));

  const Result<Json> answer = hub.try_create(selecting("mistyped", "region: eu"));
  ASSERT_FALSE(answer);
  EXPECT_THAT(answer.error().message, HasSubstr("expected =, !=, in or notin"));
}

TEST_F(Tiers, AnEvictedJobReturnsToWhereItRan) {
  add_worker_queues({.cpu = "100m"});
  federate({.policy = "dispatcher: BestFit"});
  const Ref first = run_on(worker1, job("first"));
  const Ref train = run_on(worker2, job("train"));
  end(first, worker1);
  admin.output({"stop", "job/train"});
  eventually(train.on(worker2), gone());
  eventually(train.workload().on(worker2), gone());
  admin.output({"resume", "job/train"});
  await_running(train.on(worker2));
  EXPECT_EQ(train.on(worker1).incarnations(), 0U);
}

}  // namespace
}  // namespace kferry::e2e

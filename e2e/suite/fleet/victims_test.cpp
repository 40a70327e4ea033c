// Whom the hub preempts for a job that must fit on one worker.
#include "e2e/harness/fleet_fixture.h"

namespace kferry::e2e {
namespace {

class Victims : public FleetFixture {
 protected:
  Victims() {
    add_worker_queues({.cpu = "800m"});
    queue = federate(
        {.policy = "dispatcher: BestFit",
         .queue = {.cpu = "1600m", .more = "preemption: {withinClusterQueue: LowerPriority}"}});
  }

  Ref half_of(TestCluster& worker, const char* name, const char* priority = "low") {
    await_next_second();
    return run_on(worker, job(name, {.cpu = "400m", .priority_class = priority})
                              .with_annotation(annotation::kClusters, worker.name()));
  }

  Ref submit_urgent() { return submit(job("urgent", {.cpu = "800m", .priority_class = "high"})); }

  Queue queue;
};

TEST_F(Victims, AreOnOneWorkerAndLoseTheLeastWork) {
  const Ref oldest = half_of(worker1, "oldest");
  pause(4s);
  const Ref second = half_of(worker2, "second");
  const Ref third = half_of(worker2, "third");
  const Ref newest = half_of(worker1, "newest");
  pause(1s);
  await_running(submit_urgent().on(worker2));
  for (const Ref& each : {second, third}) currently(each.workload(), evicted_once("Preempted"));
  for (const Ref& each : {oldest, newest}) always(each.workload(), never_evicted());
}

TEST_F(Victims, AreSparedIfTheirRoomWouldBeSplitBetweenWorkers) {
  const Ref blocker = half_of(worker1, "a", "high");
  const Ref here = half_of(worker1, "b");
  half_of(worker2, "c", "high");
  const Ref there = half_of(worker2, "d");
  const Ref urgent = submit_urgent();
  eventually(urgent.workload(), is_false(condition::kQuotaReserved));
  consistently(here.workload(), never_evicted());

  end(blocker, worker1);
  await_running(urgent.on(worker1));
  always(there.workload(), never_evicted());
}

TEST_F(Victims, AreNotSoughtInATierThatIsNotOpenYet) {
  half_of(worker1, "first");
  half_of(worker1, "second");
  pause(3s);
  const Ref newest = run_on(worker2, job("newest", {.cpu = "800m", .priority_class = "low"}));
  dispatch_rules().patch("spec: {tiers: [{clusters: [worker-1]}, {selector: {}, after: 1h}]}");
  eventually(dispatch_rules(), field("status.conditions.0.observedGeneration", 2));
  await_running(submit_urgent().on(worker1));
  always(newest.workload(), never_evicted());
}

TEST_F(Victims, HaveRunForTheirQueuesMinimum) {
  queue.cluster.patch("metadata: {annotations: {kferry.io/min-run-time: 8s}}");
  run_on(worker1, job("whole", {.cpu = "800m", .priority_class = "high"}));
  const Ref young = run_on(worker2, job("young", {.cpu = "800m", .priority_class = "low"}));
  const WallTime started = time_of(young.workload().now(), condition::kAdmitted);
  await_running(submit_urgent().on(worker2));
  const Json evicted = at_some_time(young.workload(), is_true(condition::kEvicted));
  EXPECT_GE(time_of(evicted, condition::kEvicted) - started, 8s);
}

}  // namespace
}  // namespace kferry::e2e

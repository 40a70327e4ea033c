// Workers that the hub cannot reach, for a moment or for long.
#include "e2e/suite/harness/fixture.h"

namespace kferry::e2e {
namespace {

// Silence takes 15 s to notice, and a client's back-off grows to 30 s.
constexpr Duration kRecovery = 90s;

Check connected() { return is_true(condition::kActive); }
Check disconnected() { return is_false(condition::kActive, "ClientConnectionFailed"); }

class WorkerLoss : public Fixture {
 protected:
  // Starts a Job on the first worker, after which the second has room for it too.
  Ref run_behind_link(const std::string& policy) {
    add_queue(worker1);
    add_namespace(worker2);
    federate({.clusters = {link.cluster.key.name, "worker-2"}, .policy = policy});
    Ref train = submit(job("train"));
    eventually(train, counter("status.ready", 1));
    add_queue(worker2);
    await_set_up();
    return train;
  }

  const Link link = link_to(worker1);
};

TEST_F(WorkerLoss, ACopyGoesAfterItsJobWasDeletedAndTheManagerRestartedDuringACut) {
  const Ref train = run_behind_link("");
  link.relay.cut();
  train.remove();
  manager.kill();
  manager.start();
  consistently(train.on(worker1), !has("metadata.deletionTimestamp"));

  link.relay.heal();
  eventually(train.on(worker1), gone(), kRecovery);
  await_clean_workers();
  eventually(train.workload(), gone());
}

TEST_F(WorkerLoss, AShortBreakDoesNotEvictAJobThatIsOlderThanTheTimeout) {
  constexpr Duration kTimeout = 5s;
  const Ref train = run_behind_link("workerLostTimeout: " + format_duration(kTimeout));
  const Check undisturbed = admitted() && !has("status.schedulingStats");
  link.relay.cut();
  pause(1s);
  link.relay.heal();
  consistently(train.workload(), undisturbed, kTimeout - 1s);

  // The hub may not even have noticed that, but it cannot miss this.
  link.relay.hang_up();
  eventually(link.cluster, disconnected());
  link.relay.heal();
  consistently(train.workload(), undisturbed, kTimeout + 1s);

  currently(link.cluster, connected());
  finish(train.on(worker1));
  eventually(train, complete());
  EXPECT_EQ(runs_of(train), 1U);
}

TEST_F(WorkerLoss, RedispatchMovesAJobOffASilentWorkerAndStopsTheOldCopyLater) {
  const Ref train = run_behind_link("{onWorkerLost: Redispatch, workerLostTimeout: 1s}");
  link.relay.cut();
  const Ref other = submit(job("other", {.script = "true"}));
  eventually(other, complete());

  eventually(link.cluster, disconnected(), kRecovery);
  eventually(train.workload(), dispatch("OnWorker", "Attempt 2 on worker-2"));
  await_running(train.on(worker2));
  currently(train.on(worker1), counter("status.active", 1));

  link.relay.heal();
  eventually(train.on(worker1), gone(), kRecovery);
  finish(train.on(worker2));
  eventually(train, complete());
  await_clean_workers();
  EXPECT_EQ(runs_of(other), 1U);
}

TEST_F(WorkerLoss, WaitKeepsAJobWhereItIsAndLearnsHowItEnded) {
  const Ref train = run_behind_link("{onWorkerLost: Wait, workerLostTimeout: 1s}");
  link.relay.hang_up();
  eventually(train.workload(), dispatch("WorkerLost"));
  finish(train.on(worker1));
  consistently(train.workload(), dispatch("WorkerLost") && admitted(), 2500ms);

  link.relay.heal();
  eventually(train, complete(), kRecovery);
  await_clean_workers();
  EXPECT_EQ(runs_of(train), 1U);
}

TEST_F(WorkerLoss, AWorkerWhoseSecretIsDeletedCountsAsLostEvenAfterARestart) {
  const Ref train = run_behind_link("workerLostTimeout: 2s");
  manager.stop();
  link.secret.remove();
  manager.start();

  eventually(link.cluster, is_false(condition::kActive, "BadKubeConfig"));
  finish(train.on(worker2));
  eventually(train, complete());
}

using WorkerOutage = Fixture;

TEST_F(WorkerOutage, ShowsInItsClusterWhileTheOtherWorkerGoesOnAndThenPasses) {
  add_queue(worker1);
  add_queue(worker2, {.cpu = "100m"});
  federate();
  await_set_up();
  const Ref cluster = hub.ref(kinds::kMultiKueueCluster, {.name = "worker-1"});
  ApiServer server("worker-1");

  server.stop();
  eventually(cluster, disconnected());
  const Ref small = submit(job("small"));
  await_running(small.on(worker2));
  const Ref large = submit(job("large", {.cpu = "200m", .script = "true"}));
  eventually(large.workload(), dispatch("Waiting", "worker-1: unreachable"));

  server.restore();
  eventually(cluster, connected(), kRecovery);
  eventually(large, complete(), kRecovery);
  currently(large.workload(), field("status.clusterName", "worker-1"));
}

}  // namespace
}  // namespace kferry::e2e

// Copies that have lost their job on the hub, and those that only seem to have.
#include "common/config/config.h"
#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

Check untouched() { return !has("metadata.deletionTimestamp") && !suspended(); }

class Sweep : public Fixture {
 protected:
  Sweep() {
    add_queue(worker1);
    federate({.clusters = {link.cluster.key.name}});
  }

  std::vector<Ref> run_jobs(int count) {
    std::vector<Ref> all;
    all.reserve(static_cast<size_t>(count));
    for (int i = 0; i < count; ++i) all.push_back(submit(job(fmt::format("train-{}", i))));
    for (const Ref& each : all) eventually(each, counter("status.ready", 1));
    return all;
  }

  // The manager must be down, so that it finds the hub as if it had been restored without them.
  static void lose(const std::vector<Ref>& all) {
    for (const Ref& each : all) {
      for (const Ref& object : {each.workload(), each})
        object.patch("metadata: {finalizers: null}");
      each.remove();
    }
    for (const Ref& each : all) eventually(each.workload(), gone());
  }

  // Waits for the hold, and returns the value that would release it.
  std::string await_hold() const {
    const std::string lead_in = fmt::format("{}=", annotation::kConfirmSweep);
    const Json cluster = eventually(
        link.cluster, is_true(condition::kSweepHeld) && says(condition::kSweepHeld, lead_in));
    const std::string& message =
        find_condition(cluster.at("status.conditions"), condition::kSweepHeld)["message"].str();
    const size_t start = message.find(lead_in) + lead_in.size();
    return message.substr(start, message.find_first_of(" ,;", start) - start);
  }

  void confirm(std::string_view value) const {
    link.cluster.patch(fmt::format(R"(metadata: {{annotations: {{{}: "{}"}}}})",
                                   annotation::kConfirmSweep, value));
  }

  const Link link = link_to(worker1);
};

TEST_F(Sweep, RemovesTheCopiesOfJobsThatWereDeletedDuringAPartitionAlsoAfterARestart) {
  restart_with(manager, "multiKueue: {gcInterval: 1h, workerLostTimeout: 1s}");
  const std::vector<Ref> all = run_jobs(6);
  const Ref serve = submit(pod("serve"));
  eventually(serve, phase("Running"));
  link.relay.hang_up();
  eventually(link.cluster, is_false(condition::kActive));
  for (const Ref& each : all) each.remove();
  serve.remove();
  eventually(serve, gone(), 5s);
  for (const Ref& each : all) eventually(each.workload(), gone());
  manager.kill();
  manager.start("multiKueue: {gcInterval: 1h, workerLostTimeout: 1s}");

  link.relay.heal();
  await_empty_workers();
  const SteadyTime limit = loop().now().steady + kPatience;
  always(link.cluster, !is_true(condition::kSweepHeld));
  for (const Ref& each : all) {
    const Key record{
        std::string(kSystemNamespace),
        fmt::format("kferry-deletion-{}-1", decode_meta(each.workload().versions().front()).uid)};
    while (!hub.ref(kinds::kConfigMap, record).fetch().is_null()) {
      ASSERT_LT(loop().now().steady, limit) << record;
      pause(100ms);
    }
  }
}

TEST_F(Sweep, RemovesFinishedOrphansUnaskedAndOffersThatTurnUpLater) {
  const std::vector<Ref> all = run_jobs(1);
  finish(all[0].on(worker1));
  eventually(all[0], complete());
  const Json marks = all[0].workload().on(worker1).now()["metadata"];
  manager.stop();
  lose(all);
  manager.start("multiKueue: {gcInterval: 1s}");
  await_clean_workers();

  // As a create would, that was held up on its way.
  for (const char* name : {"late", "later"}) {
    const Ref orphan = worker1.create(bare_workload(name)
                                          .with("metadata.labels", marks["labels"])
                                          .with("metadata.annotations", marks["annotations"]));
    eventually(orphan, gone(), 10s);
  }
  always(link.cluster, !is_true(condition::kSweepHeld));
}

TEST_F(Sweep, OfTwoJobsThatARestoredHubLacksIsHeldUntilAnOperatorConfirmsIt) {
  const std::vector<Ref> all = run_jobs(2);
  manager.stop();
  lose(all);
  manager.start("multiKueue: {gcInterval: 1s}");
  const std::string value = await_hold();

  // Neither a guess, nor a restart, nor other work that comes and goes releases them.
  confirm("true");
  manager.kill();
  manager.start("multiKueue: {gcInterval: 1s}");
  const Ref fresh = submit(job("fresh", {.script = "true"}));
  eventually(fresh, complete());
  fresh.remove();
  eventually(fresh.on(worker1), gone());
  consistently(link.cluster, is_true(condition::kSweepHeld));
  for (const Ref& each : all) {
    currently(each.on(worker1), untouched() && counter("status.ready", 1));
  }

  confirm(value);
  await_clean_workers();
  eventually(link.cluster, !is_true(condition::kSweepHeld));
}

TEST_F(Sweep, IsHeldEvenForAFinishedCopyThatAnEarlierHubMade) {
  const std::vector<Ref> all = run_jobs(1);
  finish(all[0].on(worker1));
  eventually(all[0], complete());
  eventually(all[0].workload().on(worker1), gone() || is_true(condition::kFinished));
  manager.stop();
  const Ref copy = all[0].on(worker1);
  currently(copy, annotated(annotation::kHubId));
  copy.patch(fmt::format("metadata: {{annotations: {{{}: earlier}}}}", annotation::kHubId));
  lose(all);
  manager.start();

  const std::string value = await_hold();
  consistently(all[0].on(worker1), untouched());
  confirm(value);
  await_clean_workers();
}

TEST_F(Sweep, KeepsAnUnknownPodGroupWhenANewOneOfItsNameIsDeleted) {
  const std::vector old{submit(member("first", 2)), submit(member("second", 2))};
  for (const Ref& each : old) eventually(each, phase("Running"));
  const Ref group = hub.present(kinds::kWorkload).at(0);
  manager.stop();
  for (const Ref& each : {group, old[0], old[1]}) {
    each.patch("metadata: {finalizers: null}");
    each.remove();
    eventually(each, gone());
  }
  link.relay.hang_up();
  // A worker that is full, so that the new group's first attempt begins.
  const Ref config = hub.ref(kinds::kMultiKueueConfig, {.name = scoped("dispatch")});
  config.patch(fmt::format("spec: {{clusters: [{}, worker-2]}}", link.cluster.key.name));
  add_queue(worker2, {.cpu = "200m"});
  eventually(submit(worker2, job("resident")), counter("status.ready", 1));
  manager.start();

  const std::vector fresh{submit(member("third", 2)), submit(member("fourth", 2))};
  eventually(group, dispatch("Waiting", "worker-2: full"));
  for (const Ref& each : fresh) each.remove();
  eventually(group, gone());
  link.relay.heal();
  const std::string value = await_hold();
  for (const Ref& each : old) currently(each.on(worker1), phase("Running") && !deleting());
  confirm(value);
  for (const Ref& each : old) eventually(each.on(worker1), gone());
}

class RestoredHub : public Fixture {
 protected:
  // As a backup from before its admission has it. The manager must be down.
  void restore_as_waiting(const Ref& train) {
    suspend_as_manager(train);
    train.update_status([](Json& status) { status = Json::object(); });
    train.workload().update_status([](Json& status) { status = Json::object(); });
  }

  // A job that runs behind the link, and that the hub has since offered in vain to worker-2.
  Ref run_and_forget(const Link& link) {
    add_queue(worker1);
    // It is offered the job, which counts as an attempt, and lacks the job's queue.
    add_queue(worker2, {.name = "other"});
    federate({.clusters = {link.cluster.key.name, "worker-2"},
              .policy = "{dispatcher: AllAtOnce, onWorkerLost: Fence, workerLostTimeout: 8s}"});
    const Ref train = submit(job("train").with_annotation(annotation::kOnWorkerLost, "Wait"));
    eventually(train, counter("status.ready", 1));

    manager.stop();
    restore_as_waiting(train);
    link.relay.hang_up();
    // The hub does not wait for a worker that was lost before a short restart.
    link.cluster.update_status([](Json& status) { status = Json::object(); });
    manager.start();
    eventually(train.workload(), dispatch("Rejected"));
    return train;
  }
};

TEST_F(RestoredHub, TakesBackARunningCopyThatReturnsAfterTheOtherWorkersRejectedTheJob) {
  const Link link = link_to(worker1);
  const Ref train = run_and_forget(link);

  link.relay.heal();
  eventually(train.workload(), admitted() && dispatch("OnWorker", link.cluster.key.name));
  eventually(train, !suspended() && counter("status.ready", 1));
  always(train.on(worker1), !deleting());

  finish(train.on(worker1));
  eventually(train, complete());
  EXPECT_EQ(runs_of(train), 1U);
}

TEST_F(RestoredHub, LeavesARunningCopyWhoseAttemptItHasPassedAndTakesItsEnd) {
  const Link link = link_to(worker1);
  const Ref train = run_and_forget(link);
  // Each edit of the policy has it offered again.
  for (const int attempt : {2, 3}) {
    hub.ref(kinds::kDispatchPolicy, {.name = scoped("dispatch")})
        .patch(fmt::format("spec: {{retainFinished: {}h}}", attempt));
    eventually(train.workload(),
               dispatch("Rejected") &&
                   says(condition::kDispatchState, fmt::format(R"("attempt":{})", attempt)));
  }

  link.relay.heal();
  eventually(link.cluster, is_true(condition::kSweepHeld));
  // The held copy does not keep the hub from renewing its Lease for others.
  const Ref fenced = submit(job("fenced"));
  eventually(fenced.workload(), is_true(condition::kFence));
  add_queue(worker2);
  consistently(fenced.workload(), admitted() && never_evicted(), 10s);
  always(train.on(worker1), !deleting());

  finish(train.on(worker1));
  eventually(train, complete());
  EXPECT_EQ(runs_of(train), 1U);
}

TEST_F(RestoredHub, WaitsForAWorkerThatItsBackupShowsAsLost) {
  const Link link = link_to(worker1);
  add_queue(worker1);
  federate({.clusters = {link.cluster.key.name, "worker-2"}});
  const Ref train = submit(job("train"));
  eventually(train, counter("status.ready", 1));
  add_queue(worker2);
  await_set_up();

  manager.stop();
  link.relay.hang_up();
  const WallTime backed_up = decode_meta(train.now()).created - 1h;
  restore_as_waiting(train);
  link.cluster.update_status([&](Json& status) {
    Conditions lost;
    lost.set(condition::kActive, false, "ClientConnectionFailed", "refused", backed_up, 0);
    status = Json::object({{"conditions", lost.encode()}});
  });
  const ElectionConfig election;
  hub.ref(kinds::kLease, {"kueue-system", election.lease_name})
      .patch(fmt::format("{{metadata: {{annotations: null}}, spec: {{renewTime: '{}'}}}}",
                         format_micro_time(backed_up)));
  await_next_second();
  manager.start();
  eventually(link.cluster, is_true(condition::kUnverified));
  eventually(train.workload(), says(condition::kQuotaReserved, "kubectl kferry abandon"));

  link.relay.heal();
  eventually(train, !suspended() && counter("status.ready", 1));
  EXPECT_EQ(runs_of(train), 1U);
}

TEST_F(RestoredHub, TakesBackARunningCopyThatItsWorkloadNoLongerRemembers) {
  add_namespace(worker1);
  add_queue(worker2);
  federate({.policy = "dispatcher: BestFit"});
  const Ref train = submit(job("train"));
  eventually(train, counter("status.ready", 1));
  // Starting afresh, the job would now go here.
  add_queue(worker1);
  await_set_up();

  manager.stop();
  restore_as_waiting(train);
  manager.start();

  eventually(train.workload(), admitted() && dispatch("OnWorker", "on worker-2"));
  eventually(train, !suspended() && counter("status.ready", 1));
  finish(train.on(worker2));
  eventually(train, complete());
  await_clean_workers();
  EXPECT_EQ(runs_of(train), 1U);
}

using TwoHubs = Fixture;

TEST_F(TwoHubs, WithDifferentOriginsShareAWorkerAndLeaveEachOthersCopiesAlone) {
  // The second hub lives in worker-2's cluster, where it takes the Lease from the agent.
  Daemon second("worker-2", Daemon::Role::SecondHub);
  second.start("multiKueue: {origin: east, gcInterval: 1s}");
  restart_with(agent2, "");
  worker2.create(kubeconfig_secret("shared", kubeconfig_of(worker1).dump()));
  const Ref seen_from_east = worker2.create(multikueue_cluster("shared"));
  worker2.create(multikueue_config("dispatch", {seen_from_east.key.name}));
  eventually(worker2.create(multikueue_check("dispatch")), is_true(condition::kActive));
  add_queue(worker2, {.checks = {"dispatch"}});
  add_queue(worker1);
  federate({.clusters = {"worker-1"}});

  const Ref ours = submit(job("ours"));
  const Ref theirs = submit(worker2, job("theirs"));
  for (const Ref& work : {ours, theirs}) eventually(work, counter("status.ready", 1));
  always(ours.on(worker1), labelled(label::kOrigin, "multikueue"));
  always(theirs.on(worker1), labelled(label::kOrigin, "east"));

  const Ref namesake = submit(job("theirs"));
  eventually(namesake.workload(), dispatch("Rejected", "worker-1: rejected ("));
  always(namesake, suspended());
  namesake.remove();
  restart_with(manager, "multiKueue: {gcInterval: 1s}");
  consistently(theirs.on(worker1), untouched(), 2500ms);
  always(seen_from_east, !is_true(condition::kSweepHeld));
  currently(hub.ref(kinds::kMultiKueueCluster, {.name = "worker-1"}),
            !is_true(condition::kSweepHeld));

  for (const Ref& work : {ours, theirs}) {
    finish(work.on(worker1));
    eventually(work, complete());
    work.remove();
    eventually(work.on(worker1), gone());
    EXPECT_EQ(runs_of(work), 1U) << work.text();
  }
}

}  // namespace
}  // namespace kferry::e2e

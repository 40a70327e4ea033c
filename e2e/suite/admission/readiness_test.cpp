// waitForPodsReady: work whose Pods are not ready holds others up, and in time loses its quota.
#include <gmock/gmock.h>

#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

Check timed_out() { return is_true(condition::kEvicted, "PodsReadyTimeout"); }
Check ready() { return is_true(condition::kPodsReady, "Started"); }

WallTime requeue_time(const Json& workload) {
  return parse_time(workload.at("status.requeueState.requeueAt").str()).value_or(WallTime{});
}

// requeueAt is rounded up to a whole second, and the time of the eviction down.
void expect_back_off(const Json& evicted, int count, Duration length) {
  EXPECT_EQ(evicted.at("status.requeueState.count").integer(), count);
  EXPECT_THAT(requeue_time(evicted) - time_of(evicted, condition::kEvicted),
              AllOf(Ge(length), Le(length + 1s)));
}

class Readiness : public QuotaFixture {
 protected:
  void configure(std::string_view keys) {
    restart_with(manager, fmt::format("waitForPodsReady: {{{}}}", keys));
  }

  void add_two_queues_of_a_cohort() {
    for (const char* name : {"main", "other"}) {
      add_queue(hub, {.name = name, .flavor = "main", .more = own("cohortName: $org")});
    }
    await_set_up();
  }

  // No node has this label until a test gives it to them.
  const std::string rack = scoped("rack");
  const Work needs_rack{.node_selector = {{rack, "a"}}};
};

TEST_F(Readiness, BlockAdmissionHoldsUpAnotherQueueUntilTheFirstWorkloadIsReady) {
  configure("blockAdmission: true");
  add_two_queues_of_a_cohort();
  const Ref first = admit(job("first", needs_rack));
  const Ref second = enqueue(job("second", {.queue = "other"}), "WaitingForPodsReady");

  hub.label_nodes(rack, "a");
  EXPECT_LT(moment(first, ready()), moment(second, reserved()));
}

TEST_F(Readiness, BlockAdmissionAdmitsOneOfTwoInTheSamePassAndTheOtherOnceThatIsDeleted) {
  add_two_queues_of_a_cohort();
  // Both are there when the manager takes its first look.
  manager.stop();
  const Ref first = submit(bare_workload("first").with("spec.priority", 1));
  const Ref second = submit(bare_workload("second", {.queue = "other"}));
  manager.start("waitForPodsReady: {blockAdmission: true}");
  eventually(first, admitted());
  eventually(second, waits_for("WaitingForPodsReady"));
  always(second, !reserved());

  first.remove();
  eventually(second, admitted());
}

TEST_F(Readiness, BlockAdmissionEndsWhenTheFirstWorkloadTimesOut) {
  configure("blockAdmission: true, timeout: 2s");
  const Queue queue = add_held_queue();
  const Ref first = enqueue(never_ready(job("first", {.priority_class = "high"})), "Suspended");
  const Ref second = enqueue(job("second"), "Suspended");

  open(queue);
  at_some_time(second, waits_for("WaitingForPodsReady"));
  EXPECT_LT(moment(first, timed_out()), moment(second, reserved()));
}

TEST_F(Readiness, WithoutBlockAdmissionUnreadyWorkloadsAreAdmittedTogether) {
  add_queue(hub);
  const Ref first = admit(never_ready(job("first")));
  const Ref second = admit(never_ready(job("second")));
  always(first, !ready() && never_evicted());
  always(second, !waits_for("WaitingForPodsReady"));
}

TEST_F(Readiness, ATimeoutGivesTheQuotaBackAndLowerPriorityGoesAheadDuringTheBackOff) {
  configure("timeout: 2s, requeuingStrategy: {backoffBaseSeconds: 600}");
  const Queue queue = add_queue(hub, {.cpu = "100m"});
  const Ref stuck = submit(never_ready(job("stuck", {.priority_class = "high"})));
  const Ref workload = stuck.workload();
  const std::string message = "Exceeded the PodsReady timeout " + workload.key.text();

  const Json evicted = at_some_time(workload, timed_out() && says(condition::kEvicted, message));
  EXPECT_GE(time_of(evicted, condition::kEvicted) - time_of(evicted, condition::kAdmitted), 2s);
  expect_back_off(evicted, 1, 600s);
  eventually(workload, is_false(condition::kRequeued, "PodsReadyTimeout") && !reserved());
  eventually(stuck, suspended() && counter("status.active", 0));
  eventually(queue.cluster, workloads(0, 0, 0) && cpu_in_use("0"));
  eventually(queue.local, workloads(0, 0, 0) && cpu_in_use("0"));

  admit(job("lower", {.priority_class = "low"}));
  currently(workload, !reserved() && evicted_once("PodsReadyTimeout", "WaitForStart"));
  expect_one_event(workload, "Normal", "EvictedDueToPodsReadyTimeout", message);
}

TEST_F(Readiness, ABackoffLimitOfTwoAllowsThreeAdmissionsAndReactivationStartsAfresh) {
  configure("timeout: 500ms, requeuingStrategy: {backoffLimitCount: 2, backoffBaseSeconds: 1}");
  add_queue(hub);
  const Ref stuck = admit(never_ready(job("stuck")));
  const Versions evicted = await_onsets(stuck, timed_out(), 2);
  eventually(stuck, field("spec.active", false) && !reserved() &&
                        is_true(condition::kEvicted, "DeactivatedDueToRequeuingLimitExceeded"));
  const Versions admissions = onsets(stuck, admitted());
  ASSERT_EQ(admissions.size(), 3U);
  expect_back_off(evicted[0], 1, 1s);
  expect_back_off(evicted[1], 2, 2s);
  EXPECT_GE(time_of(admissions[1], condition::kAdmitted), requeue_time(evicted[0]));
  EXPECT_GE(time_of(admissions[2], condition::kAdmitted), requeue_time(evicted[1]));
  currently(stuck, evictions("PodsReadyTimeout", 2) && evictions("Deactivated", 1));

  stuck.patch("spec: {active: true}");
  EXPECT_EQ(await_onsets(stuck, admitted(), 4).back().at("status.requeueState"), Json());
  expect_back_off(await_onsets(stuck, timed_out(), 3).back(), 1, 1s);
}

TEST_F(Readiness, WithoutALimitTheWorkloadStaysActiveAndItsBackOffStopsAtTheMaximum) {
  configure("timeout: 500ms, requeuingStrategy: {backoffBaseSeconds: 1, backoffMaxSeconds: 1}");
  add_queue(hub);
  const Ref stuck = admit(never_ready(job("stuck")));
  expect_back_off(await_onsets(stuck, timed_out(), 3).back(), 3, 1s);
  await_onsets(stuck, admitted(), 4);
  always(stuck, field("spec.active", true));
}

struct Requeuing {
  std::string name;
  std::string timestamp;
  bool blocking;
  // The Jobs a, b and c, in the order of their admissions.
  std::string turns;
};

class RequeuingTimestamp : public Readiness, public testing::WithParamInterface<Requeuing> {};

INSTANTIATE_TEST_SUITE_P(By, RequeuingTimestamp,
                         testing::Values(Requeuing{"Eviction", "Eviction", false, "abca"},
                                         Requeuing{"Creation", "Creation", false, "aba"},
                                         Requeuing{"CreationWhileBlocking", "Creation", true,
                                                   "aba"}),
                         ByName());

TEST_P(RequeuingTimestamp, DecidesWhoseTurnItIsOnceTheBackOffHasEnded) {
  // A back-off ends at least a second before the next Workload times out.
  configure(
      fmt::format("timeout: 2s, blockAdmission: {}, requeuingStrategy: {{timestamp: {}, "
                  "backoffBaseSeconds: 1}}",
                  GetParam().blocking, GetParam().timestamp));
  const Queue queue = add_held_queue({.cpu = "100m"});
  std::map<char, Ref> line;
  for (const char name : {'a', 'b', 'c'}) {
    if (!line.empty()) await_next_second();
    line[name] = enqueue(never_ready(job(std::string(1, name))), "Suspended");
  }

  open(queue);
  await_onsets(line.at('a'), admitted(), 2);
  std::map<uint64_t, char> admissions;
  for (const auto& [name, workload] : line) {
    for (const Json& each : onsets(workload, admitted())) admissions[version_of(each)] = name;
  }
  std::string turns;
  for (const auto& [version, name] : admissions) turns += name;
  EXPECT_THAT(turns, testing::StartsWith(GetParam().turns));
}

TEST_F(Readiness, RecoveryTimeoutCoversAPodThatIsLostAfterTheStart) {
  configure("timeout: 1h, recoveryTimeout: 2s");
  add_queue(hub);
  hub.label_nodes(rack, "a");
  const Ref train = submit(job("train", needs_rack).with("spec.backoffLimit", 6));
  eventually(train.workload(), ready());
  await_running(train);

  // Its replacement will find no node.
  hub.label_nodes(rack, "b");
  train.pods().at(0).remove();
  const Json lost =
      at_some_time(train.workload(), is_false(condition::kPodsReady, "WaitForRecovery"));
  const Json evicted = at_some_time(
      train.workload(), timed_out() && evicted_once("PodsReadyTimeout", "WaitForRecovery"));
  EXPECT_GE(time_of(evicted, condition::kEvicted) - time_of(lost, condition::kPodsReady), 2s);
  eventually(train, suspended());
}

TEST_F(Readiness, DeadlinesAndBackOffsCountFromStoredTimesAcrossARestart) {
  const std::string config = "waitForPodsReady: {timeout: 1h}";
  add_queue(hub);
  const Ref overdue = admit(never_ready(job("overdue")));
  const Ref recent = admit(never_ready(job("recent")));
  const auto in = [](Duration time) { return format_time(loop().now().wall + time); };

  // Moving the stored times stands in for a long outage.
  manager.kill();
  overdue.update_status([&](Json& status) {
    for (Json& each : status.edit("conditions").edit_items()) {
      each.edit("lastTransitionTime") = in(-1h);
    }
  });
  manager.start(config);
  eventually(overdue, timed_out() && !reserved());

  manager.kill();
  const std::string due = in(3s);
  overdue.update_status([&](Json& status) { status.edit_at("requeueState.requeueAt") = due; });
  manager.start(config);
  EXPECT_GE(format_time(time_of(await_onsets(overdue, admitted(), 2).back(), condition::kAdmitted)),
            due);
  currently(overdue, counter("status.requeueState.count", 1));
  always(recent, never_evicted());
}

TEST_F(Readiness, ADeploymentsPodThatIsNeverReadyLeavesNothingBehindInTenRounds) {
  configure("timeout: 200ms");
  // With room for one Pod, any quota that leaked would end the rounds.
  const Queue queue = add_queue(hub, {.cpu = "100m"});
  submit(never_ready(deployment("serve")));
  const auto rounds = [&] {
    return std::ranges::count_if(hub.ever(kinds::kWorkload), [](const Ref& each) {
      return !onsets(each, timed_out()).empty();
    });
  };
  for (int round = 1; round <= 10; ++round) {
    eventually(fmt::format("{} Pods have timed out", round), [&] { return rounds() >= round; });
  }

  // This leaves the next Pod waiting, so that there is a state to compare.
  queue.cluster.patch("spec: {stopPolicy: Hold}");
  eventually("one gated Pod and one waiting Workload are all there is", [&] {
    const std::vector<Ref> pods = hub.present(kinds::kPod);
    const std::vector<Ref> live = hub.present(kinds::kWorkload);
    return pods.size() == 1 && live.size() == 1 && gated().holds(pods[0].now()) &&
           waits_for("Suspended").holds(live[0].now());
  });
  eventually(queue.cluster, workloads(1, 0, 0) && cpu_in_use("0"));
}

TEST_F(Readiness, AJobThatTimesOutOnItsWorkerIsOfferedAgainAndMoves) {
  restart_with(agent1, "waitForPodsReady: {timeout: 2s}");
  add_queue(worker1);
  add_namespace(worker2);
  federate();
  const Ref train = submit(never_ready(job("train")));
  at_some_time(train.on(worker1), exists());
  add_queue(worker2);

  at_some_time(train.workload().on(worker1), timed_out());
  at_some_time(train.workload(), is_true(condition::kEvicted) &&
                                     says(condition::kEvicted, "Exceeded the PodsReady timeout"));
  await_running(train.on(worker2));
  EXPECT_TRUE(train.on(worker1).fetch().is_null());
  always(train.workload(), !is_true(condition::kFinished) && field("spec.active", true));
}

TEST_F(Readiness, TheHubsTimeoutEvictsLocalWorkButNotWhatItHasDispatched) {
  configure("timeout: 1s");
  add_worker_queues();
  add_queue(hub, {.name = "local"});
  federate();
  const Ref remote = admit(never_ready(job("remote")));
  // Its deadline is then the later of the two.
  await_next_second();
  const Ref local = admit(never_ready(job("local", {.queue = "local"})));

  eventually(local, timed_out() && !reserved());
  always(remote, never_evicted());
  currently(remote, admitted() && dispatch("OnWorker", "Attempt 1"));
}

TEST_F(Readiness, BlockAdmissionOnTheHubWaitsForThePodsOnAWorker) {
  configure("blockAdmission: true");
  add_queue(worker1);
  federate({.clusters = {"worker-1"}});
  const Ref first = admit(job("first", needs_rack));
  const Ref second = enqueue(job("second"), "WaitingForPodsReady");

  worker1.label_nodes(rack, "a");
  EXPECT_LT(moment(first, ready()), moment(second, reserved()));
}

class DeactivatedJobs : public QuotaFixture {};

TEST_F(DeactivatedJobs, AreDeletedInTimeUnlessAPersonDeactivatedThem) {
  restart_with(manager, "objectRetentionPolicies: {workloads: {afterDeactivatedByKueue: 2s}}");
  add_queue(hub);
  const Ref paused = submit(job("paused"));
  eventually(paused.workload(), admitted());
  paused.workload().patch("spec: {active: false}");
  const Ref overlong = submit(
      job("overlong").with(R"(metadata: {labels: {kueue.x-k8s.io/max-exec-time-seconds: "1"}})"));
  eventually(overlong, gone());
  EXPECT_FALSE(paused.fetch().is_null());
}

}  // namespace
}  // namespace kferry::e2e

// What becomes of copies that the hub does not know.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using ::testing::HasSubstr;

class Sweep : public FederationTest {
 protected:
  void run_jobs(size_t count) {
    for (size_t i = 0; i < count; ++i) hub.server.add(federated_job(fmt::format("j{}", i), "100m"));
    settle();
  }

  void forget_everything() {
    hub.kill();
    for (const Kind* kind : {&kinds::kWorkload, &kinds::kJob}) {
      for (const Json& each : hub.server.list(*kind))
        hub.server.change(*kind, key_of(each), "metadata: {finalizers: null}");
    }
    for (const Json& each : hub.server.list(kinds::kJob))
      hub.server.remove(kinds::kJob, key_of(each));
    hub.start();
    loop.run_for(5min);
  }

  std::string hold() const {
    return find_condition(
               hub.server.get(kinds::kMultiKueueCluster, {.name = "w1"}).at("status.conditions"),
               condition::kSweepHeld)["message"]
        .str();
  }

  void confirm(const std::string& word) {
    hub.server.change(
        kinds::kMultiKueueCluster, {.name = "w1"},
        fmt::format("metadata: {{annotations: {{kferry.io/confirm-sweep: '{}'}}}}", word));
    loop.run_for(10s);
  }

  size_t deletion_records() const {
    return static_cast<size_t>(
        std::ranges::count_if(hub.server.list(kinds::kConfigMap), [](const Json& each) {
          return !each.at("metadata.labels")[label::kDeletionRecord].is_null();
        }));
  }

  static constexpr size_t kMany = 3;

  // The backup is from before the job was admitted. The manager is left stopped.
  void run_a_job_and_restore_the_hub() {
    run_jobs(1);
    w1.change(kinds::kJob, "j0", "status: {active: 1, ready: 1}");
    settle();
    hub.kill();
    hub.change_workload("j0", "status: null");
    hub.change(kinds::kJob, "j0", "{spec: {suspend: true}, status: null}");
  }
};

TEST_F(Sweep, EvenOneRunningJobIsHeld) {
  run_jobs(1);
  forget_everything();
  EXPECT_FALSE(w1.job_is_suspended("j0"));
  EXPECT_EQ(w1.server.list(kinds::kWorkload).size(), 1U);
  EXPECT_THAT(hold(), ::testing::StartsWith("1 job(s) there"));
}

TEST_F(Sweep, AFinishedOneGoes) {
  run_jobs(1);
  w1.complete_job("j0");
  settle();
  forget_everything();
  EXPECT_TRUE(w1.is_clean());
}

TEST_F(Sweep, ManyAreHeldUntilThatVeryHoldIsConfirmed) {
  run_jobs(kMany);
  forget_everything();
  w1.complete_job("j0");
  hub.start();
  confirm("true");
  EXPECT_EQ(w1.server.list(kinds::kJob).size(), kMany);
  confirm(hold().substr(hold().rfind('=') + 1));
  EXPECT_TRUE(w1.is_clean());
  EXPECT_EQ(hold(), "");
  run_jobs(kMany);
  forget_everything();
  EXPECT_EQ(w1.server.list(kinds::kJob).size(), kMany);
}

TEST_F(Sweep, AJobWhoseNameAHeldOneHasWaitsForItsEndAndThenGoesElsewhere) {
  set_policy("{}");
  run_jobs(1);
  forget_everything();
  run_jobs(1);
  EXPECT_THAT(dispatched("j0"), ::testing::HasSubstr("waiting for a job of the same name on w1"));
  EXPECT_TRUE(w2.is_clean());
  w1.complete_job("j0");
  settle();
  EXPECT_THAT(dispatched("j0"),
              ::testing::HasSubstr("on w2: w1: rejected (an older Job named team/j0"));
  EXPECT_EQ(w1.server.list(kinds::kJob).size(), 1U);
}

TEST_F(Sweep, AJobThatLostOnlyItsWorkloadDoesNotRunTwice) {
  run_jobs(1);
  hub.kill();
  hub.change_workload("j0", "metadata: {finalizers: null}");
  hub.server.remove(kinds::kWorkload, hub.workload("j0").meta.key);
  hub.start();
  loop.run_for(5min);
  EXPECT_FALSE(w1.job_is_suspended("j0"));
  EXPECT_TRUE(w2.is_clean());
}

TEST_F(Sweep, AFinishedOneIsHeldIfTheHubWasBuiltAnew) {
  const Json system = new_object(kinds::kNamespace, {.name = "kube-system"});
  hub.server.add(system);
  run_jobs(1);
  w1.complete_job("j0");
  settle();
  hub.server.remove(kinds::kNamespace, key_of(system));
  hub.server.add(system);
  forget_everything();
  EXPECT_EQ(w1.server.list(kinds::kJob).size(), 1U);
}

TEST_F(Sweep, WhatWasDeletedDuringAPartitionGoesAfterARestart) {
  run_jobs(kMany);
  w1.server.silent = true;
  loop.run_for(1min);
  for (const Json& each : hub.server.list(kinds::kJob))
    hub.server.remove(kinds::kJob, key_of(each));
  settle();
  EXPECT_EQ(deletion_records(), kMany);
  loop.run_for(15min);
  EXPECT_TRUE(hub.is_clean());
  hub.start();
  loop.run_for(1min);
  w1.server.silent = false;
  loop.run_for(1min);
  EXPECT_TRUE(w1.is_clean());
  EXPECT_EQ(deletion_records(), 0U);
}

TEST_F(Sweep, ARecordOfAnotherJobOfTheSameNameDeletesNothing) {
  run_jobs(1);
  Workload namesake = hub.workload("j0");
  namesake.meta.uid = "another";
  hub.kill();
  hub.server.add(remote::DeletionRecord::object_for(namesake, "kueue-system"));
  forget_everything();
  EXPECT_FALSE(w1.job_is_suspended("j0"));
}

TEST_F(Sweep, AKindThatIsNoLongerEnabledIsLeftRunning) {
  run_jobs(1);
  hub.config.frameworks = {"pod"};
  hub.start();
  loop.run_for(5min);
  EXPECT_FALSE(w1.job_is_suspended("j0"));
}

TEST_F(Sweep, ARestoredHubWaitsForASlowWorkerBeforeItSendsAJobAgain) {
  run_jobs(1);
  hub.kill();
  hub.change_workload("j0", "status: null");
  hub.change(kinds::kJob, "j0", "spec: {suspend: true}");
  w1.server.silent = true;
  hub.start();
  loop.run_for(8s);
  EXPECT_TRUE(w2.is_clean());
}

TEST_F(Sweep, ARestoredHubWaitsForAnUnreachableWorkerAcrossRestartsAndTakesTheJobBack) {
  run_a_job_and_restore_the_hub();
  w1.server.silent = true;
  for (int start = 0; start < 2; ++start) {
    hub.kill();
    hub.start();
    loop.run_for(1h);
    EXPECT_TRUE(w2.is_clean());
    EXPECT_THAT(hub.message("j0", condition::kQuotaReserved), HasSubstr("kferry abandon w1"));
  }
  submit(federated_job("newer"));
  EXPECT_EQ(hub.workload("newer").status.cluster_name, "w2");

  w1.server.silent = false;
  loop.run_for(2min);
  EXPECT_EQ(hub.workload("j0").status.cluster_name, "w1");
  EXPECT_EQ(copies_made(kinds::kJob), 2U);
}

TEST_F(Sweep, ARestoredHubTakesTheEndOfAJobThatHasFinishedSinceTheBackup) {
  run_jobs(1);
  hub.kill();
  w1.complete_job("j0");
  hub.change_workload("j0", "status: null");
  hub.change(kinds::kJob, "j0", "{spec: {suspend: true}, status: null}");
  hub.start();
  loop.run_for(1min);
  EXPECT_EQ(hub.condition("j0", condition::kFinished), "True/Succeeded");
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
}

TEST_F(Sweep, AJobThatARestartedHubWouldHoldPreemptsNobody) {
  hub.server.change(kinds::kClusterQueue, {.name = "federated"},
                    "spec: {preemption: {withinClusterQueue: LowerPriority}}");
  hub.server.add(with(new_object(kinds::kWorkloadPriorityClass, {.name = "high"}), "value: 10"));
  for (const char* name : {"first", "second"}) submit(federated_job(name, "4"));
  for (const char* name : {"first", "second"}) {
    (hub.workload(name).status.cluster_name == "w1" ? w1 : w2)
        .change(kinds::kJob, name, "status: {active: 1, ready: 1}");
  }
  settle();
  hub.kill();
  hub.server.add(with(federated_job("urgent", "4"),
                      "metadata: {labels: {kueue.x-k8s.io/priority-class: high}}"));
  loop.run_for(5s);
  w1.server.silent = true;
  hub.start();
  loop.run_for(10min);
  for (const char* name : {"first", "second"})
    EXPECT_TRUE(hub.workload(name).status.evictions.empty()) << name;
  w1.server.silent = false;
  loop.run_for(2min);
  EXPECT_EQ(hub.workload("first").status.evictions.size() +
                hub.workload("second").status.evictions.size(),
            1U);
}

TEST_F(Sweep, ARestoredHubFindsACopyInANamespaceThatHasLostItsQueue) {
  w1.server.add(new_object(kinds::kNamespace, {.name = std::string(kTeam)}));
  run_a_job_and_restore_the_hub();
  w1.remove(kinds::kLocalQueue, "federated");
  w1.server.intercept = [](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.path.contains("v1beta2/workloads?")) return refusal(403, "cannot list");
    return {};
  };
  hub.start();
  loop.run_for(2min);
  EXPECT_TRUE(w2.is_clean());
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
}

TEST_F(Sweep, AKindThatMayBeListedButNotWatchedIsAskedForWithBackOff) {
  run_jobs(1);
  hub.kill();
  int refused = 0;
  w1.server.intercept = [&](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (!request.path.contains("/jobs?") || !request.path.contains("watch=true")) return {};
    ++refused;
    return refusal(403, "cannot watch");
  };
  hub.start();
  loop.run_for(2min);
  w1.server.intercept = nullptr;
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 40);
}

TEST_F(Sweep, AWorkerThatWasLostBeforeARestartHoldsUpNoJob) {
  w1.server.silent = true;
  loop.run_for(5min);
  hub.kill();
  hub.server.add(federated_job("j"));
  loop.run_for(5s);
  hub.start();
  loop.run_for(1min);
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

TEST_F(Sweep, AWorkerThatABackupShowsAsLostHoldsUpOlderJobsUntilItIsAbandoned) {
  w1.server.silent = true;
  loop.run_for(5min);
  hub.kill();
  hub.server.add(federated_job("j"));
  loop.run_for(1h);
  hub.led_since = loop.now().wall;
  for (int start = 0; start < 2; ++start) {
    hub.kill();
    hub.start();
    loop.run_for(1h);
    EXPECT_TRUE(w2.is_clean());
    EXPECT_THAT(hub.message("j", condition::kQuotaReserved), HasSubstr("kferry abandon w1"));
  }

  hub.server.edit(kinds::kMultiKueueCluster.plural, {.name = "w1"}, [&](Json& cluster) {
    Conditions conditions = Conditions::decode(cluster.at("status.conditions"));
    ASSERT_TRUE(conditions.is_true(condition::kUnverified));
    conditions.set(condition::kUnverified, false, "Abandoned", "", loop.now().wall, 0);
    cluster.edit_at("status.conditions") = conditions.encode();
  });
  hub.kill();
  hub.start();
  loop.run_for(1min);
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

TEST_F(Sweep, AWorkerThatABackupShowsAsUnverifiedHoldsUpTheJobsThatCameSince) {
  hub.kill();
  w1.server.silent = true;
  hub.start();
  loop.run_for(5min);
  hub.kill();
  hub.server.add(federated_job("j"));
  loop.run_for(1h);
  hub.led_since = loop.now().wall;
  hub.start();
  loop.run_for(1h);
  EXPECT_TRUE(w2.is_clean());
  EXPECT_THAT(hub.message("j", condition::kQuotaReserved), HasSubstr("kferry abandon w1"));
}

TEST_F(Sweep, AHubThatLostItsLastWritesTakesTheJobBack) {
  w1.remove(kinds::kLocalQueue, "federated");
  run_jobs(1);
  hub.kill();
  hub.change_workload("j0", "status: null");
  hub.change(kinds::kJob, "j0", "spec: {suspend: true}");
  w1.server.add(local_queue("federated", "federated"));
  hub.start();
  settle();
  EXPECT_EQ(hub.workload("j0").status.cluster_name, "w2");
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
}

}  // namespace
}  // namespace kferry::testing

// Lost workers, changed credentials and a manager that is killed.
#include "common/api/fence.h"
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using namespace condition;
using ::testing::ElementsAre;
using ::testing::StartsWith;
using Faults = FederationTest;

std::string active(const FakeCluster& hub, const Kind& kind, const std::string& name) {
  const Json object = hub.server.get(kind, {.name = name});
  const Json& active = find_condition(object.at("status.conditions"), kActive);
  return active["reason"].str() + ": " + active["message"].str();
}

TEST_F(Faults, AMissingSecretShowsOnItsClusterWhileTheOtherGoesOn) {
  hub.server.remove(kinds::kSecret, {"kueue-system", "w1"});
  submit(federated_job("j"));
  EXPECT_EQ(active(hub, kinds::kMultiKueueCluster, "w1"),
            "BadKubeConfig: Secret kueue-system/w1 not found");
  EXPECT_EQ(active(hub, kinds::kAdmissionCheck, "multikueue"),
            "SomeActiveClusters: MultiKueueCluster w1 is inactive");
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

TEST_F(Faults, TwoNamesForOneWorkerDoNotSweepEachOthersCopies) {
  set_policy("{dispatcher: AllAtOnce, retainFinished: 0s}");
  hub.server.change(kinds::kMultiKueueCluster, {.name = "w2"},
                    "spec: {clusterSource: {kubeConfig: {location: w1}}}");
  settle();
  submit(federated_job("j"));
  loop.run_for(1min);
  w1.complete_job("j");
  settle();
  EXPECT_EQ(hub.condition("j", kFinished), "True/Succeeded");
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
  EXPECT_TRUE(w1.is_clean());
  EXPECT_THAT(w1.server.writes, ::testing::Contains(StartsWith("DELETE")).Times(2));
}

TEST_F(Faults, AHungWorkerDelaysNoOther) {
  w1.server.silent = true;
  for (int i = 0; i < 40; ++i) hub.server.add(federated_job(fmt::format("j{}", i), "100m"));
  loop.run_for(0s);
  EXPECT_EQ(w2.server.list(kinds::kJob).size(), 40U);
}

TEST_F(Faults, NeitherABlipNorANewTokenEvicts) {
  submit(federated_job("j"));
  // Or the worker would evict it for never becoming ready.
  w1.change(kinds::kJob, "j", "status: {active: 1, ready: 1}");
  loop.run_for(16min);
  w1.server.silent = true;
  loop.run_for(1min);
  w1.server.silent = false;
  set_token("w1", "second");
  loop.run_for(16min);
  EXPECT_THAT(hub.workload("j").status.evictions, ElementsAre());
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
}

TEST_F(Faults, UnderRedispatchALostWorkersJobMovesAndItsPodFails) {
  set_policy("{onWorkerLost: Redispatch}");
  submit(federated_job("j"));
  submit(pod("p", "federated"));
  w1.server.silent = true;
  loop.run_for(15min);
  EXPECT_EQ(dispatched("j"), "Attempt 1 on w1");
  loop.run_for(20s);
  EXPECT_THAT(dispatched("j"), StartsWith("Attempt 2 on w2"));
  EXPECT_EQ(phase("p"), "Failed");
  w1.server.silent = false;
  loop.run_for(1min);
  EXPECT_TRUE(w1.is_clean());
}

TEST_F(Faults, AJobThatFinishedOnALostWorkerIsNotRunAgain) {
  set_policy("{onWorkerLost: Redispatch}");
  w2.server.add(job("theirs", "federated", "4"));
  submit(federated_job("j"));
  w1.server.silent = true;
  loop.run_for(20min);
  ASSERT_THAT(dispatched("j"), StartsWith("Attempt 2:"));
  w1.complete_job("j");
  w1.server.silent = false;
  loop.run_for(1min);
  EXPECT_EQ(hub.condition("j", kFinished), "True/Succeeded");
  EXPECT_EQ(copies_made(kinds::kJob), 2U) << "one is w2's own";
  EXPECT_TRUE(w1.is_idle());
}

TEST_F(Faults, TimeSpentWaitingForTheHubDoesNotCountAgainstWorkers) {
  submit(federated_job("j"));
  hub.server.silent = true;
  hub.start();
  loop.run_for(20min);
  hub.server.silent = false;
  loop.run_for(1min);
  EXPECT_THAT(hub.workload("j").status.evictions, ElementsAre());
}

TEST_F(Faults, ErrorsThatNeverReadTheSameStillBackOff) {
  w1.server.add(with(job("taken", ""), "metadata: {labels: null}"));
  int failures = 0;
  w1.server.intercept = [&](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    const bool reads_job = request.method == "GET" && request.path.ends_with("/jobs/taken");
    const bool creates_pod = request.method == "POST" && request.path.ends_with("/pods");
    if (reads_job || creates_pod) return refusal(500, fmt::format("port {}", ++failures));
    return {};
  };
  submit(federated_job("taken"));
  submit(pod("p", "federated"));
  loop.run_for(1min);
  EXPECT_LT(failures, 30);
  EXPECT_THAT(dispatched("taken"), ::testing::HasSubstr("cannot create the job yet: port"));
}

TEST_F(Faults, AnAdmissionWithoutItsConditionCrashesNothing) {
  set_policy("{fallback: {localQueue: local, after: 1h}}");
  submit(pod("p", "federated", "100"));
  hub.change_workload("p", "status: {conditions: null, admission: {clusterQueue: federated}}");
  settle();
  EXPECT_FALSE(hub.workload("p").status.evictions.empty());
}

TEST_F(Faults, UnderWaitNothingRunsTwiceEvenAfterAnEviction) {
  set_policy("{onWorkerLost: Wait, workerLostTimeout: 1m}");
  submit(federated_job("j"));
  w1.server.silent = true;
  for (const char* active : {"spec: {active: false}", "spec: {active: true}"}) {
    hub.change_workload("j", active);
    loop.run_for(5min);
  }
  EXPECT_EQ(hub.condition("j", kDispatched), "False/WorkerLost");
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
  w1.server.silent = false;
  loop.run_for(1min);
  EXPECT_THAT(dispatched("j"), StartsWith("Attempt 2 on"));
  EXPECT_EQ(w1.server.list(kinds::kJob).size() + w2.server.list(kinds::kJob).size(), 1U);
}

TEST_F(Faults, UnderWaitAKubeconfigForAnotherServerIsALostWorker) {
  set_policy("{onWorkerLost: Wait, workerLostTimeout: 1m}");
  submit(federated_job("j"));
  w1.change(kinds::kJob, "j", "status: {active: 1, ready: 1}");
  const auto lead_to = [&](std::string_view secret) {
    hub.server.change(
        kinds::kMultiKueueCluster, {.name = "w1"},
        fmt::format("spec: {{clusterSource: {{kubeConfig: {{location: {}}}}}}}", secret));
    loop.run_for(5min);
  };
  lead_to("w2");
  EXPECT_THAT(dispatched("j"), ::testing::HasSubstr("w1 has led to another server"));
  lead_to("w1");
  EXPECT_EQ(dispatched("j"), "Attempt 1 on w1");
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
}

TEST_F(Faults, LosingTheAdmissionCheckDoesNotTurnWaitIntoRedispatch) {
  set_policy("{onWorkerLost: Wait, workerLostTimeout: 1m}");
  submit(federated_job("j"));
  w1.server.silent = true;
  hub.server.remove(kinds::kAdmissionCheck, {.name = "multikueue"});
  loop.run_for(20min);
  EXPECT_THAT(dispatched("j"), StartsWith("Attempt 1 on w1: w1 has been unreachable"));
  EXPECT_THAT(hub.workload("j").status.evictions, ElementsAre());
}

TEST_F(Faults, AnEvictionSaysWhyItsCopyDoesNotGo) {
  submit(federated_job("j"));
  w1.server.intercept = [](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.method == "DELETE") return refusal(403, "protected");
    return {};
  };
  hub.change_workload("j", "spec: {active: false}");
  settle();
  EXPECT_EQ(dispatched("j"), "Attempt 1 on w1: cannot stop its copy there yet: protected");
}

TEST_F(Faults, ALateSuccessCountsAfterItsWorkerHasLeftTheConfig) {
  w2.server.add(job("theirs", "federated", "4"));
  submit(federated_job("j"));
  w1.server.silent = true;
  loop.run_for(20min);
  hub.server.change(kinds::kMultiKueueConfig, {.name = "workers"}, "spec: {clusters: [w2]}");
  w1.complete_job("j");
  w1.server.silent = false;
  loop.run_for(1min);
  EXPECT_EQ(hub.condition("j", kFinished), "True/Succeeded");
}

TEST_F(Faults, FencingIsAskedForAgainOnceTheLeaseCanBeWritten) {
  set_policy("{onWorkerLost: Fence, workerLostTimeout: 1m}");
  const auto is_fenced = [&](const std::string& name) {
    submit(federated_job(name));
    return w1.workload(name).meta.annotations.contains(annotation::kFenceAfter);
  };
  refuse(w1, "leases", 403, "forbidden");
  ASSERT_TRUE(is_fenced("first"));
  // As its agent would.
  const Workload copy = w1.workload("first");
  workload::Draft accepted(copy, kEpoch);
  accepted.status.conditions.set_data(kFenceState, Fence::asked_of(copy, "kueue-system")->encode(),
                                      kEpoch);
  w1.change_workload("first", Json::object({{"status", accepted.status.encode()}}).dump());
  loop.run_for(30s);
  w1.complete_job("first");
  EXPECT_FALSE(is_fenced("second"));
  w1.server.intercept = nullptr;
  loop.run_for(1min);
  EXPECT_TRUE(is_fenced("third"));
}

TEST_F(Faults, ACopyThatFinishedDuringAnEvictionIsNotRunAgain) {
  submit(federated_job("j"));
  hub.kill();
  hub.change_workload("j", "spec: {active: false}");
  w1.complete_job("j");
  hub.start();
  settle();
  EXPECT_EQ(hub.condition("j", kFinished), "True/Succeeded");
}

TEST_F(Faults, AnOfferThatLandsAfterThePodHasRunAndGoneDoesNotRunItAgain) {
  std::optional<kube::Request> late;
  w1.server.after_write = [&](const kube::Request& request) {
    if (request.method == "POST" && request.path.ends_with("/workloads")) late = request;
  };
  submit(pod("p", "federated"));
  run_pod(w1, "p");
  hub.kill();
  w1.kill();
  w1.change(kinds::kPod, "p", "metadata: {finalizers: null}");
  w1.remove(kinds::kPod, "p");
  w1.server.add(Json::parse_own(late.value().body));
  w1.start();
  settle();
  hub.start();
  loop.run_for(1min);
  EXPECT_EQ(copies_made(kinds::kPod), 1U);
  EXPECT_EQ(phase("p"), "Failed");
}

TEST_F(Faults, TheDeletionOfAnOfferThatLandsLateSparesTheJobThatCameOfIt) {
  w1.kill();
  w2.kill();
  submit(federated_job("j"));
  std::optional<kube::Request> late;
  w1.server.intercept = [&](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.method != "DELETE") return {};
    late = request;
    return std::unexpected(Error{Failure::OutcomeUnknown, "connection reset"});
  };
  const auto cordon = [this](std::string_view value) {
    hub.server.change(
        kinds::kMultiKueueCluster, {.name = "w1"},
        fmt::format("metadata: {{annotations: {{{}: '{}'}}}}", annotation::kCordon, value));
    settle();
  };
  cordon("true");
  ASSERT_TRUE(late);
  cordon("false");
  w1.start();
  settle();
  ASSERT_EQ(hub.workload("j").status.dispatch.cluster, "w1");
  w1.server.intercept = nullptr;
  EXPECT_EQ(w1.server.handle(late.value_or(kube::Request{}))->status, 409);
}

TEST_F(Faults, APodThatEndsOnTheHubWhileItsCreateIsUnansweredLeavesNoCopy) {
  w1.server.after_write = [this](const kube::Request& request) {
    if (request.method == "POST" && request.path.ends_with("/pods")) w1.server.silent = true;
  };
  submit(pod("p", "federated"));
  ASSERT_FALSE(w1.get(kinds::kPod, "p").is_null());
  hub.change(kinds::kPod, "p", "status: {phase: Failed}");
  settle();
  hub.remove(kinds::kPod, "p");
  loop.run_for(1min);
  w1.server.after_write = nullptr;
  w1.server.silent = false;
  loop.run_for(5min);
  EXPECT_TRUE(w1.is_clean());
}

TEST_F(Faults, ARefusalThatIsStoredAfterTheNextLeaderCreatedTheJobDoesNotLoseIt) {
  std::optional<kube::Request> late;
  w1.server.intercept = [&](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.method != "POST" || !request.path.ends_with("/jobs")) return {};
    hub.server.intercept =
        [&](const kube::Request& write) -> std::optional<Result<kube::Response>> {
      if (!write.path.contains("/workloads/") || write.method != "PATCH") return {};
      if (!late) late = write;
      return refusal(503, "not now");
    };
    return refusal(403, "a policy forbids it");
  };
  submit(federated_job("j"));
  hub.kill();
  w1.server.intercept = hub.server.intercept = nullptr;
  hub.start();
  settle();
  ASSERT_TRUE(late);
  ASSERT_EQ(hub.server.handle(*late)->status, 200);
  loop.run_for(1min);
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w1");
  EXPECT_FALSE(w1.get(kinds::kJob, "j").at("spec.suspend").flag(true));
  EXPECT_TRUE(w2.is_clean());
}

TEST_F(Faults, ACopyIsSweptWhenItsWorkerReturns) {
  submit(federated_job("j"));
  w1.server.silent = true;
  hub.remove(kinds::kJob, "j");
  hub.start();
  loop.run_for(14min);
  EXPECT_FALSE(hub.is_clean());
  loop.run_for(2min);
  EXPECT_TRUE(hub.is_clean());
  w1.server.silent = false;
  loop.run_for(1min);
  EXPECT_TRUE(w1.is_clean());
}

TEST(KilledManager, AJobRunsExactlyOnce) {
  kill_after_every_write([](Clusters& all, const auto& carry_on) {
    all.hub.server.add(Clusters::federated_job("j"));
    carry_on();
    FakeCluster& chosen = all.hub.workload("j").status.cluster_name == "w1" ? all.w1 : all.w2;
    ASSERT_FALSE(chosen.job_is_suspended("j"));
    chosen.complete_job("j");
    carry_on();
    EXPECT_EQ(all.hub.condition("j", kFinished), "True/Succeeded");
    EXPECT_EQ(all.copies_made(kinds::kJob), 1U);
    EXPECT_TRUE(all.w1.is_idle() && all.w2.is_idle());
    all.hub.remove(kinds::kJob, "j");
    carry_on();
    EXPECT_TRUE(all.w1.is_clean() && all.w2.is_clean());
  });
}

TEST(KilledManager, ARefusedPodStillFallsBack) {
  kill_after_every_write([](Clusters& all, const auto& carry_on) {
    all.set_policy("{fallback: {localQueue: local}}");
    Clusters::refuse(all.w1, "pods", 403, "exceeded quota");
    all.w2.remove(kinds::kLocalQueue, "federated");
    all.hub.server.add(pod("p", "federated"));
    carry_on();
    EXPECT_EQ(all.hub.condition("p", kDispatched), "True/OnHub");
    EXPECT_FALSE(all.hub.pod_is_gated("p"));
    EXPECT_TRUE(all.w1.is_clean() && all.w2.is_clean());
  });
}

}  // namespace
}  // namespace kferry::testing

// A job's way to a worker and back.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using namespace condition;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Dispatch = FederationTest;

TEST_F(Dispatch, AJobRunsOnOneWorkerAndCompletesOnTheHub) {
  submit(federated_job("j"));
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w1");
  EXPECT_EQ(dispatched("j"), "Attempt 1 on w1");
  EXPECT_FALSE(w1.job_is_suspended("j"));
  EXPECT_FALSE(hub.job_is_suspended("j"));
  EXPECT_TRUE(w2.is_clean());
  const Meta copy = decode_meta(w1.get(kinds::kJob, "j"));
  EXPECT_EQ(copy.label(annotation::kPrebuiltWorkload), hub.workload("j").meta.key.name);
  EXPECT_EQ(copy.annotation(annotation::kPrebuiltWorkload), hub.workload("j").meta.key.name);

  w1.complete_job("j");
  settle();
  EXPECT_TRUE(condition_is_true(hub.get(kinds::kJob, "j").at("status.conditions"), "Complete"));
  EXPECT_EQ(hub.condition("j", kFinished), "True/Succeeded");
  EXPECT_TRUE(w1.is_idle());
}

TEST_F(Dispatch, AJobsLifeKeepsToItsWriteBudgetAndThenWritesCease) {
  const auto take_writes = [&] {
    std::vector<std::string> all;
    for (FakeCluster* site : {&hub, &w1, &w2}) {
      std::ranges::move(std::exchange(site->server.writes, {}), std::back_inserter(all));
    }
    return all;
  };
  take_writes();
  submit(federated_job("j"));
  w1.complete_job("j");
  loop.run_for(manager::UsageController::kInterval + 2s);
  std::vector<std::string> writes = take_writes();
  // Queue status is shared by all the jobs of a second.
  std::erase_if(writes, [](const std::string& write) { return write.contains("queues/"); });
  EXPECT_THAT(writes, ::testing::SizeIs(::testing::Le(20U)));
  loop.run_for(20min);
  EXPECT_THAT(take_writes(), ElementsAre());
}

TEST_F(Dispatch, WaitsWithEachWorkersWordsAndGoesWhereRoomAppears) {
  w1.remove(kinds::kLocalQueue, "federated");
  w2.server.add(job("theirs", "federated", "4"));
  submit(federated_job("j"));
  EXPECT_EQ(
      dispatched("j"),
      "Attempt 1: w1: rejected (LocalQueue federated doesn't exist); w2: full (couldn't assign "
      "flavors to pod set main: insufficient unused quota for cpu in flavor default, 1 more "
      "needed)");
  w2.complete_job("theirs");
  settle();
  EXPECT_THAT(dispatched("j"), StartsWith("Attempt 1 on w2"));
}

TEST_F(Dispatch, AStrangersJobOfTheSameNameIsUntouched) {
  const Json stranger = w1.server.add(with(job("j", ""), "metadata: {labels: null}"));
  submit(federated_job("j"));
  EXPECT_EQ(dispatched("j"),
            "Attempt 2 on w2: w1: rejected (a Job named team/j exists there, and is not ours)");
  EXPECT_THAT(hub.workload("j").status.evictions, ElementsAre());
  w2.complete_job("j");
  settle();
  EXPECT_EQ(w1.get(kinds::kJob, "j"), stranger);
  EXPECT_TRUE(w1.server.list(kinds::kWorkload).empty());
}

TEST_F(Dispatch, WithoutAPolicyARefusalIsTriedAgainNowAndThen) {
  refuse(w1, "workloads", 404, "no such namespace");
  refuse(w2, "jobs", 403, "exceeded quota");
  submit(federated_job("j"));
  EXPECT_EQ(dispatched("j"),
            "Attempt 2: no worker can run it, and there is no policy with a fallback; w1: rejected "
            "(no such namespace); w2: rejected (exceeded quota)");
  EXPECT_FALSE(hub.workload("j").status.reserved());
  loop.run_for(2h);
  hub.server.writes.clear();
  loop.run_for(1h);
  EXPECT_LT(hub.server.writes.size(), 12U);
  w1.server.intercept = nullptr;
  for (int minutes = 0; minutes <= 60 && !hub.workload("j").status.admitted(); ++minutes)
    loop.run_for(1min);
  EXPECT_FALSE(w1.job_is_suspended("j"));
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w1");
}

TEST_F(Dispatch, AServerErrorIsShownButIsNoRejection) {
  refuse(w1, "jobs", 500, "the webhook is down");
  submit(federated_job("j"));
  EXPECT_EQ(dispatched("j"), "Attempt 1 on w1: cannot create the job yet: the webhook is down");
  w1.server.intercept = nullptr;
  loop.run_for(30s);
  EXPECT_EQ(dispatched("j"), "Attempt 1 on w1");
}

TEST_F(Dispatch, AJobThatAWorkerRewritesIsNeverReadAsFinished) {
  w1.server.after_write = [&](const kube::Request& request) {
    if (request.method == "POST" && request.path.ends_with("/jobs")) {
      w1.change(kinds::kJob, "j", "spec: {parallelism: 2}");
    }
  };
  submit(federated_job("j"));
  EXPECT_THAT(dispatched("j"), StartsWith("Attempt 2 on w2: w1: rejected (OutOfSync"));
  EXPECT_EQ(hub.condition("j", kFinished), "absent");
}

TEST_F(Dispatch, NothingReachesAWorkerWhileAnotherCheckIsPending) {
  hub.add_check("second");
  hub.server.change(
      kinds::kClusterQueue, {.name = "federated"},
      "spec: {admissionChecksStrategy: {admissionChecks: [{name: multikueue}, {name: second}]}}");
  submit(federated_job("j"));
  EXPECT_EQ(copies_made(kinds::kWorkload), 0U);
  hub.set_check("j", "second", "state: Ready");
  settle();
  EXPECT_EQ(hub.condition("j", kDispatched), "True/OnWorker");
}

TEST_F(Dispatch, AJobThatCannotBeHandedOverSaysSo) {
  submit(job("j", "federated"));
  EXPECT_THAT(hub.message("j", kEvicted), HasSubstr("not managed by kueue.x-k8s.io/multikueue"));
  EXPECT_TRUE(hub.job_is_suspended("j"));
  EXPECT_EQ(copies_made(kinds::kWorkload), 0U);
}

TEST_F(Dispatch, DeletingAJobOrPodLeavesNothingAnywhere) {
  submit(federated_job("j"));
  submit(pod("p", "federated"));
  run_pod(w1, "p");
  hub.remove(kinds::kJob, "j");
  hub.remove(kinds::kPod, "p");
  settle();
  for (const FakeCluster* site : {&hub, &w1, &w2}) EXPECT_TRUE(site->is_clean());
}

TEST_F(Dispatch, AnEvictedJobKeepsItsQuotaUntilItsCopyIsGone) {
  submit(federated_job("j"));
  w1.change(kinds::kJob, "j", "{metadata: {finalizers: [slow]}, status: {active: 1, failed: 2}}");
  hub.change_workload("j", "spec: {active: false}");
  settle();
  EXPECT_EQ(hub.condition("j", kQuotaReserved), "True/QuotaReserved");
  EXPECT_EQ(dispatched("j"), "Attempt 1 on w1: waiting for its copy there to stop");
  w1.change(kinds::kJob, "j", "status: {active: 0}");
  settle();
  EXPECT_EQ(hub.condition("j", kQuotaReserved), "True/QuotaReserved");
  w1.change(kinds::kJob, "j", "metadata: {finalizers: null}");
  settle();
  EXPECT_EQ(hub.condition("j", kQuotaReserved), "False/Deactivated");
  EXPECT_TRUE(hub.job_is_suspended("j"));
  EXPECT_EQ(hub.get(kinds::kJob, "j").at("status.active").integer(), 0);
  hub.change_workload("j", "spec: {active: true}");
  settle();
  EXPECT_EQ(dispatched("j"), "Attempt 2 on w1");
}

TEST_F(Dispatch, AJobEvictedOnItsWorkerIsOfferedAgain) {
  submit(federated_job("j"));
  w1.server.change(kinds::kClusterQueue, {.name = "federated"}, "spec: {stopPolicy: HoldAndDrain}");
  settle();
  EXPECT_THAT(dispatched("j"), StartsWith("Attempt 2 on w2"));
  EXPECT_TRUE(w1.is_clean());
}

TEST_F(Dispatch, APodThatHasRunNeverRunsAgain) {
  submit(pod("p", "federated"));
  run_pod(w1, "p");
  w1.remove(kinds::kPod, "p");
  loop.run_for(1min);
  EXPECT_EQ(phase("p"), "Failed");
  EXPECT_TRUE(hub.pod_is_gated("p"));
  EXPECT_EQ(hub.condition("p", kFinished), "True/Failed");
  EXPECT_EQ(copies_made(kinds::kPod), 1U);
}

TEST_F(Dispatch, APodThatWasDeletedUnboundGetsAnotherAttempt) {
  submit(pod("p", "federated"));
  w1.remove(kinds::kPod, "p");
  settle();
  EXPECT_EQ(dispatched("p"), "Attempt 2 on w1");
  EXPECT_EQ(phase("p"), "Pending");
}

TEST_F(Dispatch, ARunningPodStaysGatedWhenItsCheckIsDeleted) {
  submit(pod("p", "federated"));
  run_pod(w1, "p");
  hub.server.remove(kinds::kAdmissionCheck, {.name = "multikueue"});
  hub.server.change(kinds::kClusterQueue, {.name = "federated"},
                    "spec: {admissionChecksStrategy: null}");
  settle();
  EXPECT_TRUE(hub.pod_is_gated("p"));
  w1.change(kinds::kPod, "p", "status: {phase: Succeeded}");
  settle();
  EXPECT_EQ(phase("p"), "Succeeded");
}

TEST_F(Dispatch, AJobThatKueueDispatchedIsFollowedAndNotRestarted) {
  submit(federated_job("j"));
  hub.kill();
  WorkloadStatus status = hub.workload("j").status;
  status.conditions.remove(kDispatched);
  hub.change_workload("j", Json::object({{"status", status.encode()}}).dump());
  const std::string_view unmarked =
      "metadata: {annotations: {kferry.io/hub-uid: null, kferry.io/attempt: null}}";
  w1.change(kinds::kJob, "j", unmarked);
  w1.change_workload("j", unmarked);
  hub.start();
  settle();
  w1.complete_job("j");
  settle();
  EXPECT_EQ(hub.condition("j", kFinished), "True/Succeeded");
  EXPECT_EQ(copies_made(kinds::kJob), 1U);
}

}  // namespace
}  // namespace kferry::testing

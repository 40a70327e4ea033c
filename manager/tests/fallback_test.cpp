// Jobs that no worker will take.

#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using namespace condition;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Fallback = FederationTest;

constexpr std::string_view kToLocal = "{fallback: {localQueue: local}, workerLostTimeout: 2m}";

TEST_F(Fallback, APodThatEveryWorkerRejectsRunsOnTheHub) {
  set_policy(kToLocal);
  submit(pod("p", "federated", "5"));
  const Workload workload = hub.workload("p");
  EXPECT_EQ(workload.status.admission->cluster_queue, "local");
  EXPECT_EQ(workload.meta.annotation(annotation::kFallbackFrom), "federated");
  EXPECT_THAT(workload.status.evictions, ElementsAre(EvictionCount{"RejectedByWorkers", "", 1}));
  EXPECT_EQ(hub.condition("p", kDispatched), "True/OnHub");
  EXPECT_THAT(dispatched("p"), HasSubstr("w2: rejected (couldn't assign flavors"));
  EXPECT_FALSE(hub.pod_is_gated("p"));
  EXPECT_TRUE(w1.is_clean() && w2.is_clean());
  loop.run_for(20min);
  EXPECT_EQ(hub.condition("p", kAdmitted), "True/Admitted");
}

TEST_F(Fallback, AJobThatHasReturnedAndIsOnHoldIsFreedWhenTheWorkerIsRemoved) {
  set_policy(kToLocal);
  submit(federated_job("j", "5"));
  ASSERT_EQ(hub.condition("j", kDispatched), "True/OnHub");
  hub.change_workload("j", "spec: {active: false}");
  settle();
  hub.kill();
  hub.change_workload("j", "spec: {active: true}");
  loop.run_for(5s);
  w1.server.silent = true;
  hub.start();
  loop.run_for(10min);
  ASSERT_EQ(hub.condition("j", condition::kQuotaReserved), "False/OnHold");
  hub.server.remove(kinds::kMultiKueueCluster, {.name = "w1"});
  loop.run_for(5s);
  EXPECT_NE(hub.condition("j", condition::kQuotaReserved), "False/OnHold");
}

TEST_F(Fallback, RefusalsOfThePodItselfCountToo) {
  set_policy(kToLocal);
  refuse(w1, "pods", 403, "exceeded quota");
  refuse(w2, "pods", 422, "not like that");
  submit(pod("p", "federated"));
  EXPECT_FALSE(hub.pod_is_gated("p"));
  EXPECT_THAT(dispatched("p"),
              HasSubstr("w1: rejected (exceeded quota); w2: rejected (not like that)"));
}

TEST_F(Fallback, FullIsNotRejectedUnlessThePolicySetsATime) {
  set_policy("{fallback: {localQueue: local, after: 1m}}");
  w1.remove(kinds::kLocalQueue, "federated");
  w2.server.add(job("theirs", "federated", "4"));
  submit(pod("p", "federated"));
  loop.run_for(57s);
  EXPECT_TRUE(hub.pod_is_gated("p"));
  loop.run_for(3s);
  EXPECT_FALSE(hub.pod_is_gated("p"));
}

TEST_F(Fallback, AnUnreachableWorkerCountsOnlyAfterTheTimeout) {
  set_policy(kToLocal);
  w2.server.silent = true;
  submit(pod("p", "federated", "5"));
  loop.run_for(2min);
  EXPECT_THAT(dispatched("p"), HasSubstr("w2: unreachable"));
  EXPECT_TRUE(hub.pod_is_gated("p"));
  loop.run_for(20s);
  EXPECT_FALSE(hub.pod_is_gated("p"));
}

TEST_F(Fallback, WhatNobodyCanTakeHoldsNoQuotaAndIsOfferedAgain) {
  set_policy(kToLocal);
  submit(pod("too-big", "federated", "7"));
  submit(federated_job("j", "7"));
  loop.run_for(1min);
  EXPECT_THAT(dispatched("j"), HasSubstr("; this hub: rejected (couldn't assign flavors"));
  for (const char* name : {"too-big", "j"}) {
    EXPECT_EQ(hub.condition(name, kDispatched), "False/Rejected");
    EXPECT_FALSE(hub.workload(name).status.admission);
    EXPECT_LE(hub.workload(name).status.requeue_count, 5);
  }
  hub.remove(kinds::kJob, "j");
  loop.run_for(20min);
  ASSERT_GT(*hub.workload("too-big").status.requeue_at, loop.now().wall + 10s);
  w1.server.change(kinds::kClusterQueue, {.name = "federated"},
                   cluster_queue("federated", "7").dump());
  settle();
  EXPECT_EQ(hub.workload("too-big").status.cluster_name, "w1");
  EXPECT_EQ(hub.workload("too-big").spec.queue_name, "federated");
}

TEST_F(Fallback, NodesAreCheckedOnlyWhereThePolicyAsks) {
  w1.server.change(kinds::kNode, {.name = "n"}, "spec: {unschedulable: true}");
  submit(federated_job("no-policy"));
  EXPECT_EQ(hub.workload("no-policy").status.cluster_name, "w1");
  set_policy("{requireNodeFit: true}");
  w2.server.change(kinds::kNode, {.name = "n"}, "status: {allocatable: {cpu: 500m}}");
  submit(federated_job("j"));
  EXPECT_THAT(dispatched("j"),
              HasSubstr("0/1 nodes are available: 1 cordoned. If nodes are added on demand, set "
                        "kferry.nodeFit.autoscaled); w2: rejected ("));
  EXPECT_THAT(dispatched("j"), HasSubstr("0/1 nodes are available: 1 insufficient cpu."));
  hub.server.change(kinds::kDispatchPolicy, {.name = "workers"}, "spec: {requireNodeFit: false}");
  settle();
  EXPECT_EQ(hub.condition("j", kDispatched), "True/OnWorker");
}

TEST_F(Fallback, APodIsNotUngatedWhereNoNodeCouldHoldIt) {
  set_policy(kToLocal);
  hub.server.change(kinds::kNode, {.name = "n"}, "spec: {taints: [{key: k, effect: NoSchedule}]}");
  submit(pod("p", "federated", "5"));
  EXPECT_THAT(
      dispatched("p"),
      HasSubstr("this hub: rejected (couldn't assign flavors to pod set main: no node fits"));
  loop.run_for(10min);
  EXPECT_TRUE(hub.pod_is_gated("p"));
}

TEST_F(Fallback, ItOutlastsItsBackOffWhileItsVictimsStop) {
  set_policy(kToLocal);
  hub.server.change(kinds::kClusterQueue, {.name = "local"},
                    "spec: {preemption: {withinClusterQueue: LowerPriority}}");
  hub.server.add(with(new_object(kinds::kWorkloadPriorityClass, {.name = "low"}), "value: -1"));
  submit(with(job("victim", "local", "6"),
              "metadata: {labels: {kueue.x-k8s.io/priority-class: low}}"));
  hub.change(kinds::kJob, "victim", "status: {active: 1, ready: 1}");
  submit(pod("p", "federated", "5"));
  loop.run_for(2min);
  EXPECT_EQ(hub.condition("p", kQuotaReserved), "False/WaitingForPreemptedWorkloads");
  hub.change(kinds::kJob, "victim", "status: {active: 0, ready: 0}");
  settle();
  EXPECT_FALSE(hub.pod_is_gated("p"));
  EXPECT_EQ(hub.workload("p").status.requeue_count, 1);
}

TEST_F(Fallback, WhatAJobNamesMustExistWhereItRuns) {
  set_policy(kToLocal);
  submit(with(federated_job("j"), "spec: {template: {spec: {serviceAccountName: robot}}}"));
  for (const std::string cluster : {"w1", "w2", "this hub"}) {
    EXPECT_THAT(
        dispatched("j"),
        HasSubstr(cluster + ": rejected (pod set main: ServiceAccount robot doesn't exist)"));
  }
  w2.server.add(new_object(kinds::kServiceAccount, {"team", "robot"}));
  loop.run_for(10s);
  EXPECT_FALSE(w2.job_is_suspended("j"));
}

TEST_F(Fallback, ARejectedJobFallsBackAsSoonAsItsQueueIsCreated) {
  hub.remove(kinds::kLocalQueue, "local");
  set_policy(kToLocal);
  submit(federated_job("large", "5"));
  loop.run_for(10min);
  ASSERT_THAT(dispatched("large"), HasSubstr("LocalQueue local or its ClusterQueue is missing"));
  submit(local_queue("local", "local"));
  EXPECT_EQ(hub.workload("large").status.dispatch.phase, DispatchPhase::OnHub);
}

TEST_F(Fallback, AJobThatHasWaitedItsTimeFallsBackAsSoonAsItsQueueIsCreated) {
  hub.remove(kinds::kLocalQueue, "local");
  set_policy("{fallback: {localQueue: local, after: 1m}}");
  for (FakeCluster* each : {&w1, &w2}) each->server.add(job("theirs", "federated", "4"));
  submit(pod("p", "federated"));
  loop.run_for(10min);
  ASSERT_TRUE(hub.pod_is_gated("p"));
  submit(local_queue("local", "local"));
  EXPECT_FALSE(hub.pod_is_gated("p"));
}

TEST_F(Fallback, AFederatedFallbackQueueIsNoFallback) {
  set_policy("{fallback: {localQueue: federated}}");
  submit(pod("p", "federated", "5"));
  EXPECT_THAT(dispatched("p"), HasSubstr("is federated itself"));
}

TEST_F(FederationTest, AnOldRefusalDoesNotReturnWithAReactivation) {
  set_policy("{fallback: {localQueue: local}}");
  for (FakeCluster* worker : {&w1, &w2}) refuse(*worker, "workloads", 404, "no such namespace");
  submit(federated_job("j"));
  ASSERT_EQ(hub.condition("j", condition::kDispatched), "True/OnHub");
  w2.server.intercept = nullptr;
  for (const char* active : {"spec: {active: false}", "spec: {active: true}"}) {
    hub.change_workload("j", active);
    settle();
  }
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

}  // namespace
}  // namespace kferry::testing

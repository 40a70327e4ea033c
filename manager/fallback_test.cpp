// Jobs that no worker will take.
#include "manager/fallback/fallback.h"

#include "manager/federation_fixture.h"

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
  submit(federated_job("j", "5"));
  loop.run_for(1min);
  EXPECT_THAT(dispatched("j"), HasSubstr("only a Pod can fall back"));
  for (const char* name : {"too-big", "j"}) {
    EXPECT_EQ(hub.condition(name, kDispatched), "False/Rejected");
    EXPECT_FALSE(hub.workload(name).status.admission);
    EXPECT_LE(hub.workload(name).status.requeue_count, 5);
  }
  w1.server.change(kinds::kClusterQueue, {.name = "federated"},
                   cluster_queue("federated", "7").dump());
  hub.remove(kinds::kJob, "j");
  loop.run_for(fallback::kLongestBackoff);
  EXPECT_EQ(hub.workload("too-big").status.cluster_name, "w1");
  EXPECT_EQ(hub.workload("too-big").spec.queue_name, "federated");
}

TEST_F(Fallback, AFederatedFallbackQueueIsNoFallback) {
  set_policy("{fallback: {localQueue: federated}}");
  submit(pod("p", "federated", "5"));
  EXPECT_THAT(dispatched("p"), HasSubstr("is federated itself"));
}

}  // namespace
}  // namespace kferry::testing

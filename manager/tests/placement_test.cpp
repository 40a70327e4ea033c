// Which worker gets a job: the dispatchers, restrictions, cordons and drains.
#include "manager/tests/fleet_fixture.h"

namespace kferry::testing {
namespace {

using namespace condition;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Placement : public FederationTest {
 protected:
  std::string cluster_of(const std::string& name) const {
    return hub.workload(name).status.cluster_name;
  }
  std::vector<std::string> nominated(const std::string& name) const {
    return hub.workload(name).status.nominated_clusters;
  }

  // With a Job of its own that a federated one may preempt, and that is slow to stop.
  void fill(FakeCluster& worker) {
    worker.server.change(kinds::kClusterQueue, {.name = "federated"},
                         "spec: {preemption: {withinClusterQueue: LowerPriority}}");
    worker.server.add(
        with(new_object(kinds::kWorkloadPriorityClass, {.name = "low"}), "value: -1"));
    worker.server.add(with(job("own", "federated", "4"),
                           "metadata: {labels: {kueue.x-k8s.io/priority-class: low}}"));
    settle();
    worker.change(kinds::kJob, "own", "status: {active: 1, ready: 1}");
  }

  void annotate(const std::string& cluster, std::string_view annotations) {
    hub.server.change(kinds::kMultiKueueCluster, {.name = cluster},
                      fmt::format("metadata: {{annotations: {}}}", annotations));
    settle();
  }

  void restart_hub() {
    hub.start();
    settle();
  }
};

TEST_F(Placement, BestFitSendsOneCopyAndCountsWhatIsInFlight) {
  set_policy("{}");
  for (int i = 0; i < 8; ++i) hub.server.add(federated_job(fmt::format("j{}", i)));
  loop.run_for(0s);
  EXPECT_EQ(w1.server.list(kinds::kJob).size(), 4U);
  EXPECT_EQ(w2.server.list(kinds::kJob).size(), 4U);
  EXPECT_EQ(copies_made(kinds::kWorkload), 8U);
  // Before the worker's status shows that there is room again.
  w2.complete_job("j7");
  hub.server.add(federated_job("next"));
  loop.run_for(0s);
  EXPECT_EQ(cluster_of("next"), "w2");
  EXPECT_EQ(copies_made(kinds::kWorkload), 9U);
}

TEST_F(Placement, BestFitPrefersAWorkerThatNeedEvictNobody) {
  set_policy("{}");
  fill(w1);
  submit(federated_job("j"));
  EXPECT_EQ(cluster_of("j"), "w2");
  EXPECT_FALSE(w1.job_is_suspended("own"));
}

TEST(Holds, FollowAnEditOfThePolicyAtOnce) {
  FakeFleet fleet(1);
  fleet.submit("small");
  fleet.submit("large", "4");
  fleet.loop.run_for(5s);
  fleet.hub.server.change(kinds::kDispatchPolicy, {.name = "workers"}, "spec: {reserveAfter: 1s}");
  fleet.loop.run_for(1s);
  EXPECT_TRUE(fleet.hub.workload("large").status.conditions.is_true(kHold));
}

TEST_F(Placement, BestFitLetsOnlyOneWorkerPreempt) {
  set_policy("{}");
  fill(w1);
  fill(w2);
  submit(federated_job("j"));
  restart_hub();
  loop.run_for(10min);
  EXPECT_THAT(dispatched("j"), HasSubstr("Attempt 1: preempting on w1; "));
  EXPECT_TRUE(w1.job_is_suspended("own"));
  EXPECT_FALSE(w2.job_is_suspended("own"));
  w1.server.silent = true;
  loop.run_for(1min);
  w2.change(kinds::kJob, "own", "status: {active: 0, ready: 0}");
  settle();
  EXPECT_EQ(cluster_of("j"), "w2");
}

TEST_F(Placement, NeitherABlipNorAPendingCheckLetsASecondWorkerPreempt) {
  set_policy("{}");
  fill(w1);
  fill(w2);
  w1.add_check("slow");
  w1.server.change(kinds::kClusterQueue, {.name = "federated"},
                   "spec: {admissionChecksStrategy: {admissionChecks: [{name: slow}]}}");
  submit(federated_job("j"));
  loop.run_for(1min);
  w1.server.silent = true;
  loop.run_for(25s);
  w1.server.silent = false;
  w1.change(kinds::kJob, "own", "status: {active: 0, ready: 0}");
  loop.run_for(1min);
  EXPECT_THAT(dispatched("j"), HasSubstr("preempting on w1; w1: full (quota is reserved"));
  EXPECT_FALSE(w2.job_is_suspended("own"));
}

TEST_F(Placement, ALendingLimitReturnsWithTheQuota) {
  const auto lending = [&] {
    return ClusterQueue::decode(hub.server.get(kinds::kClusterQueue, {.name = "federated"}))
        .spec.groups[0]
        .flavors[0]
        .resources.at("cpu")
        .lending_limit;
  };
  hub.server.change(kinds::kClusterQueue, {.name = "federated"}, R"(spec:
    cohortName: all
    resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: default, resources: [{name: cpu, nominalQuota: 8, lendingLimit: 6}]}])");
  hub.server.change(kinds::kMultiKueueConfig, {.name = "workers"},
                    "spec: {quotaManagement: Automated}");
  w1.server.silent = true;
  loop.run_for(1min);
  EXPECT_EQ(lending(), Quantity::units(4));
  w1.server.silent = false;
  loop.run_for(1min);
  EXPECT_EQ(lending(), Quantity::units(6));
}

TEST_F(Placement, BestFitWaitsInFewLinesAndStillFindsRoom) {
  std::list<FakeCluster> more;
  for (const char* name : {"w3", "w4", "w5", "w6"}) join(more.emplace_back(loop, name), name);
  hub.server.change(kinds::kMultiKueueConfig, {.name = "workers"},
                    "spec: {clusters: [w1, w2, w3, w4, w5, w6]}");
  set_policy("{}");
  for (FakeCluster* worker : {&w1, &w2}) worker->server.add(job("own", "federated", "4"));
  for (FakeCluster& worker : more) worker.server.add(job("own", "federated", "4"));

  settle();
  submit(federated_job("j"));
  EXPECT_THAT(nominated("j"), ElementsAre("w1", "w2"));
  loop.run_for(15s);
  EXPECT_THAT(nominated("j"), ElementsAre("w1", "w2", "w3", "w4"));
  more.back().complete_job("own");
  settle();
  EXPECT_EQ(cluster_of("j"), "w6");
}

TEST_F(Placement, BestFitDoesNotWaitLongForAnAgentThatIsDown) {
  set_policy("{}");
  w1.kill();
  submit(federated_job("j"));
  EXPECT_THAT(nominated("j"), ElementsAre("w1"));
  loop.run_for(3s);
  EXPECT_EQ(cluster_of("j"), "w2");
}

TEST_F(Placement, IncrementalWaitsARoundUnlessItSeesARejection) {
  hub.config.dispatcher = Dispatcher::Incremental;
  hub.config.incremental_step = 1;
  restart_hub();
  w1.server.add(job("theirs", "federated", "4"));
  submit(federated_job("slow"));
  loop.run_for(4min + 55s);
  EXPECT_THAT(dispatched("slow"), HasSubstr("w2: not asked"));
  loop.run_for(5s);
  EXPECT_EQ(cluster_of("slow"), "w2");
  w1.remove(kinds::kLocalQueue, "federated");
  submit(federated_job("quick"));
  EXPECT_EQ(cluster_of("quick"), "w2");
}

TEST_F(Placement, ExternalFollowsNominationsButNotPastACordon) {
  set_policy("{dispatcher: External}");
  annotate("w1", "{kferry.io/cordon: 'true'}");
  submit(federated_job("j"));
  EXPECT_THAT(dispatched("j"), HasSubstr("waiting for the external dispatcher"));
  hub.change_workload("j", "status: {nominatedClusterNames: [w1, nowhere]}");
  settle();
  EXPECT_EQ(copies_made(kinds::kWorkload), 0U);
  hub.change_workload("j", "status: {nominatedClusterNames: [w1, w2]}");
  settle();
  EXPECT_THAT(dispatched("j"), HasSubstr("Attempt 1 on w2"));
}

TEST_F(Placement, AnAnnotationNamesTheClustersAndPerhapsTheHub) {
  set_policy("{fallback: {localQueue: local}}");
  const auto only_on = [&](const std::string& name, std::string_view cpu,
                           std::string_view clusters) {
    Json object = federated_job(name, cpu);
    object.edit_at("metadata.annotations").edit(annotation::kClusters) = clusters;
    submit(object);
  };
  only_on("second", "1", " w2, w11");
  only_on("stuck", "5", "w1");
  only_on("home", "1", "hub");
  EXPECT_EQ(cluster_of("second"), "w2");
  EXPECT_THAT(dispatched("stuck"), HasSubstr("kferry.io/clusters does not name the hub"));
  EXPECT_EQ(hub.condition("home", kDispatched), "True/OnHub");
}

TEST_F(Placement, ACordonKeepsWorkAndADrainMovesWhatCanMove) {
  submit(federated_job("old"));
  submit(pod("lone", "federated"));
  annotate("w1", "{kferry.io/cordon: 'true'}");
  submit(federated_job("new"));
  EXPECT_EQ(cluster_of("old") + cluster_of("new"), "w1w2");
  annotate("w1", "{kferry.io/cordon: null, kferry.io/drain: 'true'}");
  EXPECT_EQ(cluster_of("old") + cluster_of("lone"), "w2w1");
  EXPECT_THAT(dispatched("lone"), HasSubstr("left to finish"));
  submit(federated_job("waiting", "3"));
  annotate("w1", "{kferry.io/drain: null}");
  EXPECT_EQ(cluster_of("waiting"), "w1");
}

TEST_F(Placement, AutomatedQuotaIsTheSumOfTheConnectedWorkers) {
  const auto quota = [&] {
    const ClusterQueue queue =
        ClusterQueue::decode(hub.server.get(kinds::kClusterQueue, {.name = "federated"}));
    return fmt::format(
        "{} {}", queue.spec.groups[0].flavors[0].resources.at("cpu").nominal.format("cpu"),
        find_condition(queue.status["conditions"], kQuotaAutomation)["reason"].str());
  };
  hub.server.change(kinds::kMultiKueueConfig, {.name = "workers"},
                    "spec: {quotaManagement: Automated}");
  w2.server.change(kinds::kClusterQueue, {.name = "federated"},
                   cluster_queue("federated", "6500m").dump());
  settle();
  EXPECT_EQ(quota(), "10500m QuotaAutomated");
  loop.run_for(clusters::Summary::kInterval);
  hub.server.writes.clear();
  restart_hub();
  EXPECT_THAT(hub.server.writes, ElementsAre());
  w1.server.silent = true;
  loop.run_for(1min);
  EXPECT_EQ(quota(), "6500m QuotaAutomated");
  hub.server.change(kinds::kMultiKueueConfig, {.name = "workers"},
                    "spec: {quotaManagement: Manual}");
  settle();
  EXPECT_EQ(quota(), "6500m NotRequested");
}

}  // namespace
}  // namespace kferry::testing

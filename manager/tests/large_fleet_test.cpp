// Workers that a policy selects, when they are too many for a job to look at them all.
#include "manager/tests/fleet_fixture.h"

namespace kferry::testing {
namespace {

using manager::Shortlist;
using ::testing::ElementsAre;
using ::testing::SizeIs;

constexpr size_t kWorkers = 24;

TEST(LargeFleet, FillsItsWorkersInOrderAndAWaitingJobTakesAnyThatGetsRoom) {
  FakeFleet fleet(kWorkers);
  for (size_t i = 0; i < kWorkers; ++i)
    fleet.hub.server.add(Clusters::federated_job(FakeFleet::name_of(i), "4"));
  fleet.loop.run_for(2s);
  for (size_t i = 0; i < kWorkers; ++i)
    EXPECT_EQ(fleet.cluster_of(FakeFleet::name_of(i)), FakeFleet::name_of(i));
  fleet.submit("late", "4");
  fleet.loop.run_for(90s);
  const std::vector<std::string> nominees = fleet.hub.workload("late").status.nominated_clusters;
  ASSERT_THAT(nominees, SizeIs(Shortlist::kSampleSize));

  size_t other = 0;
  while (std::ranges::count(nominees, FakeFleet::name_of(other)) > 0) ++other;
  fleet.complete(fleet.workers[other], FakeFleet::name_of(other));
  fleet.loop.run_for(3s);
  EXPECT_EQ(fleet.cluster_of("late"), FakeFleet::name_of(other));
}

TEST(LargeFleet, FindsTheOnlyWorkerThatCouldHoldAJobAndSaysSoIfThereIsNone) {
  FakeFleet fleet(kWorkers);
  fleet.submit("large", "6");
  fleet.loop.run_for(2s);
  EXPECT_EQ(fleet.hub.condition("large", condition::kDispatched), "False/Rejected");
  FakeCluster& worker = fleet.workers[17];
  worker.server.change(kinds::kClusterQueue, {.name = "federated"},
                       Json::object({{"spec", cluster_queue("federated", "6")["spec"]}}).dump());
  worker.server.add(job("theirs", "federated", "6"));
  fleet.loop.run_for(20s);
  worker.complete_job("theirs");
  fleet.loop.run_for(2s);
  EXPECT_EQ(fleet.cluster_of("large"), "w17");
}

TEST(LargeFleet, FillsInOrderTheWorkersThatGotRoomSeveralBatchesOfChangesAgo) {
  constexpr std::array<size_t, 4> kFreed{3, 9, 15, 21};
  FakeFleet fleet(kWorkers);
  for (size_t i = 1; i < kWorkers; ++i)
    fleet.workers[i].server.add(job("theirs", "federated", "4"));
  fleet.loop.run_for(5s);
  fleet.submit("first", "4");
  for (const size_t i : kFreed) fleet.complete(fleet.workers[i], "theirs");
  fleet.loop.run_for(5s);
  for (size_t i = 0; i < 2 * manager::ChangeLog::kBatch; ++i) {
    const Json queue = cluster_queue("federated", i % 2 == 0 ? "5" : "4");
    fleet.workers[1].server.change(kinds::kClusterQueue, {.name = "federated"},
                                   Json::object({{"spec", queue["spec"]}}).dump());
    fleet.loop.run_for(20ms);
  }
  for (const size_t i : kFreed) {
    fleet.submit(FakeFleet::name_of(i), "4");
    EXPECT_EQ(fleet.cluster_of(FakeFleet::name_of(i)), FakeFleet::name_of(i));
  }
}

TEST(ChangeLog, TellsOfEachFullBatchAndGivesEachWorkerOnce) {
  const std::array<std::string, 3> workers{"early", "a", "b"};
  manager::ChangeLog changes;
  std::vector<uint64_t> batches;
  changes.on_batch = [&] { batches.push_back(changes.position()); };
  changes.note(workers[0]);
  for (size_t i = 0; i < 2 * manager::ChangeLog::kBatch; ++i) changes.note(workers[1 + i % 2]);
  EXPECT_THAT(batches, ElementsAre(manager::ChangeLog::kBatch, 2 * manager::ChangeLog::kBatch));
  EXPECT_THAT(changes.since(1), ElementsAre(&workers[2], &workers[1]));
}

TEST(LargeFleet, AJobThatIsRejectedInEachFlavorBacksOff) {
  FakeFleet fleet(kWorkers);
  fleet.hub.server.add(flavor("other"));
  fleet.hub.server.change(kinds::kClusterQueue, {.name = "federated"}, R"(spec:
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - {name: default, resources: [{name: cpu, nominalQuota: 100}]}
        - {name: other, resources: [{name: cpu, nominalQuota: 100}]})");
  fleet.loop.run_for(2s);
  fleet.submit("large", "6");
  fleet.loop.run_for(2s);
  EXPECT_EQ(fleet.hub.condition("large", condition::kDispatched), "False/Rejected");
  EXPECT_EQ(fleet.hub.workload("large").status.dispatch.attempt, 2);
}

TEST(LargeFleet, AWorkerIsUsedForAsLongAsItsLabelsMatch) {
  FakeFleet fleet(1);
  fleet.join("theirs");
  fleet.submit("first", "4");
  fleet.submit("second", "4");
  fleet.loop.run_for(5s);
  EXPECT_EQ(fleet.cluster_of("second"), "");
  fleet.hub.server.change(kinds::kMultiKueueCluster, {.name = "w01"},
                          "metadata: {labels: {fleet: ours}}");
  fleet.loop.run_for(2s);
  EXPECT_EQ(fleet.cluster_of("second"), "w01");
}

TEST(LargeFleet, AJobThatFinishedOnALostWorkerIsNotRunAgain) {
  FakeFleet fleet(kWorkers, "{onWorkerLost: Redispatch, workerLostTimeout: 20s}");
  fleet.submit("j");
  fleet.workers[0].server.silent = true;
  fleet.loop.run_for(45s);
  ASSERT_EQ(fleet.cluster_of("j"), "w01");
  fleet.complete(fleet.workers[0], "j");
  fleet.workers[0].server.silent = false;
  fleet.loop.run_for(30s);
  EXPECT_EQ(fleet.hub.condition("j", condition::kFinished), "True/Succeeded");
  EXPECT_TRUE(fleet.workers[1].is_clean());
}

}  // namespace
}  // namespace kferry::testing

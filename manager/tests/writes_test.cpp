// The writes that a job is spared, and what happens when that does not work out.
#include "manager/tests/fleet_fixture.h"

namespace kferry::testing {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST(Writes, AJobThatFindsRoomCostsThirteen) {
  FakeFleet fleet(2, "{retainFinished: 0s}");
  FakeCluster& worker = fleet.workers[0];
  FakeFleet::take_writes(fleet.hub);
  FakeFleet::take_writes(worker);
  fleet.submit("j");
  EXPECT_EQ(decode_meta(fleet.hub.get(kinds::kJob, "j")).annotation(annotation::kDispatchedTo),
            "w00");
  fleet.complete(worker, "j");
  fleet.loop.run_for(1min);
  EXPECT_TRUE(worker.is_clean());
  std::vector<std::string> on_hub = FakeFleet::take_writes(fleet.hub);
  // The journal of usage is shared by all the jobs of ten seconds.
  std::erase_if(on_hub, [](const std::string& write) { return write.contains("/configmaps"); });
  EXPECT_THAT(on_hub, SizeIs(6));
  EXPECT_THAT(FakeFleet::take_writes(worker), SizeIs(7));
}

TEST(Writes, ASucceededJobIsRetainedWithoutItsWorkloadAlsoAfterTheHubsHasGone) {
  FakeFleet fleet(1, "{retainFinished: 1h}");
  FakeCluster& worker = fleet.workers[0];
  fleet.submit("j", "4");
  fleet.submit("next", "4");
  fleet.complete(worker, "j");
  fleet.loop.run_for(100ms);
  EXPECT_THAT(worker.server.list(kinds::kWorkload), SizeIs(1));
  EXPECT_FALSE(worker.job_is_suspended("next"));
  fleet.loop.run_for(1min);
  fleet.hub.server.remove(kinds::kWorkload, fleet.hub.workload("j").meta.key);
  fleet.loop.run_for(55min);
  EXPECT_FALSE(worker.get(kinds::kJob, "j").is_null());
  fleet.loop.run_for(10min);
  EXPECT_TRUE(worker.get(kinds::kJob, "j").is_null());
}

TEST(Writes, WithoutItsHubAWorkerFreesASucceededJobsQuotaItself) {
  FakeFleet fleet(1);
  fleet.submit("j");
  fleet.hub.kill();
  fleet.complete(fleet.workers[0], "j");
  fleet.loop.run_for(3s);
  EXPECT_EQ(fleet.workers[0].condition("j", condition::kFinished), "True/Succeeded");
}

TEST(EarlyOffer, IsStoredIfTheWorkerIsSlowAndItsCopyIsKept) {
  FakeFleet fleet(1);
  FakeCluster& worker = fleet.workers[0];
  worker.kill();
  fleet.submit("j");
  EXPECT_THAT(fleet.hub.workload("j").status.nominated_clusters, Contains("w00"));
  const Json offered = worker.server.list(kinds::kWorkload).at(0);
  worker.start();
  fleet.loop.run_for(2s);
  EXPECT_EQ(fleet.cluster_of("j"), "w00");
  EXPECT_EQ(worker.workload("j").meta.uid, decode_meta(offered).uid);
}

TEST(EarlyOffer, ThatAManagerTookWithItIsMadeAnew) {
  FakeFleet fleet(1);
  FakeCluster& worker = fleet.workers[0];
  worker.server.after_write = [&](const kube::Request& /*request*/) { fleet.hub.kill(); };
  fleet.submit("j");
  worker.server.after_write = nullptr;
  const Workload forgotten = Workload::decode(worker.server.list(kinds::kWorkload).at(0));
  ASSERT_TRUE(forgotten.status.admitted());
  ASSERT_FALSE(fleet.hub.workload("j").status.admission);
  fleet.hub.start();
  fleet.loop.run_for(5s);
  EXPECT_FALSE(worker.job_is_suspended("j"));
  EXPECT_NE(worker.workload("j").meta.uid, forgotten.meta.uid);
  EXPECT_THAT(fleet.hub.workload("j").status.evictions, IsEmpty());
}

TEST(EarlyOffer, ForAReservationThatNeverComesFreesTheWorkersQuota) {
  FakeFleet fleet(1);
  FakeCluster& worker = fleet.workers[0];
  worker.server.after_write = [&](const kube::Request& /*request*/) { fleet.hub.kill(); };
  fleet.submit("j");
  worker.server.after_write = nullptr;
  ASSERT_FALSE(worker.is_clean());
  fleet.hub.server.change(kinds::kClusterQueue, {.name = "federated"}, "spec: {stopPolicy: Hold}");
  fleet.hub.start();
  fleet.loop.run_for(2min);
  EXPECT_TRUE(worker.is_clean());
}

TEST(Writes, AQuotaThatRisesByTooLittleRewritesOnlyAFewOfAHundredWaitingJobs) {
  FakeFleet fleet(1, "{reserveAfter: 0s}");
  FakeCluster& worker = fleet.workers[0];
  fleet.submit("running", "4");
  for (int i = 0; i < 100; ++i)
    fleet.hub.server.add(Clusters::federated_job(fmt::format("j{}", i), "4"));
  fleet.loop.run_for(1min);
  FakeFleet::take_writes(fleet.hub);
  FakeFleet::take_writes(worker);
  worker.server.change(kinds::kClusterQueue, {.name = "federated"},
                       Json::object({{"spec", cluster_queue("federated", "5")["spec"]}}).dump());
  fleet.loop.run_for(1min);
  constexpr size_t kFew = scheduler::PendingQueue::kMaxMessageUpdates;
  EXPECT_LE(FakeFleet::take_writes(worker).size(), kFew);
  EXPECT_LE(FakeFleet::take_writes(fleet.hub).size(), kFew);
  EXPECT_THAT(fleet.hub.message("j0", condition::kDispatched), ::testing::HasSubstr("3 more"));
}

TEST(Writes, NoWorkloadIsMadeInANamespaceThatIsBeingDeleted) {
  FakeFleet fleet(1);
  const Key team{.name = std::string(kTeam)};
  fleet.hub.server.add(
      with(new_object(kinds::kNamespace, team), "metadata: {finalizers: [kubernetes]}"));
  fleet.submit("j", "100");
  fleet.hub.server.remove(kinds::kNamespace, team);
  fleet.loop.run_for(1s);
  fleet.hub.server.remove(kinds::kWorkload, fleet.hub.workload("j").meta.key);
  fleet.loop.run_for(1min);
  EXPECT_THAT(fleet.hub.server.list(kinds::kWorkload), IsEmpty());
}

}  // namespace
}  // namespace kferry::testing

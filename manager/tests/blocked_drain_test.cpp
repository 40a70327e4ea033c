// A job that has nowhere to go from a worker that is being drained leaves as soon as it has.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

class BlockedDrain : public FederationTest {
 protected:
  BlockedDrain() { submit(federated_job("j", "3")); }

  void set_quota_of_w2(std::string_view cpu) {
    w2.server.change(kinds::kClusterQueue, {.name = "federated"},
                     cluster_queue("federated", cpu).dump());
  }

  void drain() {
    settle();
    hub.server.change(kinds::kMultiKueueCluster, {.name = "w1"},
                      "metadata: {annotations: {kferry.io/drain: 'true'}}");
    loop.run_for(5min);
    ASSERT_THAT(dispatched("j"), HasSubstr("no other cluster could take the job"));
  }
};

TEST_F(BlockedDrain, GoesOnWhenAnotherWorkerGetsTheQuota) {
  set_quota_of_w2("2");
  drain();
  set_quota_of_w2("3");
  settle();
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

TEST_F(BlockedDrain, GoesOnWhenAnotherWorkerGetsTheQueue) {
  w2.remove(kinds::kLocalQueue, "federated");
  drain();
  w2.server.add(local_queue("federated", "federated"));
  settle();
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

TEST_F(BlockedDrain, GoesOnWhenTheHubGetsTheFallbackQueue) {
  set_quota_of_w2("2");
  set_policy("{fallback: {localQueue: spare}}");
  drain();
  hub.server.add(local_queue("spare", "local"));
  settle();
  EXPECT_THAT(w1.server.list(kinds::kJob), IsEmpty());
}

TEST_F(BlockedDrain, GoesOnWhenTheFallbackQueueGetsTheQuota) {
  set_quota_of_w2("2");
  hub.add_queue("spare", "2");
  set_policy("{fallback: {localQueue: spare}}");
  drain();
  hub.server.change(kinds::kClusterQueue, {.name = "spare"}, cluster_queue("spare", "3").dump());
  settle();
  EXPECT_THAT(w1.server.list(kinds::kJob), IsEmpty());
}

TEST_F(BlockedDrain, GoesOnWhenTheQueuesBudgetIsLifted) {
  hub.server.change(kinds::kClusterQueue, {.name = "federated"},
                    "metadata: {annotations: {kferry.io/monthly-budget: cpu=1}}");
  loop.run_for(21min);
  drain();
  hub.server.change(kinds::kClusterQueue, {.name = "federated"},
                    "metadata: {annotations: {kferry.io/monthly-budget: null}}");
  settle();
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

}  // namespace
}  // namespace kferry::testing

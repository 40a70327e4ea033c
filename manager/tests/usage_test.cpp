// Hours are counted once, whatever happens to the manager.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// In CPU-seconds.
usage::ByOutcome stored_usage(const FakeCluster& hub) {
  std::deque<usage::Record> decoded;
  std::vector<const usage::Record*> records;
  for (const Json& each : hub.server.list(kinds::kConfigMap))
    records.push_back(&decoded.emplace_back(usage::Record::decode(each)));
  usage::Totals sum;
  for (const auto& [row, seconds] : usage::totals_in(records, "").rows) sum.add({}, seconds);
  return sum.rows[{}];
}

FakeCluster& worker_of(Clusters& all, const std::string& job) {
  return all.hub.workload(job).status.cluster_name == "w1" ? all.w1 : all.w2;
}

class Accounting : public FederationTest {
 protected:
  void set_budget(const std::string& budget) {
    hub.server.change(kinds::kClusterQueue, {.name = "federated"},
                      "metadata: {annotations: {kferry.io/monthly-budget: " + budget + "}}");
    settle();
  }

  std::string budget_state() const {
    const Json queue = hub.server.get(kinds::kClusterQueue, {.name = "federated"});
    return find_condition(queue.at("status.conditions"), condition::kWithinBudget)["reason"].str();
  }
};

TEST(KilledManager, NeitherDropsNorDoublesAnHour) {
  kill_after_every_write([](Clusters& all, const auto& carry_on) {
    const auto run_for_a_while = [&] {
      carry_on();
      all.loop.run_for(96s);
    };
    all.hub.server.add(Clusters::federated_job("j", "2"));
    run_for_a_while();
    all.hub.change_workload("j", "spec: {active: false}");
    run_for_a_while();
    all.hub.change_workload("j", "spec: {active: true}");
    run_for_a_while();
    worker_of(all, "j").complete_job("j");
    carry_on();
    all.hub.remove(kinds::kJob, "j");
    run_for_a_while();
    carry_on();
    EXPECT_TRUE(all.hub.is_clean());
    EXPECT_THAT(stored_usage(all.hub), ElementsAre(DoubleNear(200, 10), 0, DoubleNear(200, 10), 0));
  });
}

TEST_F(Accounting, AJobThatEndsWhileTheManagerIsDownIsCountedUntilItsEnd) {
  submit(federated_job("j"));
  FakeCluster& worker = worker_of(*this, "j");
  hub.kill();
  loop.run_for(98s);
  worker.change(
      kinds::kJob, "j",
      fmt::format(
          "status: {{conditions: [{{type: Complete, status: 'True', lastTransitionTime: '{}'}}]}}",
          format_time(loop.now().wall)));
  loop.run_for(20min);
  hub.start();
  loop.run_for(20s);
  EXPECT_THAT(stored_usage(hub), ElementsAre(DoubleNear(100, 2), 0, 0, 0));
}

TEST_F(Accounting, ADeletedJobHasFailedAndManyJobsShareAWrite) {
  for (const char* name : {"a", "b", "c"}) hub.server.add(federated_job(name));
  loop.run_for(100s);
  for (const char* name : {"a", "b", "c"}) hub.remove(kinds::kJob, name);
  loop.run_for(20s);
  EXPECT_TRUE(hub.is_clean());
  EXPECT_THAT(stored_usage(hub), ElementsAre(0, DoubleNear(300, 6), 0, 0));
  EXPECT_LE(std::ranges::count_if(hub.server.writes,
                                  [](const auto& each) { return each.contains("configmaps"); }),
            2);
}

TEST_F(Accounting, AWebhookThatIsDownHoldsUpADeletionOnlyBriefly) {
  refuse(hub, "configmaps", 500, "failed calling a webhook");
  submit(federated_job("j"));
  hub.remove(kinds::kJob, "j");
  loop.run_for(30s);
  EXPECT_TRUE(hub.is_clean());
}

TEST_F(Accounting, AJobThatEndsAndIsDeletedWhileTheManagerIsDownHasSucceeded) {
  submit(federated_job("j"));
  FakeCluster& worker = worker_of(*this, "j");
  hub.kill();
  loop.run_for(98s);
  worker.complete_job("j");
  loop.run_for(20min);
  hub.remove(kinds::kJob, "j");
  hub.start();
  loop.run_for(20s);
  EXPECT_THAT(stored_usage(hub), ElementsAre(DoubleNear(100, 2), 0, 0, 0));
}

TEST_F(Accounting, TotalsThatCannotBeWrittenHoldUpNoDeletionAndAreWrittenLater) {
  refuse(hub, "configmaps", 403, "exceeded quota");
  submit(federated_job("j"));
  loop.run_for(98s);
  hub.remove(kinds::kJob, "j");
  loop.run_for(5s);
  EXPECT_TRUE(hub.is_clean());
  hub.server.intercept = nullptr;
  loop.run_for(2min);
  EXPECT_THAT(stored_usage(hub), ElementsAre(0, DoubleNear(100, 2), 0, 0));
}

TEST_F(Accounting, ABudgetWarnsThenHoldsNewJobsAndStopsNone) {
  set_budget("cpu=1");
  submit(federated_job("runs", "4"));
  EXPECT_EQ(budget_state(), "WithinBudget");
  loop.run_for(13min);
  EXPECT_EQ(budget_state(), "Nearing");
  loop.run_for(3min);
  submit(federated_job("waits"));
  EXPECT_THAT(hub.message("waits", condition::kQuotaReserved),
              HasSubstr("has used up its budget of 1 hours of cpu for 2026-01"));
  EXPECT_THAT(hub.event_reasons(kinds::kClusterQueue),
              ElementsAre("BudgetNearing", "BudgetExhausted"));
  EXPECT_TRUE(hub.workload("runs").status.admitted());

  const std::string worker = hub.workload("runs").status.cluster_name;
  hub.server.change(kinds::kMultiKueueCluster, {.name = worker},
                    "metadata: {annotations: {kferry.io/drain: 'true'}}");
  settle();
  EXPECT_EQ(hub.workload("runs").status.cluster_name, worker);

  hub.kill();
  hub.start();
  settle();
  EXPECT_FALSE(hub.workload("waits").status.reserved());
  set_budget("cpu=2");
  EXPECT_TRUE(hub.workload("waits").status.admitted());
}

TEST_F(Accounting, AMistypedBudgetSaysSoAndLiftsNoLimit) {
  for (const char* text : {"'cpu=1,000'", "'cpu: 5'", "gpu=5", "cost=5", "cpu=5h"}) {
    set_budget(text);
    EXPECT_EQ(budget_state(), "InvalidBudget") << text;
  }
  submit(federated_job("waits"));
  EXPECT_THAT(hub.message("waits", condition::kQuotaReserved), HasSubstr("is not NAME=NUMBER"));
  set_budget("null");
  EXPECT_EQ(budget_state(), "");
  EXPECT_TRUE(hub.workload("waits").status.admitted());
}

}  // namespace
}  // namespace kferry::testing

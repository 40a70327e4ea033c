// `kubectl kferry usage`, and budgets.
#include "e2e/harness/fleet_fixture.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Accounting : public FleetFixture {
 protected:
  Accounting() {
    add_queue(worker1);
    queue = federate({.clusters = {"worker-1"}});
    hub.ref(kinds::kResourceFlavor, {.name = scoped("main")})
        .patch("metadata: {annotations: {kferry.io/hourly-price: cpu=3600}}");
  }

  // The test's one row.
  Json own_usage() const {
    return admin.json({"usage", "-n", test_namespace(), "--by", "submitter,queue,cluster"})["rows"]
        .item(0);
  }

  static double seconds_in(const Json& attempt) {
    return std::chrono::duration<double>(parse_time(attempt["end"].str()).value() -
                                         parse_time(attempt["start"].str()).value())
        .count();
  }

  Queue queue;
};

TEST_F(Accounting, SplitsHoursByOutcomeAndOutlastsTheJobAndTheManager) {
  const Ref train = run_on(worker1, job("train", {.cpu = "500m"}));
  pause(2s);
  EXPECT_GT(own_usage()["running"].number(), 0);
  admin.output({"stop", "job/train"});
  eventually(train.workload(), !reserved());
  eventually(train.on(worker1), gone());
  admin.output({"resume", "job/train"});
  await_running(train.on(worker1));
  pause(2s);
  end(train, worker1);
  const Ref workload = train.workload();
  eventually(workload, is_true(condition::kFinished));
  const Json timeline = admin.json({"explain", "job/train"})["timeline"];
  EXPECT_EQ(timeline.item(0)["outcome"].str(), "Evicted");
  EXPECT_EQ(timeline.item(1)["outcome"].str(), "Succeeded");
  const Json before = own_usage();

  manager.kill();
  train.remove();
  manager.start();
  eventually(workload, gone());
  const Json row = own_usage();
  EXPECT_EQ(row, before);
  EXPECT_EQ(row["cluster"].str(), "worker-1");
  EXPECT_EQ(row["queue"].str(), "main");
  EXPECT_FALSE(row["submitter"].empty());
  const double lost = seconds_in(timeline.item(0)) / 2;
  const double succeeded = seconds_in(timeline.item(1)) / 2;
  EXPECT_NEAR(row["lost"].number() * 3600, lost, 0.01);
  EXPECT_NEAR(row["succeeded"].number() * 3600, succeeded, 0.01);
  EXPECT_EQ(row["running"].number(), 0);
  EXPECT_NEAR(row["cost"].number(), lost + succeeded, 0.01);
  EXPECT_THAT(
      admin.output({"usage", "--since", "30d", "--by", "namespace,flavor"}),
      AllOf(HasLine("NAMESPACE FLAVOR RESOURCE UNIT SUCCEEDED FAILED LOST RUNNING TOTAL COST"),
            HasLine(fmt::format("{} {} cpu hours", test_namespace(), scoped("main")))));
  EXPECT_THAT(admin.output({"usage", "-o", "csv"}),
              HasSubstr(fmt::format(R"("{}","cpu","hours",)", test_namespace())));
}

TEST_F(Accounting, UsersSeeOnlyTheirNamespaces) {
  add_queue(hub, {.name = "other"});
  hub.create(local_queue({.name = "other"}).with("metadata.namespace", "default"));
  hub.create(job(scoped("theirs"), {.queue = "other"}).with("metadata.namespace", "default"));
  run_on(worker1, job("ours"));
  pause(2s);
  const auto namespaces_for = [](const User& user) {
    return user.json({"usage", "-A"})["rows"].strings_under("namespace");
  };
  EXPECT_THAT(namespaces_for(admin), testing::Contains("default"));
  const User user(contexts_with("view"));
  EXPECT_THAT(namespaces_for(user), testing::ElementsAre(test_namespace()));
  EXPECT_THAT(user.error({"usage", "-n", "default"}), HasSubstr("forbidden"));
  bind_role(hub, "view", "default", "view");
  eventually("the second namespace shows", [&] { return namespaces_for(user).size() == 2; });
}

TEST_F(Accounting, ABudgetHoldsNewJobsAndStopsNone) {
  const Ref runs = run_on(worker1, job("runs", {.cpu = "500m"}));
  pause(3s);
  queue.cluster.patch("metadata: {annotations: {kferry.io/monthly-budget: cost=1}}");
  eventually(queue.cluster, is_false(condition::kActive, "BudgetExhausted"));
  const Ref waits = hub.create(job("waits"));
  eventually(waits.workload(), says(condition::kQuotaReserved, "has used up its budget of 1 for"));
  EXPECT_THAT(admin.output({"explain", "job/waits"}), HasLine("has used up its budget"));
  EXPECT_THAT(admin.run({"usage"}).err, HasSubstr("has used up its budget"));

  queue.cluster.patch("metadata: {annotations: {kferry.io/monthly-budget: cost=1000}}");
  await_running(waits.on(worker1));
  always(runs.workload(), never_evicted());
}

}  // namespace
}  // namespace kferry::e2e

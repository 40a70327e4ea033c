// A job that has waited long has quota held for it.
#include <deque>

#include "e2e/harness/fleet_fixture.h"

namespace kferry::e2e {
namespace {

using testing::HasSubstr;

class Holds : public FleetFixture {
 protected:
  void federate_one(const std::string& more, const std::string& hubs_quota = "4") {
    add_queue(worker1, {.cpu = "400m"});
    federate({.clusters = {"worker-1"},
              .policy = fmt::format("{{dispatcher: BestFit, {}}}", more),
              .queue = {.cpu = hubs_quota}});
  }

  void await_hold(const Ref& work, Where where = Where::current()) {
    eventually(work.workload(), says(condition::kHold, "worker-1"), kPatience, where);
    eventually(work.workload().on(worker1), annotated(annotation::kHoldUntil), kPatience, where);
  }
};

TEST_F(Holds, ALargeJobStartsBehindAnEndlessStreamOfSmallOnes) {
  federate_one("reserveAfter: 0s");
  std::deque<Ref> stream;
  int count = 0;
  while (count < 4) stream.push_back(run_on(worker1, job(fmt::format("small-{}", count++))));
  const Ref large = submit(job("large", {.cpu = "400m"}));
  const auto replace_the_oldest = [&] {
    stream.push_back(submit(job(fmt::format("small-{}", count++))));
    eventually(stream.back().workload(), reserved());
    end(stream.front(), worker1);
    stream.pop_front();
  };
  for (int i = 0; i < 5; ++i) {
    replace_the_oldest();
    await_running(stream.back().on(worker1));
  }
  always(large.workload(), !admitted() && !is_true(condition::kHold));

  dispatch_rules().patch("spec: {reserveAfter: 1s}");
  await_hold(large);
  EXPECT_THAT(admin.output({"explain", "job/large"}), HasLine("Holds: worker-1, for"));
  EXPECT_THAT(admin.output({"status"}), HasLine("job/large: holds worker-1"));
  for (int i = 0; i < 4; ++i) replace_the_oldest();
  await_running(large.on(worker1));
  eventually(large.workload(), admitted() && !is_true(condition::kHold));
  for (const Ref& each : stream) always(each.workload(), !admitted());
  end(large, worker1);
  for (const Ref& each : stream) await_running(each.on(worker1));
}

TEST_F(Holds, LetThroughWhatEndsInTimeAndWhatIsMoreUrgent) {
  worker1.create(priority_class("high", kHigh));
  federate_one("reserveAfter: 1s");
  run_on(worker1, limited_to(3600, job("first")));
  const Ref large = submit(job("large", {.cpu = "400m"}));
  await_hold(large);
  EXPECT_THAT(admin.output({"explain", "job/large"}), HasSubstr("has room in 60m at the latest"));

  const Ref endless = submit(job("endless"));
  const Ref longer = submit(limited_to(7200, job("longer")));
  run_on(worker1, limited_to(600, job("shorter")));
  run_on(worker1, job("urgent", {.priority_class = "high"}));
  consistently(endless.workload(), !admitted());
  always(longer.workload(), !admitted());
}

TEST_F(Holds, SurviveARestartOfBothDaemonsAndEndWithTheirJob) {
  federate_one("reserveAfter: 1s");
  run_on(worker1, job("first"));
  const Ref large = submit(job("large", {.cpu = "400m"}));
  await_hold(large);
  const Ref small = submit(job("small"));
  eventually(small.workload(), dispatch("Waiting", "worker-1: full"));
  const Json before = admin.json({"status"})["holds"];
  ASSERT_EQ(before.items().size(), 1U);

  manager.kill();
  agent1.kill();
  manager.start();
  agent1.start();
  consistently(small.workload(), !admitted(), 3s);
  EXPECT_EQ(admin.json({"status"})["holds"], before);

  large.remove();
  await_running(small.on(worker1));
  EXPECT_EQ(admin.json({"status"})["holds"], Json::array());
}

TEST_F(Holds, EndAfterMaxHold) {
  federate_one("reserveAfter: 2s, maxHold: 4s");
  run_on(worker1, job("first"));
  const Ref large = submit(job("large", {.cpu = "400m"}));
  await_hold(large);
  run_on(worker1, job("small"));
  always(large.workload(), !admitted());
}

TEST_F(Holds, KeepTheHubsOwnQuotaToo) {
  federate_one("reserveAfter: 1s", "400m");
  const Ref first = run_on(worker1, job("first"));
  const Ref large = submit(job("large", {.cpu = "400m"}));
  eventually(large.workload(), is_true(condition::kHold) && !reserved());
  const Ref small = submit(job("small"));
  eventually(small.workload(), says(condition::kQuotaReserved, "held"));
  end(first, worker1);
  await_running(large.on(worker1));
  always(small.workload(), !reserved());
}

}  // namespace
}  // namespace kferry::e2e

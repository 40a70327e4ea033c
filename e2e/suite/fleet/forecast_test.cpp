// When a job will start: `get`, `explain` and `try`.
#include "e2e/harness/fleet_fixture.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Forecast : public FleetFixture {
 protected:
  Forecast() {
    add_queue(worker1, {.cpu = "400m"});
    add_queue(worker2, {.cpu = "200m"});
    federate({.policy = "{dispatcher: BestFit, requireNodeFit: true}",
              .queue = {.cpu = "600m", .more = "preemption: {withinClusterQueue: LowerPriority}"}});
    await_set_up();
  }

  // An answer may rest on a snapshot that is a second old.
  static Outcome trying(const User& user, const Manifest& work, const Words& more = {}) {
    pause(2s);
    const ScratchFile file(work.json.dump());
    Words words{"try", "-f", file.path()};
    words.insert(words.end(), more.begin(), more.end());
    return user.run(words);
  }
};

TEST_F(Forecast, GivesARangeFromDeclaredLimits) {
  run_on(worker1, limited_to(3600, job("runs", {.cpu = "400m"})));
  enqueue(job("waits", {.cpu = "400m"}));
  pause(2s);
  const User user(contexts_with("view"));
  EXPECT_THAT(user.output({"get", "job/waits"}), ContainsRegex(" [0-9]+m-[0-9]+m "));
  EXPECT_THAT(user.output({"explain", "job/waits"}), HasSubstr("going by declared time limits"));
  const Json start = user.json({"get", "job/waits"})["items"].item(0)["expectedStart"];
  const WallTime now = loop().now().wall;
  EXPECT_LT(parse_time(start["earliest"].str()).value(), now + 30min);
  EXPECT_GT(parse_time(start["latest"].str()).value(), now + 30min);
  EXPECT_LT(parse_time(start["latest"].str()).value(), now + 80min);
}

TEST_F(Forecast, SaysWhenItCannotKnow) {
  run_on(worker1, job("runs", {.cpu = "400m"}));
  enqueue(job("waits", {.cpu = "400m"}));
  pause(2s);
  EXPECT_THAT(admin.output({"get", "job/waits"}), HasSubstr(" unknown "));
  EXPECT_THAT(admin.output({"explain", "job/waits"}),
              HasLine("Starts: cannot be known: it waits for jobs that declare no time limit"));
}

TEST_F(Forecast, OutlastsALocalQueueThatIsDeletedUnderAWaitingJob) {
  run_on(worker1, job("runs", {.cpu = "400m"}));
  eventually(submit(job("waits").with_annotation(annotation::kClusters, "worker-1")).workload(),
             dispatch("Waiting", "worker-1: full"));
  hub.ref(kinds::kLocalQueue, {test_namespace(), "main"}).remove();
  pause(2s);
  EXPECT_THAT(admin.output({"explain", "job/waits"}), HasSubstr("its LocalQueue is gone"));
}

TEST_F(Forecast, TryDoesNotSayNeverOfAWorkerThatIsOnlyAway) {
  disconnect(worker1);
  const Outcome outcome = trying(admin, job("large", {.cpu = "400m"}));
  EXPECT_TRUE(outcome.ok);
  EXPECT_THAT(outcome.out, HasLine("Starts: cannot be known: no worker that answers can run it"));
}

TEST_F(Forecast, TryTellsWhereAndWhomAndCreatesNothing) {
  const User user(contexts_with("edit"));
  const Ref low = run_on(worker1, job("low", {.cpu = "400m", .priority_class = "low"}));
  EXPECT_THAT(trying(user, job("small")).out,
              AllOf(HasLine("Cluster: worker-2"), HasLine("Flavor: " + scoped("main")),
                    HasLine("Starts: within"), HasLine("Preempts: nobody")));
  const Manifest urgent = job("urgent", {.cpu = "400m", .priority_class = "high"});
  EXPECT_THAT(trying(user, urgent).out,
              AllOf(HasLine("Cluster: worker-1"),
                    HasLine(fmt::format("Preempts: {}/job/low on worker-1", test_namespace()))));
  always(low.workload(), never_evicted());
  for (const Kind* kind : {&kinds::kJob, &kinds::kWorkload}) {
    EXPECT_EQ(hub.ever(*kind).size(), 1U);
    EXPECT_EQ(worker1.ever(*kind).size(), 1U);
    EXPECT_EQ(worker2.ever(*kind).size(), 0U);
  }

  run_on(worker1, urgent);
  currently(low.workload(), evicted_once("Preempted"));
}

TEST_F(Forecast, TrySaysWhyNever) {
  const std::vector<std::pair<Manifest, std::string>> cases{
      {job("huge", {.cpu = "2"}), "maximum capacity"},
      {job("wide", {.cpu = "500m"}), "worker-1: its quota for cpu"},
      {job("picky", {.node_selector = {{"gpu", "none"}}}), "node"},
      {job("lost", {.queue = "other"}), "other"}};
  for (const auto& [work, words] : cases) {
    const Outcome outcome = trying(admin, work);
    EXPECT_FALSE(outcome.ok);
    EXPECT_THAT(outcome.out, AllOf(HasLine("Starts: never"), HasSubstr(words))) << outcome.err;
  }
}

TEST_F(Forecast, NeedsTheCallersRights) {
  const User viewer(contexts_with("view"));
  EXPECT_THAT(trying(viewer, job("small")).err, HasSubstr("forbidden"));
  const auto asking = [&](const std::string& ns) {
    return kubectl(
        {"get", "--as", account_of("view"), "--raw",
         "/apis/hub.kferry.io/v1alpha1/namespaces/" + ns + "/localqueues/main/forecast"});
  };
  EXPECT_TRUE(asking(test_namespace()).ok);
  EXPECT_THAT(asking("default").err, HasSubstr("orbidden"));
}

TEST_F(Forecast, TryOnlyCountsVictimsThatTheCallerMayNotSee) {
  const User user({{"hub", account_with(hub, "blind", R"(
- {apiGroups: [batch], resources: [jobs], verbs: [create]}
- {apiGroups: [hub.kferry.io], resources: [localqueues/forecast], verbs: [create]})")}});
  run_on(worker1, job("secret", {.cpu = "400m", .priority_class = "low"}));
  EXPECT_THAT(trying(user, job("urgent", {.cpu = "400m", .priority_class = "high"})).out,
              AllOf(HasLine("Preempts: 1 job that you may not see"), Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace kferry::e2e

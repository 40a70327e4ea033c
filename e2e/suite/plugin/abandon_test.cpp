// What the plugin says of a worker that is lost, and `kubectl kferry abandon`.
#include "e2e/harness/plugin.h"
#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class PluginAbandon : public Fixture {
 protected:
  // Starts the work on the first worker, after which the second has room for it too.
  std::vector<Ref> run_behind_link(const std::string& policy, const std::vector<Manifest>& work) {
    add_queue(worker1);
    add_namespace(worker2);
    federate({.clusters = {name, "worker-2"}, .policy = policy});
    std::vector<Ref> all;
    all.reserve(work.size());
    for (const Manifest& each : work) all.push_back(submit(each));
    for (const Ref& each : all) await_running(each.on(worker1));
    add_queue(worker2);
    await_set_up();
    return all;
  }

  void lose_worker() const {
    link.relay.hang_up();
    eventually(link.cluster, is_false(condition::kActive));
  }

  Outcome answer_on_terminal(const std::string& answer) const {
    const std::string line =
        fmt::format("{}", fmt::join(admin.command_line({"abandon", name}), " "));
    return Command({"sh", "-c", R"(echo "$1" | script -qec "$0" /dev/null)", line, answer}).wait();
  }

  User admin;
  const Link link = link_to(worker1);
  const std::string name = link.cluster.key.name;
  const std::string command = "kubectl kferry abandon " + name;
  const std::string ns = test_namespace();
};

TEST_F(PluginAbandon, AJobWaitsOnALostWorkerAndSaysSoAndMovesAfterAbandon) {
  const std::vector<Ref> work = run_behind_link("workerLostTimeout: 1s", {job("train"), pod("p")});
  const Ref& train = work[0];
  lose_worker();
  for (const Ref& each : work) eventually(each.workload(), dispatch("WorkerLost", " on " + name));

  EXPECT_THAT(admin.output({"status"}),
              AllOf(HasLine(name + ": 2 jobs wait on this lost worker"), HasLine(command + "\n")));
  EXPECT_EQ(admin.json({"status"})["lostWorkers"],
            yaml(fmt::format("[{{name: {}, jobs: 2, command: {}}}]", name, command)));
  EXPECT_THAT(admin.output({"get", "job/train"}),
              AllOf(HasLine("WorkerLost " + name), HasSubstr(command)));
  EXPECT_EQ(admin.json({"get", "job/train"})["items"].item(0)["command"].str(), command);
  EXPECT_THAT(admin.output({"explain", "job/train"}), HasLine(command + " --context hub\n"));

  const auto lists_both = AllOf(HasLine(ns + "/job/train starts elsewhere, and may run twice\n"),
                                HasLine(ns + "/pod/p ends Failed"));
  for (const char* flag : {"--dry-run", "--dry-run=server"})
    EXPECT_THAT(admin.output({"abandon", name, flag}), AllOf(lists_both, HasSubstr("dry run)\n")));
  EXPECT_THAT(admin.error({"abandon", name}), HasSubstr("nothing was changed: pass --yes"));
  consistently(train.workload(), dispatch("WorkerLost") && admitted());
  always(train.workload(), !annotated(annotation::kAbandonedAttempt));
  EXPECT_EQ(runs_of(train), 1U);

  EXPECT_THAT(admin.output({"abandon", name, "--yes"}),
              AllOf(lists_both, HasLine(ns + "/job/train has left " + name + "\n"),
                    HasLine(ns + "/pod/p has ended\n")));
  await_running(train.on(worker2));
  eventually(work[1], phase("Failed"));
  EXPECT_THAT(admin.output({"status"}), Not(HasSubstr("abandon")));
  EXPECT_EQ(admin.output({"abandon", name}), "No jobs wait on " + name + ".\n");
}

TEST_F(PluginAbandon, AsksOnATerminalAndNeedsNeitherAPolicyNorTheTimeout) {
  const Ref train = run_behind_link("", {job("train")}).front();
  lose_worker();
  EXPECT_EQ(admin.json({"explain", "job/train"}).at("next.command").str(),
            command + " --context hub");

  const Outcome declined = answer_on_terminal("");
  EXPECT_FALSE(declined.ok);
  EXPECT_THAT(declined.out, AllOf(HasSubstr("[y/N]"), HasSubstr("nothing was changed")));
  EXPECT_FALSE(annotated(annotation::kAbandonedAttempt).holds(train.workload().fetch()));

  const Outcome agreed = answer_on_terminal("y");
  EXPECT_TRUE(agreed.ok) << agreed.out;
  await_running(train.on(worker2));
}

TEST_F(PluginAbandon, WorksAfterTheMultiKueueClusterWasDeleted) {
  const std::vector<Ref> work =
      run_behind_link("workerLostTimeout: 1s",
                      {job("train"), job("pinned").with_annotation(annotation::kClusters, name)});
  link.cluster.remove();
  for (const Ref& each : work) eventually(each.workload(), dispatch("WorkerLost", " on " + name));
  EXPECT_THAT(admin.output({"status"}), HasLine(command + "\n"));
  EXPECT_THAT(admin.output({"abandon", name, "-y"}),
              HasLine("/job/pinned is queued again, and may run twice; for now it has nowhere"));
  await_running(work[0].on(worker2));
  EXPECT_THAT(admin.error({"abandon", name, "-y"}), HasSubstr("the hub has no worker"));
}

TEST_F(PluginAbandon, LeavesTheJobsOfAWorkerThatIsThere) {
  const Ref train = run_behind_link("", {job("train")}).front();
  EXPECT_THAT(admin.error({"abandon", name, "--yes"}), HasSubstr("kubectl kferry drain " + name));
  EXPECT_THAT(admin.error({"abandon", "--yes"}), HasSubstr("name one worker"));
  EXPECT_THAT(admin.error({"abandon", "a/b"}), HasSubstr("no worker can be named \"a/b\""));
  always(train.workload(), !annotated(annotation::kAbandonedAttempt));

  // The plugin believes a condition that is out of date, and the manager knows better.
  manager.freeze();
  link.cluster.update_status([](Json& status) {
    for (Json& each : status.edit("conditions").edit_items()) {
      if (each["type"].str() == condition::kActive) each.edit("status") = "False";
    }
  });
  Command abandon(admin.command_line({"abandon", name, "--yes"}));
  abandon.await("1 job abandoned\n");
  manager.thaw();
  const Outcome outcome = abandon.wait();
  EXPECT_FALSE(outcome.ok);
  EXPECT_THAT(outcome.out, HasLine("/job/train stays: the hub can see it on " + name));
  EXPECT_THAT(outcome.err, HasSubstr(name + " is not dead, and keeps 1 job"));
  currently(train.workload(), admitted() && never_evicted());
}

TEST_F(PluginAbandon, ReleasesTheJobsThatARestoredHubHoldsForAWorkerItCannotReach) {
  const Ref train = run_behind_link("", {job("train")}).front();
  eventually(train, counter("status.ready", 1));
  // The hub tells old jobs from new ones by the second.
  pause(1s);
  manager.stop();
  suspend_as_manager(train);
  train.update_status([](Json& status) { status = Json::object(); });
  train.workload().update_status([](Json& status) { status = Json::object(); });
  link.relay.hang_up();
  manager.start();

  eventually(train.workload(),
             says(condition::kQuotaReserved, command) && !has("status.admission"));
  eventually(submit(job("newer", {.script = "true"})), complete());
  EXPECT_THAT(admin.output({"status"}), HasSubstr("Jobs from before the manager started wait"));
  EXPECT_THAT(admin.output({"explain", "train"}), HasSubstr("restored from a backup"));
  EXPECT_THAT(admin.error({"abandon", name}), HasSubstr("pass --yes"));
  EXPECT_EQ(runs_of(train), 1U);

  EXPECT_THAT(admin.output({"abandon", name, "--yes"}), HasSubstr("may run twice"));
  await_running(train.on(worker2));

  // The first run is still nothing that the hub meant to stop.
  link.relay.heal();
  eventually(link.cluster, is_true(condition::kSweepHeld));
  train.on(worker1).remove();
  eventually(link.cluster, !is_true(condition::kSweepHeld));
}

TEST_F(PluginAbandon, StatusReportsTheRunningJobsThatARestoredHubDoesNotKnow) {
  const std::vector<Ref> work = run_behind_link("", {job("a"), job("b")});
  for (const Ref& each : work) eventually(each, counter("status.ready", 1));
  manager.stop();
  for (const Ref& each : work) {
    for (const Ref& object : {each.workload(), each}) object.patch("metadata: {finalizers: null}");
    each.remove();
  }
  for (const Ref& each : work) eventually(each.workload(), gone());
  manager.start();

  eventually(link.cluster, is_true(condition::kSweepHeld));
  EXPECT_THAT(admin.output({"status"}),
              AllOf(HasLine(name + ": 2 "), HasSubstr("unknown to this hub"),
                    HasSubstr(std::string(annotation::kConfirmSweep))));
  for (const Ref& each : work)
    currently(each.on(worker1), counter("status.ready", 1) && !deleting());
}

}  // namespace
}  // namespace kferry::e2e

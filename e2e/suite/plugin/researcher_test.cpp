// What people can do who have only a stock role in their namespace, and only the hub.
#include "e2e/harness/relay.h"
#include "e2e/harness/researcher_fixture.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Researcher : public ResearcherFixture {
 protected:
  Researcher() {
    add_queue(worker1);
    federated = federate({.clusters = {"worker-1"}, .queue = {.cpu = "1"}});
  }
};

TEST_F(Researcher, TheRolesGiveNoWayAroundTheQuota) {
  for (const std::string role : {"view", "admin", "kueue-batch-user-role"}) {
    contexts_with(role);
    EXPECT_EQ(may(role, "create", "jobs"), role != "view") << role;
    EXPECT_FALSE(may(role, "patch", "workloads")) << role;
    EXPECT_FALSE(may(role, "create", "localqueues")) << role;
  }
  contexts_with("kueue-batch-admin-role");
  EXPECT_TRUE(may("kueue-batch-admin-role", "create", "localqueues"));
}

TEST_F(Researcher, SeesWhyAJobWaitsAndNothingOfAnotherNamespace) {
  const User user(contexts_with("edit"));
  eventually(submit(job("runs", {.cpu = "1"})), counter("status.ready", 1));
  enqueue(job("waits"));
  EXPECT_THAT(user.output({"get"}),
              AllOf(HasLine("job/runs main Running worker-1"), HasLine("job/waits main Pending")));
  EXPECT_THAT(user.output({"explain", "job/waits"}), HasLine("insufficient unused quota"));
  EXPECT_THAT(user.output({"status"}),
              AllOf(HasLine("Only namespace " + test_namespace()), HasLine("main Active 1 0 1 ")));
  EXPECT_EQ(user.json({"status"})["namespace"].str(), test_namespace());
  for (const Words& command :
       std::vector<Words>{{"get", "-A"}, {"get", "-n", "default"}, {"status", "-n", "default"}})
    EXPECT_THAT(user.error(command), HasSubstr("is forbidden")) << command.back();
}

TEST_F(Researcher, StopsAndResumesAJobAndWaitsForItsResult) {
  const User user(contexts_with("edit"));
  const Ref train = submit(job("train").with("spec.ttlSecondsAfterFinished", 0));
  eventually(train.workload(), exists());
  Command waiting(user.command_line({"wait", "job/train"}));
  waiting.await("job/train Running on worker-1");
  EXPECT_EQ(user.output({"resume", "job/train"}), "job/train is not stopped\n");
  EXPECT_EQ(user.output({"stop", "job/train", "--dry-run=server"}),
            "job/train stopped (server dry run)\n");

  EXPECT_EQ(user.output({"stop", "job/train"}), "job/train stopped\n");
  waiting.await("job/train OnHold");
  eventually(federated.cluster, cpu_in_use("0"));
  eventually(train.on(worker1), gone());
  EXPECT_EQ(user.output({"stop", "train"}), "job/train already stopped\n");

  EXPECT_EQ(user.output({"resume", "job/train"}), "job/train resumed\n");
  finish(train.on(worker1));
  const Outcome outcome = waiting.wait();
  EXPECT_TRUE(outcome.ok) << outcome.err;
  EXPECT_THAT(outcome.out, HasLine("job/train Succeeded"));
}

TEST_F(Researcher, WaitFailsWithAJobThatFailsIsDeletedOrTakesTooLong) {
  const User user(contexts_with("edit"));
  const Ref good = submit(job("good", {.script = "true"}));
  const Ref bad = submit(job("bad", {.script = "exit 3"}).with("spec.backoffLimit", 0));
  const Ref slow = submit(job("slow"));
  for (const Ref& each : {good, bad, slow}) eventually(each.workload(), exists());
  EXPECT_EQ(user.error({"wait", "job/good", "job/bad"}), "error: job/bad did not succeed\n");

  EXPECT_THAT(user.error({"wait", "job/slow", "--timeout", "1s"}),
              HasSubstr("job/slow did not end within 1s"));
  Command waiting(user.command_line({"wait", "job/slow"}));
  waiting.await("job/slow ");
  slow.remove();
  EXPECT_THAT(waiting.wait().err, HasSubstr("job/slow did not succeed"));
}

TEST_F(Researcher, WaitOutlastsAnOutageDuringWhichTheJobEnds) {
  auto contexts = contexts_with("edit");
  std::string& server = contexts.at("hub").server;
  Relay relay("127.0.0.1", server.substr(server.rfind(':') + 1));
  server = fmt::format("https://127.0.0.1:{}", relay.port());
  const User user(contexts);
  const Ref train = submit(job("train"));
  eventually(train.workload(), exists());
  Command waiting(user.command_line({"wait", "job/train"}));
  waiting.await("job/train Running");

  relay.hang_up();
  waiting.await("Warning: cannot watch");
  finish(train.on(worker1));
  eventually(train.workload(), is_true(condition::kFinished));
  relay.heal();
  const Outcome outcome = waiting.wait();
  EXPECT_TRUE(outcome.ok) << outcome.err;
  EXPECT_THAT(outcome.out, HasLine("job/train Succeeded"));
}

TEST_F(Researcher, ChangesOnlyTheJobsThatAreChosenAndGoesOnPastARefusal) {
  const User user(contexts_with("edit"));
  const User viewer(contexts_with("view"));
  const std::string_view chosen = "metadata: {labels: {sweep: lr}}";
  const Ref alone = submit(pod("alone").with(chosen));
  const Ref first = submit(job("first").with(chosen));
  const Ref other = submit(job("other"));
  for (const Ref& each : {alone, first, other}) eventually(each.workload(), admitted());
  EXPECT_THAT(user.error({"cancel"}), HasSubstr("name a job"));
  EXPECT_THAT(user.error({"cancel", "pods", "-l", "sweep=lr"}), HasSubstr("with -l alone"));
  EXPECT_THAT(user.error({"-A", "cancel", "-l", "sweep=lr"}), HasSubstr("in one namespace"));
  EXPECT_THAT(viewer.error({"cancel", "job/first"}), HasSubstr("is forbidden"));

  const Outcome stopped = user.run({"stop", "-l", "sweep=lr"});
  EXPECT_FALSE(stopped.ok);
  EXPECT_EQ(stopped.out, "job/first stopped\n");
  EXPECT_THAT(stopped.err, HasSubstr("pod/alone: a Pod cannot be suspended"));

  const Ref first_workload = first.workload();
  user.output({"cancel", "-l", "sweep=lr", "--dry-run=server"});
  EXPECT_TRUE(exists().holds(first.fetch()));
  EXPECT_EQ(user.output({"cancel", "-l", "sweep=lr"}),
            "job/first cancelled\npod/alone cancelled\n");
  for (const Ref& each : {alone, first, first_workload}) eventually(each, gone());
  eventually(federated.cluster, cpu_in_use("100m"));
  EXPECT_THAT(user.output({"get"}), AllOf(HasSubstr("job/other"), Not(HasSubstr("job/first"))));
}

TEST_F(Researcher, WaitTakesNeitherAPredecessorNorAPartOfTheSelectedJobsForTheResult) {
  const User user(contexts_with("edit"));
  const std::string_view chosen = "metadata: {labels: {sweep: lr}}";
  const Ref done = submit(job("done", {.script = "true"}).with(chosen));
  const Ref train = submit(job("train", {.script = "true"}));
  for (const Ref& each : {done, train}) eventually(each.workload(), is_true(condition::kFinished));
  const Ref predecessor = train.workload();
  predecessor.patch("metadata: {finalizers: [example.com/keep]}");
  train.remove();
  eventually(train, gone());

  // Without its class it gets no Workload.
  submit(
      job("train").with(chosen).with("metadata: {labels: {kueue.x-k8s.io/priority-class: none}}"));
  EXPECT_THAT(user.error({"wait", "job/train"}), HasSubstr("job/train has"));
  EXPECT_THAT(user.error({"wait", "-l", "sweep=lr"}),
              HasSubstr("no Workload is there for job/train"));
  predecessor.patch("metadata: {finalizers: null}");
}

TEST_F(Researcher, IsOnRecordAsTheSubmitterWhateverTheyWrite) {
  const User user(contexts_with("edit"));
  const std::string me = account_of("edit");
  Manifest mine = job("mine", {.pods = 2}).with_annotation(annotation::kSubmitter, "somebody-else");
  mine.json.edit_at("spec.template.spec.containers.0.resources.limits").edit("nvidia.com/gpu") = 4;
  const ScratchFile file(mine.json.dump());
  ASSERT_TRUE(kubectl({"create", "-f", file.path(), "--as", me}).ok);
  const Ref theirs = submit(job("theirs"));
  eventually(theirs, counter("status.ready", 1));
  for (const char* edit : {"kferry.io/submitter=me", "kferry.io/submitter-"})
    EXPECT_TRUE(kubectl({"annotate", "job/theirs", "--overwrite", edit, "--as", me}).ok);
  always(theirs, annotated(annotation::kSubmitter, "admin"));

  constexpr const char* kFields = "jsonpath={range .items[*]}{.job} {.gpus} {.submitter};{end}";
  EXPECT_EQ(user.output({"get", "--mine", "-o", kFields}), "job/mine 8 " + me + ";");
  EXPECT_THAT(user.output({"get"}), AllOf(HasLine("- 8 edit "), HasLine("s - admin -")));
  eventually("it has run for a while", [&] {
    return user.json({"get", "job/theirs"}).at("items.0.runSeconds").integer() > 0;
  });

  const User admin;
  EXPECT_EQ(admin.output({"get", "--mine", "-o", "name"}), "job/theirs\n");
  EXPECT_EQ(admin.output({"get", "--mine", "-o", "name", "--as", me}), "job/mine\n");
  EXPECT_THAT(admin.error({"get", "--as", "eve", "--as-group", "a", "--as-group", "b"}),
              HasSubstr("User \"eve\" cannot list"));
  const kube::Credentials viewer = contexts_with("view").at("hub");
  EXPECT_THAT(admin.error({"cancel", "job/mine", "--token", viewer.token}),
              HasSubstr(":view\" cannot delete"));
  EXPECT_THAT(User({{"hub", hub.credentials()}, {"other", viewer}})
                  .error({"cancel", "job/mine", "--user", "other"}),
              HasSubstr(":view\" cannot delete"));
  EXPECT_THAT(user.error({"get", "-o", "jsonpath={.items"}), HasSubstr("a { is not closed"));
}

TEST_F(Researcher, ChangesAJobsPriorityAndLearnsWhoPreemptedIt) {
  const User user(contexts_with("edit"));
  federated.cluster.patch("spec: {preemption: {withinClusterQueue: LowerPriority}}");
  const Ref train = submit(job("train", {.cpu = "1"}));
  eventually(train, counter("status.ready", 1));
  EXPECT_EQ(user.output({"priority", "job/train", scoped("mid")}),
            "job/train has priority class " + scoped("mid") + "\n");
  for (const Ref& each : {train.workload(), train.workload().on(worker1)})
    eventually(each, counter("spec.priority", kMid));
  EXPECT_THAT(user.error({"priority", "job/train", "none"}),
              HasSubstr("WorkloadPriorityClass none doesn't exist"));
  enqueue(job("urgent", {.cpu = "1", .priority_class = "low"})
              .with("metadata: {labels: {is: urgent}}"));
  user.output({"priority", "-l", "is=urgent", scoped("high"), "--dry-run=server"});
  consistently(train.workload(), never_evicted());
  EXPECT_EQ(runs_of(train), 1U);

  user.output({"priority", "-l", "is=urgent", scoped("high")});
  eventually(train.workload(), evicted_once("Preempted"));
  EXPECT_THAT(user.output({"explain", "job/train"}),
              HasLine("Preempted by: job/urgent in queue main\n"));
}

TEST_F(Researcher, LearnsWhoPreemptedAJobOnItsWorkerOnlyIfTheyMaySeeIt) {
  const User user(contexts_with("edit"));
  federated.cluster.patch(
      own("spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: $main, resources: "
          "[{name: cpu, nominalQuota: 9}]}]}]}"));
  worker1.ref(kinds::kClusterQueue, federated.cluster.key)
      .patch("spec: {preemption: {withinClusterQueue: LowerPriority}}");
  const Ref train = submit(job("train", {.cpu = "1"}));
  eventually(train, counter("status.ready", 1));
  const Ref urgent = submit(job("urgent", {.cpu = "1", .priority_class = "high"}));
  eventually(train.workload(), evicted_once("AdmissionCheck", "PreemptedOnWorker"));
  eventually(urgent, counter("status.ready", 1));
  EXPECT_THAT(
      user.output({"explain", "job/train"}),
      AllOf(HasLine("Preempted by: job/urgent in queue main\n"),
            HasLine("evicted once for PreemptedOnWorker"), Not(HasSubstr("AdmissionCheck"))));
  urgent.remove();
  eventually(urgent.workload(), gone());
  EXPECT_THAT(user.output({"explain", "job/train"}),
              HasLine("Preempted by: a job that has gone, or that you may not see"));
}

TEST_F(Researcher, OnlyAQueuesAdministratorResumesADeactivatedJob) {
  const User user(contexts_with("edit"));
  const User administrator(contexts_with("kueue-batch-admin-role"));
  const Ref train = submit(job("train"));
  eventually(train.workload(), admitted());
  train.workload().patch("spec: {active: false}");
  eventually(train.workload(), !reserved());
  EXPECT_THAT(user.error({"resume", "job/train"}), HasSubstr("cannot activate Workload"));
  EXPECT_EQ(administrator.output({"resume", "job/train"}), "job/train resumed\n");
  eventually(train.workload(), admitted());
}

}  // namespace
}  // namespace kferry::e2e

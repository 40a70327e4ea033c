// `kubectl kferry status`, `get` and `explain`, what all commands share, and plain kubectl.
#include "e2e/harness/fallback_fixture.h"
#include "e2e/harness/plugin.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kReadsWorkloads =
    "[{apiGroups: [kueue.x-k8s.io], resources: [workloads, localqueues], verbs: [get, list]}]";

class PluginJobs : public FallbackFixture {
 protected:
  std::string plain_kubectl(const Words& words) {
    Words all{"kubectl", "--kubeconfig", settings()->kubeconfig, "--context",
              "hub",     "-n",           test_namespace()};
    all.insert(all.end(), words.begin(), words.end());
    return Command(all).wait().out;
  }

  // One job on worker-1, one on offer, and two that wait for the hub's quota.
  void fill_the_queue() {
    add_queue(worker1, {.cpu = "1"});
    federated = federate({.queue = {.cpu = "2"}});
    eventually(submit(job("runs", {.cpu = "1"}).with("metadata: {labels: {team: vision}}")),
               counter("status.ready", 1));
    eventually(
        submit(job("offered", {.cpu = "1"})).workload(),
        dispatch("Waiting", "worker-1: full (") && dispatch("Waiting", "worker-2: rejected ("));
    enqueue(job("second", {.cpu = "1500m"}));
    enqueue(job("first", {.cpu = "1", .priority_class = "high"}));
    eventually(federated.cluster, workloads(2, 2, 1));
  }

  // For a state that passes, such as a back-off.
  void hold_still_when(const Ref& workload, const Check& check) {
    for (;; manager.thaw()) {
      eventually(workload, check);
      manager.freeze();
      if (check.holds(workload.fetch())) break;
    }
  }

  User admin;
};

TEST_F(PluginJobs, GetListsJobsInEveryFormat) {
  add_namespace(hub);
  const Outcome none = admin.run({"get"});
  EXPECT_TRUE(none.ok);
  EXPECT_EQ(none.out + "|" + none.err, "|No jobs found in namespace " + test_namespace() + ".\n");
  fill_the_queue();

  EXPECT_THAT(
      admin.output({"get"}),
      AllOf(HasLine("JOB QUEUE PHASE CLUSTER ATTEMPTS AGE RAN GPUS SUBMITTER STARTS WHY\n"),
            HasLine("job/runs main Running worker-1 1 "), HasLine("job/offered main Offered - 1 "),
            HasLine("worker-1: full; worker-2: rejected\n"),
            HasLine("job/second main Pending - 0 "), HasLine("insufficient unused quota for cpu"),
            Not(HasSubstr("\x1b"))));
  EXPECT_THAT(admin.output({"get", "-A", "-owide"}),
              AllOf(HasLine(test_namespace() + " job/runs main Running"),
                    HasLine("worker-1: full (couldn't assign")));
  EXPECT_EQ(admin.output({"get", "jobs", "-o", "name", "-l", "team=vision"}), "job/runs\n");
  EXPECT_EQ(admin.output({"get", "-o=name", "-l", "team notin (vision)"}),
            "job/first\njob/offered\njob/second\n");
  EXPECT_THAT(admin.output({"get", "job", "first", "--no-headers"}),
              testing::StartsWith("job/first "));
  const Json listed = admin.json({"get", "job/runs"});
  EXPECT_EQ(listed["items"].item(0)["cluster"].str(), "worker-1");
  Json later = yaml(admin.output({"get", "job/runs", "-o", "yaml"}));
  Json& ran = later.edit("items").edit_items().at(0).edit("runSeconds");
  EXPECT_GE(ran.integer(), listed.at("items.0.runSeconds").integer());
  ran = listed.at("items.0.runSeconds");
  EXPECT_EQ(later, listed);
  EXPECT_THAT(admin.error({"get", "-l", "a b&c"}), HasSubstr("unable to parse"));

  // The same through kubectl alone.
  EXPECT_THAT(plain_kubectl({"get", "workloads"}),
              AllOf(HasLine("True worker-1 OnWorker"), HasLine("False Waiting"),
                    HasLine("WaitingForQuota")));
  EXPECT_THAT(plain_kubectl({"get", "workloads", "-o", "wide"}), HasSubstr("worker-2: rejected ("));
  const auto named = [&](const char* name) {
    return hub.ref(kinds::kJob, {test_namespace(), name});
  };
  EXPECT_THAT(plain_kubectl({"describe", "workload", named("runs").workload().key.name}),
              AllOf(HasLine("Cluster Name: worker-1"), HasLine("admitted on \"worker-1\"")));
  expect_one_event(named("runs"), "Normal", "MultiKueue", "worker-1");
  EXPECT_THAT(plain_kubectl({"describe", "job", "runs"}), HasLine("admitted on \"worker-1\""));
  expect_one_event(named("offered"), "Normal", "WaitingForWorker", "worker-1: full (");
  expect_one_event(named("first"), "Warning", "WaitingForQuota", "insufficient unused quota");
  EXPECT_THAT(admin.output({"explain", "runs"}), HasLine("admitted on \"worker-1\""));
}

TEST_F(PluginJobs, ExplainAndStatusSayWhyJobsWaitWithoutAWorkersCredentials) {
  fill_the_queue();
  const User only_hub({{"hub", hub.credentials()}});
  EXPECT_THAT(
      only_hub.output({"explain", "job/second"}),
      AllOf(HasLine("Queue: main (ClusterQueue " + scoped("main") + "), priority 0\n"),
            HasLine("Position: 2 of 2 waiting for quota, behind job/first\n"),
            HasLine("Short of: 1500m cpu: it needs 1500m, and 0 of the queue's 2 is free\n"),
            HasLine("Next:\n It gets quota as soon as")));
  EXPECT_THAT(only_hub.output({"explain", "offered"}),
              AllOf(HasLine("worker-1 full couldn't assign flavors"), HasLine("worker-2 rejected "),
                    HasSubstr("not found")));
  EXPECT_EQ(only_hub.json({"explain", "job/runs"}).at("next.message").str(),
            "It runs on worker-1 until it ends.");

  const User tenant({{"hub", account_with(hub, "tenant", kReadsWorkloads)}});
  EXPECT_THAT(tenant.output({"explain", "job/second"}),
              AllOf(HasLine("insufficient unused quota"), Not(HasSubstr("Position:"))));
  EXPECT_THAT(tenant.output({"get"}), HasLine("job/runs main Admitted worker-1"));

  eventually(hub.ref(kinds::kMultiKueueCluster, {.name = "worker-1"}),
             says("kferry.io/Summary", "cpu 1 of 1"));
  EXPECT_THAT(only_hub.output({"status"}),
              AllOf(HasLine("worker-1 Connected v1."), HasLine("1/1 cpu 1 1\n"),
                    HasLine(scoped("main") + " Active workers "), HasLine("2/2 cpu 1 1 2 ")));
  EXPECT_EQ(only_hub.json({"status"})["workers"].item(0).at("quota.cpu"),
            yaml("{nominal: '1', reserved: '1'}"));
}

TEST_F(PluginJobs, WatchesFollowAJobToItsEnd) {
  add_worker_queues();
  federate();
  await_set_up();
  Command get(admin.command_line({"get", "-w"}));
  Command status(admin.command_line({"status", "-w"}));
  status.await("0/2 cpu 0 0 0 -");
  const Ref work = submit(pod("p", {.cpu = "1"}));
  get.await("pod/p main Running worker-");
  status.await("1/2 cpu 1 0 0 -");
  finish(await_copy(work));
  get.await("pod/p main Succeeded worker-");
  work.remove();
  get.await("pod/p main Gone");
}

TEST_F(PluginJobs, ExplainTellsOfRejectionsAndTheFallback) {
  add_worker_queues({.cpu = "100m"});
  federate_with_fallback();
  const Ref fits = submit(job("fits", {.cpu = "1"}));
  const Ref huge = submit(job("huge", {.cpu = "4"}));
  eventually(fits, counter("status.ready", 1));
  expect_one_event(fits.workload(), "Normal", "Admitted");
  EXPECT_THAT(admin.output({"explain", "job/fits"}),
              AllOf(HasLine("as the fallback for main"), HasLine("Phase: Running on hub\n"),
                    HasLine("evicted once for RejectedByWorkers"),
                    HasLine("worker-2 rejected couldn't assign"), HasLine("hub admitted\n"),
                    HasLine("ago EvictedDueToRejectedByWorkers ")));
  hold_still_when(huge.workload(), backing_off() && dispatch("Rejected", "this hub: rejected"));
  const Json explained = admin.json({"explain", "job/huge"});
  EXPECT_EQ(explained["clusters"].item(2)["name"].str(), "hub");
  EXPECT_EQ(explained.at("next.time"), huge.workload().now().at("status.requeueState.requeueAt"));
}

TEST_F(PluginJobs, ExplainShowsTheLastFailure) {
  add_queue(worker1);
  federate();
  const Ref train = submit(job("train", {.script = "exit 3"}));
  eventually(train.workload(), is_true(condition::kFinished) && is_true(condition::kLastFailure));
  const std::string name = train.on(worker1).pods().at(0).key.name;
  EXPECT_THAT(admin.output({"explain", "job/train"}),
              HasLine("Last failure: container main of pod/" + name +
                      " exited with code 3 (Error) on worker-1, "));
  Json failure = admin.json({"explain", "job/train"})["lastFailure"];
  EXPECT_GE(parse_time(failure["time"].str()), decode_meta(train.now()).created);
  failure.erase("time");
  EXPECT_EQ(
      failure,
      yaml("{cluster: worker-1, container: main, exitCode: 3, reason: Error, pod: " + name + "}"));
}

TEST_F(PluginJobs, ExplainTellsOfAJobThatEveryWorkerRejectsWithoutAPolicy) {
  add_worker_queues({.cpu = "100m"});
  federate();
  const Ref huge = submit(job("huge", {.cpu = "1"}));
  hold_still_when(huge.workload(), backing_off());
  EXPECT_THAT(admin.output({"explain", "job/huge"}),
              AllOf(HasLine("Phase: Rejected\n"), HasLine("worker-2 rejected couldn't assign"),
                    HasLine("It holds no quota, and is offered to the workers again ")));
}

TEST_F(PluginJobs, ExplainTellsAnAdmissionGateFromAPreemptionGate) {
  add_queue(hub);
  enqueue(job("gated").with_annotation(annotation::kAdmissionGatedBy, "example.com/budget"),
          "AdmissionGated");
  EXPECT_THAT(admin.output({"explain", "job/gated"}),
              AllOf(HasSubstr("example.com/budget"), HasSubstr("kueue.x-k8s.io/admission-gated-by"),
                    Not(HasSubstr("preempt")), Not(HasSubstr("Position:"))));
}

TEST_F(PluginJobs, EveryKindGoesByItsOwnName) {
  add_worker_queues();
  federate();
  for (const char* name : {"a", "b"}) {
    submit(
        pod(name).with("metadata: {labels: {kueue.x-k8s.io/pod-group-name: ring}, annotations: "
                       "{kueue.x-k8s.io/pod-group-total-count: '2'}}"));
    if (name[0] == 'b') break;
    EXPECT_THAT(admin.error({"explain", "pod/a"}), HasSubstr("pod/a has no Workload: "));
  }
  Manifest stateful_set = deployment("db").with("kind", "StatefulSet");
  stateful_set.kind = &kinds::kStatefulSet;
  submit(stateful_set);
  submit(deployment("web"));
  // Any object can stand for a kind that another controller queues.
  const Ref custom =
      hub.create(namespaced(kinds::kConfigMap, "film").with("metadata: {labels: {studio: x}}"));
  Json reference = controller_reference(kinds::kConfigMap, decode_meta(custom.now()));
  submit(bare_workload("of-film", {.queue = "missing"})
             .with("metadata.ownerReferences", Json::array({reference})));

  Command get(admin.command_line({"get", "-w"}));
  for (const char* row :
       {"podgroup/ring main Running worker-", "statefulset/db main Running worker-",
        "configmap/film missing Pending", "pod/web-"})
    get.await(row);
  EXPECT_EQ(admin.output({"get", "-o", "name", "pod/b", "pod/db-0", "configmaps/film"}),
            "configmap/film\npodgroup/ring\nstatefulset/db\n");
  EXPECT_EQ(admin.output({"get", "-o", "name", "-l", "studio"}), "configmap/film\n");
  EXPECT_THAT(admin.output({"explain", "deploy/web"}), HasLine("Job: pod/web-"));
  EXPECT_THAT(admin.output({"explain", "podgroup/ring"}), HasLine("Requests: 2 Pods, 200m cpu"));
}

TEST_F(PluginJobs, ErrorsNameTheirCause) {
  submit(job("loose", {.queue = ""}).with("spec.suspend", true));
  for (const char* command : {"get", "explain", "logs"}) {
    EXPECT_EQ(admin.error({command, "job/nope"}),
              "error: job/nope was not found in namespace " + test_namespace() + "\n");
    EXPECT_THAT(admin.error({command, "job/loose"}),
                HasSubstr("it lacks the label kueue.x-k8s.io/queue-name"));
    EXPECT_THAT(admin.error({command, "job/\x1b[2J"}),
                HasSubstr("\"job/\\x1b[2J\" does not name a job"));
  }
  for (const char* command : {"cordon", "uncordon", "drain", "abandon", "doctor"})
    EXPECT_THAT(admin.error({command, "nope"}), HasSubstr("the hub has no worker \"nope\""));
  EXPECT_THAT(admin.error({"get", "-o", "xml"}),
              HasSubstr("xml not in {wide,json,yaml,name,jsonpath=}"));
  EXPECT_THAT(admin.error({"launch"}), HasSubstr("launch"));
  EXPECT_THAT(admin.error({"get", "--context", "nope"}), HasSubstr("no context named \"nope\""));

  const User nobody(
      {{"hub", account_with(hub, "nobody", "[]")}, {"worker", worker1.credentials()}});
  auto [relay, relayed] = relayed_kubeconfig_of(worker2);
  const kube::Credentials through_relay{
      .server = relayed["clusters"].item(0).at("cluster.server").str(),
      .ca_pem = worker2.credentials().ca_pem};
  const User far_away({{"hub", through_relay}, {"worker", worker1.credentials()}});
  relay.hang_up();
  for (const Words& command : std::vector<Words>{{"status"},
                                                 {"get"},
                                                 {"explain", "job/a"},
                                                 {"logs", "job/a"},
                                                 {"join", "new", "--worker-context", "worker"},
                                                 {"cordon", "worker-1"},
                                                 {"uncordon", "worker-1"},
                                                 {"drain", "worker-1"},
                                                 {"abandon", "worker-1"},
                                                 {"doctor"}}) {
    EXPECT_THAT(nobody.error(command),
                AllOf(HasSubstr(" on the hub: "), HasSubstr("is forbidden: User")))
        << command.front();
    EXPECT_THAT(far_away.error(command),
                AllOf(HasSubstr("error: cannot "), HasSubstr(" on the hub: ")))
        << command.front();
  }
  relay.heal();
  relay.cut();
  EXPECT_THAT(far_away.error({"status", "--request-timeout", "300ms"}),
              HasSubstr("on the hub: no answer within 300ms"));
}

TEST_F(PluginJobs, KeepsKubectlsHabits) {
  eventually(submit(job("lost", {.queue = "missing"})).workload(), waits_for("Misconfigured"));
  kube::Credentials by_plugin = account_with(hub, "tenant", kReadsWorkloads);
  const std::string version = "client.authentication.k8s.io/v1";
  const ScratchFile credential(
      Json::object({{"apiVersion", version},
                    {"kind", "ExecCredential"},
                    {"status", Json::object({{"token", std::exchange(by_plugin.token, {})}})}})
          .dump());
  by_plugin.exec =
      kube::ExecCommand{.program = "cat", .args = {credential.path()}, .api_version = version};
  EXPECT_THAT(User({{"hub", by_plugin}}).output({"get"}), HasLine("job/lost missing Pending"));

  const auto on_terminal = [&](const std::string& environment) {
    const std::string line = fmt::format("env -u NO_COLOR TERM=xterm {} {}", environment,
                                         fmt::join(admin.command_line({"status"}), " "));
    return Command({"sh", "-c", R"(script -qec "$0" /dev/null </dev/null)", line}).wait().out;
  };
  EXPECT_THAT(on_terminal(""), HasSubstr("\x1b[32mConnected\x1b[0m"));
  EXPECT_THAT(on_terminal("NO_COLOR=1"), AllOf(HasSubstr("Connected"), Not(HasSubstr("\x1b"))));

  const auto completed = [&](const Words& words) {
    Words line = admin.command_line(words);
    line.front() = "kferry";
    line.insert(line.begin(), {"kubectl", "__complete"});
    return Command(line).wait().out;
  };
  EXPECT_THAT(Command({"kubectl", "kferry", "--version"}).wait().out,
              testing::StartsWith("kubectl-kferry "));
  EXPECT_THAT(completed({"explain", "j"}), testing::StartsWith("job/lost\n:4\n"));
  EXPECT_THAT(completed({"drain", ""}), testing::StartsWith("worker-1\nworker-2\n:4\n"));
}

}  // namespace
}  // namespace kferry::e2e

// `kubectl kferry logs` and `pods`, through the hub's API and real API servers to simulated nodes.
#include "e2e/harness/custom_kind_fixture.h"
#include "e2e/harness/researcher_fixture.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class PluginLogs : public ResearcherFixture {
 protected:
  PluginLogs() { add_queue(worker1); }

  static Work talking(const std::string& more = "") {
    return {.script = "echo first; " + kUntilFinished + "; echo last" + more};
  }

  const User admin;
};

TEST_F(PluginLogs, AResearcherWithOnlyTheHubFollowsAJobFromItsQueueToItsFailure) {
  add_namespace(worker2);
  federate();
  const User user(contexts_with("edit"));
  const Ref blocker = submit(worker1, pod("blocker", {.cpu = "1"}));
  await_running(blocker);
  const ScratchFile file(job("train", talking("; echo out of memory; exit 1")).json.dump());
  ASSERT_TRUE(kubectl({"create", "-f", file.path(), "--as", account_of("edit")}).ok);
  const Ref train = hub.ref(kinds::kJob, {test_namespace(), "train"});
  eventually(train, exists());
  eventually(train.workload(), dispatch("Waiting", "worker-1: full"));
  EXPECT_THAT(user.output({"explain", "job/train"}), HasLine("worker-1 full couldn't assign"));
  EXPECT_THAT(user.error({"logs", "job/train"}),
              HasSubstr("no log yet: job/train is Offered (worker-1: full"));
  EXPECT_THAT(user.error({"logs", "-f", "job/train", "--pod-running-timeout", "1ms"}),
              HasSubstr("no log after 1ms"));

  Command follow(user.command_line({"logs", "-f", "job/train"}));
  follow.await("Waiting: job/train is Offered");
  finish(blocker);
  follow.await("first\n");
  EXPECT_THAT(user.output({"pods", "job/train"}),
              AllOf(HasLine("worker-1 1/1 Running 0"), HasLine("Scheduled Successfully assigned")));

  add_queue(worker2);
  await_set_up();
  worker1.at_end([this] { admin.output({"uncordon", "worker-1"}); });
  admin.output({"drain", "worker-1"});
  follow.await("first\nfirst\n");
  EXPECT_THAT(user.output({"explain", "job/train"}), HasLine("evicted once for WorkerDrained"));

  user.output({"stop", "job/train"});
  follow.await("Waiting: job/train is OnHold");
  user.output({"resume", "job/train"});
  follow.await("first\nfirst\nfirst\n");
  finish(train.on(worker2));
  const Outcome followed = follow.wait();
  EXPECT_TRUE(followed.ok) << followed.err;
  EXPECT_EQ(followed.out, "first\nfirst\nfirst\nlast\nout of memory\n");
  EXPECT_THAT(followed.err, HasSubstr(" on worker-2\n"));

  currently(train, is_true("Failed"));
  EXPECT_EQ(user.output({"logs", "job/train"}), "first\nlast\nout of memory\n");
  EXPECT_EQ(user.output({"logs", "-f", "job/train", "--tail", "1"}), "out of memory\n");
  for (const Ref& each : worker2.present(kinds::kPod)) {
    each.remove();
    eventually(each, gone());
  }
  EXPECT_THAT(user.error({"logs", "job/train"}),
              AllOf(HasSubstr("has finished, and its Pods are gone"), HasSubstr("7 days")));
}

TEST_F(PluginLogs, AreFollowedThroughARestartOfTheManagerWithoutALineTwiceOrLost) {
  federate({.clusters = {"worker-1"}});
  const User user(contexts_with("view"));
  const Ref train = submit(job("train", talking("; sleep 1; echo later")));
  Command follow(user.command_line({"logs", "-f", "job/train"}));
  follow.await("first\n");
  manager.kill();
  finish(train.on(worker1));
  follow.await("Waiting: ");
  manager.start();
  const Outcome followed = follow.wait();
  EXPECT_TRUE(followed.ok) << followed.err;
  EXPECT_EQ(followed.out, "first\nlast\nlater\n");
}

TEST_F(PluginLogs, MayBeAskedForBeforeTheJobHasItsWorkload) {
  federate({.clusters = {"worker-1"}});
  // Without its class it gets none.
  submit(job("train", {.script = "echo first", .priority_class = "late"}));
  Command follow(admin.command_line({"logs", "-f", "job/train"}));
  Command get(admin.command_line({"get", "job/train"}));
  pause(500ms);
  hub.create(priority_class("late", 1));
  const Outcome followed = follow.wait();
  EXPECT_EQ(followed.out, "first\n") << followed.err;
  const Outcome got = get.wait();
  EXPECT_THAT(got.out, HasSubstr("job/train")) << got.err;
}

TEST_F(PluginLogs, AreFollowedIntoAJobsNextPodAndAContainersNextRun) {
  federate({.clusters = {"worker-1"}});
  const Ref retried =
      submit(job("retried", {.script = "echo try; sleep 1; exit 1"}).with("spec.backoffLimit", 1));
  Command follow(admin.command_line({"logs", "-f", "job/retried"}));
  const Ref crashing = submit(pod("crashing", {.script = "echo try; sleep 2; exit 1"})
                                  .with("spec.restartPolicy", "OnFailure"));
  Command again(admin.command_line({"logs", "-f", "pod/crashing"}));
  again.await("try\ntry\n");
  EXPECT_EQ(admin.output({"logs", "pod/crashing", "--previous"}), "try\n");
  crashing.remove();
  EXPECT_TRUE(again.wait().ok);
  EXPECT_EQ(follow.wait().out, "try\ntry\n");
  currently(retried, is_true("Failed"));
}

TEST_F(PluginLogs, OfAllPodsArePrefixedAndComeFromEveryCluster) {
  add_queue(worker2);
  federate();
  Work replica = talking();
  replica.pods = 2;
  replica.cpu = "1";
  const Ref serve = submit(deployment("serve", replica));
  eventually(serve, counter("status.readyReplicas", 2));
  const std::string all = admin.output({"logs", "deployment/serve", "--all-pods", "--since", "1h"});
  for (const Ref& each : serve.pods())
    EXPECT_THAT(all, HasSubstr(fmt::format("[pod/{}/main] first\n", each.key.name)));
  EXPECT_THAT(admin.output({"pods", "deployment/serve"}),
              AllOf(HasSubstr("worker-1-node"), HasSubstr("worker-2-node")));
  EXPECT_THAT(admin.output({"logs", "deployment/serve", "--timestamps"}),
              testing::MatchesRegex("2[-0-9T:.]+Z first\n"));
  EXPECT_THAT(admin.error({"logs", "deployment/serve", "-c", "other"}),
              HasSubstr("no container \"other\"; it has main"));
  serve.remove();

  const Ref sweep = submit(job("sweep", {.script = "echo done"}).with("spec.completions", 3));
  const std::string followed = admin.output({"logs", "-f", "job/sweep", "--all-pods"});
  const Json pods = admin.json({"pods", "job/sweep"})["items"];
  ASSERT_EQ(pods.items().size(), 3U);
  EXPECT_EQ(std::ranges::count(followed, '\n'), 3);
  for (const Json& each : pods.items()) {
    const std::string name = key_of(each).name;
    EXPECT_THAT(followed, HasSubstr(fmt::format("[pod/{}/main] done\n", name)));
    EXPECT_EQ(admin.output({"logs", "job/sweep", "--pod", name}), "done\n");
  }
}

TEST_F(PluginLogs, ComeByTheCallersOwnCredentialsOrTheHubsSecretIfTheHubRefuses) {
  federate();
  await_running(await_copy(submit(pod("p", talking()))));
  const kube::Credentials tenant = account_with(
      hub, "tenant", "[{apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get, list]}]");
  grant(hub, "tenant", "",
        "[{apiGroups: [kueue.x-k8s.io], resources: [multikueueclusters], verbs: [get]}]");
  const kube::Credentials reader = account_with(
      worker1, "reader", "[{apiGroups: [''], resources: [pods, pods/log], verbs: [get, list]}]");
  const kube::Credentials lister =
      account_with(worker1, "lister", "[{apiGroups: [''], resources: [pods], verbs: [list]}]");
  EXPECT_EQ(User({{"hub", tenant}, {"kind-worker-1", reader}}).output({"logs", "pod/p"}),
            "first\n");
  EXPECT_EQ(User({{"hub", tenant}, {"mine", reader}})
                .output({"logs", "pod/p", "--worker-context", "mine"}),
            "first\n");
  EXPECT_THAT(User({{"hub", tenant}}).error({"logs", "pod/p"}),
              HasSubstr("cannot list resource \"pods\""));
  const User without_logs({{"hub", tenant}, {"worker-1", lister}});
  EXPECT_THAT(without_logs.error({"logs", "pod/p"}),
              AllOf(HasSubstr("cannot get resource \"pods/log\""),
                    HasSubstr("secrets \"worker-1\" is forbidden")));
  grant(hub, "tenant", "kueue-system",
        "[{apiGroups: [''], resources: [secrets], resourceNames: [worker-1], verbs: [get]}]");
  EXPECT_EQ(without_logs.output({"logs", "pod/p"}), "first\n");
}

TEST_F(PluginLogs, OfAJobThatFellBackComeFromTheHub) {
  federate_with_fallback({.cpu = "4"});
  eventually(submit(job("j", {.cpu = "2", .script = "echo here; sleep infinity"})),
             counter("status.ready", 1));
  const User user(contexts_with("view"));
  EXPECT_EQ(user.output({"logs", "job/j"}), "here\n");
  EXPECT_THAT(user.output({"pods", "job/j"}), HasLine("hub 1/1 Running"));
}

TEST_F(CustomKinds, HaveLogsThroughAllTheirOperatorsObjects) {
  add_pool_queue(worker1);
  add_federated_queue();
  const Submitted original = submit_custom(custom_job(custom::kJobSet));
  const Ref set = run_on_worker(original).ref;
  const Work small{.queue = "", .cpu = "10m", .script = "echo inner; sleep infinity"};
  const auto named = [&](Manifest work) {
    work.json.edit_at("spec.template.metadata.annotations").edit(annotation::kWorkload) =
        original.ref.workload().key.name;
    return work;
  };
  await_running(submit(worker1, child_of(set, named(job("inner", small)))));
  await_running(submit(worker1, named(job("stranger", small))));
  const std::string name = "jobset/" + original.ref.key.name;
  EXPECT_THAT(User().output({"pods", name, "-o", "name"}),
              testing::MatchesRegex("pod/inner-[a-z0-9]+\n"));
  EXPECT_EQ(User().output({"logs", name}), "inner\n");
}

}  // namespace
}  // namespace kferry::e2e

// `kubectl kferry join`, `cordon`, `uncordon`, `drain` and `doctor`.
#include <filesystem>
#include <set>

#include "common/base/text.h"
#include "e2e/harness/join_fixture.h"

namespace kferry::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using PluginWorkers = JoinFixture;

// Each right of the account kferry-hub, each limit on them, and each object that makes it up. Left
// out is how namespaces get opened, which the chart leaves to the agent and `join` to the hub.
std::set<std::string> grants_in(const Json::Array& objects) {
  std::set<std::string> grants;
  for (const Json& object : objects) {
    const std::string name = key_of(object).name;
    const std::string what = object["kind"].str() + " " + key_of(object).text();
    if (!name.starts_with("kferry-hub") || name.ends_with("-binder") ||
        name.ends_with("-needs-a-queue"))
      continue;
    grants.insert(fmt::format("{} {} {} {}", what, object["type"].str(), object["roleRef"].dump(),
                              object["subjects"].dump()));
    for (const Json& rule : object["rules"].items()) {
      for (const std::string& resource : rule["resources"].strings()) {
        std::vector<std::string> objects_named = rule["resourceNames"].strings();
        if (objects_named.empty()) objects_named.emplace_back("*");
        for (const std::string& verb : rule["verbs"].strings()) {
          for (const std::string& each : objects_named)
            grants.insert(fmt::format("{} {} {} {} {}", what, verb, resource,
                                      rule["apiGroups"].dump(), each));
        }
      }
    }
    for (const Json& rule : object.at("spec.matchConstraints.resourceRules").items())
      grants.insert(what + " " + rule.dump());
    for (const auto& [field, value] : object["spec"].members()) {
      if (field != "matchConstraints")
        grants.insert(fmt::format("{} {} {}", what, field, value.dump()));
    }
  }
  return grants;
}

Json::Array documents_in(const std::string& text) {
  Json::Array objects;
  for (size_t at = 0; at != std::string::npos;) {
    const size_t end = text.find("\n---\n", at + 1);
    objects.push_back(yaml(text.substr(at, end - at)));
    at = end;
  }
  return objects;
}

std::filesystem::path in_checkout(std::string_view path) {
  return std::filesystem::path(__FILE__).parent_path() / "../../.." / path;
}

Json::Array render_agents_chart(std::string_view values) {
  const ScratchFile file(values);
  const Outcome rendered = Command({"helm", "template", in_checkout("charts/kferry-worker-agent"),
                                    "-n", std::string(kSystemNamespace), "-f", file.path()})
                               .wait();
  if (!rendered.ok) fail(rendered.err);
  return documents_in(rendered.out);
}

TEST_F(PluginWorkers, TheExampleGrantsWhatTheAgentsChartDoes) {
  const std::string file = in_checkout("kubeconfigs/examples/worker-rbac.yaml");
  const Outcome tried = Command({"kubectl", "--kubeconfig", settings()->kubeconfig,
                                 "--context=worker-1", "create", "--dry-run=server", "-f", file})
                            .wait();
  EXPECT_TRUE(tried.ok) << tried.err;
  std::string text = kube::read_file(file).value();
  const auto replace_all = [&](std::string_view from, std::string_view to) {
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
  };
  replace_all("kferry-remote", "kferry-hub");
  Json::Array example = documents_in(text);
  std::erase_if(example, [](const Json& object) { return key_of(object).ns == "default"; });
  for (Json& object : example) {
    if (object["kind"].str() == "RoleBinding") object.edit_at("roleRef.name") = "kferry-hub-fence";
    if (object["kind"].str() == "RoleBinding" || object["kind"].str() == "Role")
      object.edit_at("metadata.name") = "kferry-hub-fence";
  }
  EXPECT_EQ(
      grants_in(example),
      grants_in(render_agents_chart(
          "config: {integrations: {frameworks: [batch/job, pod, deployment, statefulset]}}")));
}

TEST_F(PluginWorkers, JoinGrantsWhatTheAgentsChartDoes) {
  add_namespace(hub);
  const Ref config = hub.create(namespaced(kinds::kConfigMap, "kferry-manager"));
  const struct {
    const char* values;
    const char* propagate;
  } cases[] = {{"{}", ""},
               {"config: {integrations: {frameworks: [batch/job]}}", ""},
               {R"(
propagate: [ConfigMap, Secret]
config:
  integrations:
    frameworks: [jobset.x-k8s.io/jobset, leaderworkerset.x-k8s.io/leaderworkerset, ray.io/rayjob]
    externalFrameworks: [Pipeline.v1.example.com]
  multiKueue: {externalFrameworks: [{name: Query.v1.example.com}]}
  kferry:
    kinds:
    - {kind: Render, apiVersion: example.com/v1, plural: renders, suspend: spec.hold, podSets: [{template: spec.pod}]})",
                "ConfigMap,Secret"}};
  for (const auto& [values, propagate] : cases) {
    const Json::Array chart = render_agents_chart(values);
    // With the default values, `join` is left to its own defaults.
    for (const Json& object : chart) {
      if (object["kind"].str() == "ConfigMap" && !yaml(values).empty())
        config.update([&](Json& map) { map.edit("data") = object["data"]; });
    }
    std::string planned =
        admin
            .json({"join", name, "--worker-context", "worker-1", "--dry-run", "--system-namespace",
                   test_namespace(), "--propagate", propagate, "--account", name})
            .dump();
    // The account kferry-hub is the chart's here, and `join` would leave it alone.
    for (size_t at = 0; (at = planned.find(name)) != std::string::npos;)
      planned.replace(at, name.size(), "kferry-hub");
    Json::Array objects = Json::parse(planned).value()["items"].items();
    objects.resize(objects.size() - 2);  // Those for the hub.
    EXPECT_GT(grants_in(chart).size(), 20U);
    EXPECT_EQ(grants_in(objects), grants_in(chart)) << values;
  }
}

TEST_F(PluginWorkers, JoinMakesAWorkerThatRunsJobs) {
  prepare_to_join();
  add_queue(worker1);
  federate({.clusters = {"worker-2"}});
  for (const char* flag : {"--dry-run", "--dry-run=server"})
    EXPECT_THAT(
        admin.output(join_words({flag})),
        AllOf(HasLine("hub multikueuecluster/" + name + " created ("), HasSubstr("dry run)\n")));
  EXPECT_EQ(joined.fetch(), Json());
  EXPECT_EQ(worker1.ref(kinds::kClusterRole, {.name = name}).fetch(), Json());

  const std::string first = admin.output(join_words({"--add-to", scoped("dispatch")}));
  EXPECT_THAT(first, AllOf(HasLine(name + " serviceaccount/" + name + " created\n"),
                           HasLine("hub multikueueconfig/" + scoped("dispatch") + " configured\n"),
                           HasSubstr("The hub is connected")));
  eventually(submit(job("j", {.script = "true"})), complete());
  EXPECT_THAT(admin.output({"doctor", name}), HasLine("ok The hub's account has all its rights"));

  EXPECT_THAT(
      admin.output(join_words({"--add-to", scoped("dispatch")})),
      AllOf(HasSubstr("unchanged"), Not(HasSubstr("created")), Not(HasSubstr("configured"))));
  const Json shown = admin.json(join_words({"--dry-run"}));
  const Json::Array& items = shown["items"].items();
  EXPECT_EQ(items.at(items.size() - 2).at("data.kubeconfig").str(), base64_encode("REDACTED"));

  worker1.ref(kinds::kClusterRole, {.name = namespace_role_of(name)}).update([](Json& role) {
    std::erase_if(role.edit("rules").edit_items(),
                  [](const Json& rule) { return rule["resources"] == yaml("[pods/log]"); });
    std::erase(role.edit("rules").edit_items().front().edit("verbs").edit_items(), Json("create"));
  });
  EXPECT_THAT(admin.run({"doctor", name}).out,
              AllOf(HasLine("problem The hub may not create workloads.kueue.x-k8s.io\n"),
                    HasLine("warning The hub may not get pods/log, which it needs for")));
  EXPECT_THAT(admin.output(join_words()),
              HasLine("clusterrole/" + namespace_role_of(name) + " configured\n"));
}

TEST_F(PluginWorkers, JoinUsesTheChartsAccountAndRefusesMistakes) {
  prepare_to_join();
  EXPECT_THAT(admin.error({"join", name}), HasSubstr("--worker-context"));
  EXPECT_THAT(admin.error({"join", "East", "--worker-context", "worker-1"}),
              HasSubstr("\"East\" is no name"));
  EXPECT_THAT(admin.error({"join", name, "--worker-context", "hub"}),
              HasSubstr("context hub is the hub itself"));
  EXPECT_THAT(admin.error({"join", "worker-2", "--worker-context", "worker-1"}),
              HasSubstr("replace it with --overwrite"));
  EXPECT_THAT(admin.error(join_words({"--worker-namespace", "nope"})),
              HasSubstr("has no namespace nope"));
  EXPECT_THAT(admin.error(join_words({"--add-to", "nope"})),
              HasSubstr("no MultiKueueConfig \"nope\""));
  EXPECT_THAT(admin.error(join_words({"--propagate", "Pod"})),
              HasSubstr("is not ConfigMap, Secret, Service or ResourceClaimTemplate"));
  const User weak({{"hub", hub.credentials()}, {"worker-1", account_with(worker1, "weak", "[]")}});
  EXPECT_THAT(weak.error(join_words()),
              AllOf(HasSubstr("on context worker-1"), HasSubstr("is forbidden")));
  EXPECT_EQ(secret.fetch(), Json());

  auto [relay, relayed] = relayed_kubeconfig_of(worker1);
  relay.hang_up();
  const Words with_charts_account{"join", name, "--worker-context", "worker-1"};
  Words misled = with_charts_account;
  misled.insert(misled.end(),
                {"--worker-server", relayed["clusters"].item(0).at("cluster.server").str(),
                 "--timeout", "500ms"});
  EXPECT_THAT(admin.error(misled),
              HasSubstr("the hub has not connected to " + name + " within 500ms"));
  eventually(joined, is_false(condition::kActive));
  EXPECT_THAT(admin.output({"status"}), AllOf(HasLine(name + " Disconnected - - 0 0\n"),
                                              HasLine(name + ": Disconnected for ")));
  EXPECT_THAT(admin.run({"doctor", name}).out, AllOf(HasLine("problem The hub is not connected: "),
                                                     HasLine("skipped Everything on the worker")));
  EXPECT_THAT(admin.output(with_charts_account),
              AllOf(HasLine("clusterrole/kferry-hub exists, and is left as it is\n"),
                    HasLine("hub secret/" + name + " configured\n")));
  eventually(joined, is_true(condition::kActive));
}

TEST_F(PluginWorkers, CordonAndDrainMoveWorkAway) {
  hub.at_end([] { std::ignore = User().run({"uncordon", "worker-1", "worker-2"}); });
  add_worker_queues();
  federate();
  EXPECT_THAT(admin.error({"cordon"}), HasSubstr("name a worker"));
  EXPECT_THAT(admin.error({"cordon", "-l", "a=b"}), HasSubstr("no worker matches a=b"));
  EXPECT_EQ(admin.output({"cordon", "worker-2", "--dry-run=server"}),
            "worker-2 cordoned (server dry run)\n");
  EXPECT_EQ(admin.output({"cordon", "worker-2"}), "worker-2 cordoned\n");
  EXPECT_EQ(admin.output({"cordon", "worker-2"}), "worker-2 already cordoned\n");
  const Ref moves = submit(job("moves"));
  const Ref stays = submit(pod("stays"));
  for (const Ref& work : {moves, stays}) await_running(work.on(worker1));
  EXPECT_THAT(admin.output({"status"}), HasLine("worker-2 Connected,Cordoned "));
  EXPECT_EQ(admin.output({"uncordon", "worker-1", "worker-2"}),
            "worker-1 already uncordoned\nworker-2 uncordoned\n");

  const std::string& ns = test_namespace();
  EXPECT_EQ(admin.output({"drain", "worker-1", "--dry-run"}),
            fmt::format("worker-1 cordoned (dry run)\n1 job to move (dry run)\n  {0}/job/moves\n"
                        "1 job left to finish (dry run)\n  {0}/pod/stays\n",
                        ns));
  EXPECT_THAT(admin.output({"status"}), HasLine("worker-1 Connected "));
  Command drain(admin.command_line({"drain", "worker-1"}));
  drain.await(ns + "/job/moves has left worker-1 (1 of 2)\n");
  drain.await(ns + "/pod/stays stays for now: ");
  await_running(moves.on(worker2));
  EXPECT_THAT(admin.error({"drain", "worker-1", "--timeout", "100ms"}),
              HasSubstr("1 job left after 100ms, and the drain goes on: " + ns + "/pod/stays"));
  EXPECT_THAT(admin.output({"drain", "worker-1", "--wait=false"}),
              HasSubstr("1 job left to finish\n"));
  finish(stays.on(worker1));
  const Outcome drained = drain.wait();
  EXPECT_TRUE(drained.ok) << drained.err;
  EXPECT_THAT(drained.out,
              testing::EndsWith("/pod/stays has ended on worker-1 (2 of 2)\nworker-1 drained\n"));
  EXPECT_THAT(admin.output({"status"}), HasLine("worker-1 Connected,Drained "));
  admin.output({"uncordon", "worker-1"});
  EXPECT_THAT(admin.output({"status"}), HasLine("worker-1 Connected "));
}

TEST_F(PluginWorkers, DoctorsCommandsMendWhatItFinds) {
  add_queue(worker1);
  worker2.create(flavor({}));
  eventually(worker2.create(cluster_queue({})), is_true(condition::kActive));
  delete_at_end(worker2.ref(kinds::kNamespace, {.name = test_namespace()}));
  federate();
  await_set_up();
  const Outcome found = admin.run({"doctor"});
  EXPECT_FALSE(found.ok);
  EXPECT_EQ(found.err, "error: 2 problems\n");
  const auto lacks_both =
      AllOf(HasLine("problem Namespace " + test_namespace() + " is missing\n"),
            HasLine("problem LocalQueue " + test_namespace() + "/main is missing\n"));
  EXPECT_THAT(found.out, AllOf(lacks_both, HasLine("ok The manager is running\n"),
                               HasLine("ok The agent is running\n"),
                               HasLine("ok It has the hub's 1 federated LocalQueue\n")));
  EXPECT_THAT(User({{"hub", hub.credentials()}}).run({"doctor", "worker-2"}).out,
              AllOf(lacks_both, HasLine("skipped Whether the agent is running")));

  const Json report = Json::parse(admin.run({"doctor", "worker-2", "-o", "json"}).out).value();
  for (const Json& finding : report["clusters"].item(1)["findings"].items()) {
    const Outcome mended = Command({"env", "KUBECONFIG=" + settings()->kubeconfig, "sh", "-c",
                                    finding["command"].str()})
                               .wait();
    EXPECT_TRUE(mended.ok) << mended.err;
  }
  EXPECT_THAT(admin.output({"doctor"}), testing::EndsWith("\nNo problems.\n"));
}

TEST_F(PluginWorkers, DoctorNamesPoliciesThatRedispatchAndItsCommandMakesThemWait) {
  add_worker_queues();
  federate({.policy = "{onWorkerLost: Redispatch}"});
  hub.create(multikueue_config("unused", {"worker-1"}));
  const Ref unused = hub.create(dispatch_policy("unused", "{onWorkerLost: Redispatch}"));
  hub.create(multikueue_config("fenced", {"worker-1"}));
  const Ref fenced = hub.create(dispatch_policy("fenced", "{onWorkerLost: Fence}"));
  await_set_up();
  const Ref used = hub.ref(kinds::kDispatchPolicy, {.name = scoped("dispatch")});
  const auto names = [](const Ref& policy) {
    return HasLine("warning DispatchPolicy " + policy.key.name + " says onWorkerLost: Redispatch");
  };
  EXPECT_THAT(admin.output({"doctor", "worker-1"}), AllOf(names(used), Not(names(unused))));
  const Words everywhere{"kubectl-kferry", "--kubeconfig", settings()->kubeconfig,
                         "--context",      "hub",          "doctor",
                         "worker-1"};
  EXPECT_THAT(Command(everywhere).wait().out,
              AllOf(names(used), names(unused), Not(names(fenced))));

  const Json report = admin.json({"doctor", "worker-1"});
  for (const Json& finding : report["clusters"].item(0)["findings"].items()) {
    const Outcome mended = Command({"env", "KUBECONFIG=" + settings()->kubeconfig, "sh", "-c",
                                    finding["command"].str()})
                               .wait();
    EXPECT_TRUE(mended.ok) << mended.err;
  }
  eventually(used, field("spec.onWorkerLost", "Wait"));
  EXPECT_THAT(admin.output({"doctor", "worker-1"}), testing::EndsWith("\nNo problems.\n"));
}

TEST_F(PluginWorkers, DoctorListsWhatKueueHasInUseAndKferryLacks) {
  add_namespace(hub);
  hub.create(namespaced(kinds::kConfigMap, "kueue-manager-config").with(R"(data:
  controller_manager_config.yaml: |
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    featureGates: {PriorityBoost: true})"));
  hub.create(multikueue_config("fleet", {"worker-1"}).with("spec.quotaManagement", "Automated"));
  const Outcome found = admin.run({"doctor", "worker-1", "--system-namespace", test_namespace()});
  EXPECT_FALSE(found.ok);
  EXPECT_THAT(
      found.out,
      AllOf(HasLine("problem Kueue's configuration: featureGates.PriorityBoost: is always false"),
            HasLine("kferry would rewrite its queues' quota\n")));
}

}  // namespace
}  // namespace kferry::e2e

// Queues that are set up in one place.
#include "e2e/harness/chart_values.h"
#include "e2e/harness/hub_account_fixture.h"
#include "e2e/harness/nodes.h"
#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

using testing::HasSubstr;

constexpr std::string_view kEnforce = "pod-security.kubernetes.io/enforce";

// Only worker-1 allows it.
class Sync : public HubAccount {
 public:
  static void SetUpTestSuite() {
    values().emplace().apply({{"worker-1", "hubAccess: {sync: true}"}});
  }
  static void TearDownTestSuite() { values().reset(); }

 protected:
  // The worker has a ClusterQueue, and neither the namespace nor a LocalQueue.
  Queue add_team(TestCluster& worker) {
    worker.create(flavor({}));
    worker.create(cluster_queue({}).with("spec.namespaceSelector", Json::object()));
    delete_at_end(namespace_on(worker));
    return federate({.clusters = {worker.name()}, .policy = "sync: {}"});
  }

  static Ref namespace_on(TestCluster& worker) {
    return worker.ref(kinds::kNamespace, {.name = test_namespace()});
  }

  const Ref rules = hub.ref(kinds::kDispatchPolicy, {.name = scoped("dispatch")});

 private:
  static std::optional<ChartValues>& values() {
    static std::optional<ChartValues> applied;
    return applied;
  }
};

TEST_F(Sync, ATeamThatIsAddedOnTheHubAloneRunsAJobOnAWorker) {
  const Queue team = add_team(worker1);
  const Ref train = submit(job("train", {.script = "true"}));
  eventually(train, complete(), kWhilePoliciesLearn);
  at_some_time(train.on(worker1), complete());
  EXPECT_TRUE(labelled(kEnforce, "baseline").holds(namespace_on(worker1).fetch()));
  eventually(rules, is_true(condition::kSynced));

  const Ref theirs = team.local.on(worker1);
  theirs.remove();
  eventually("it is made again", [&] { return theirs.incarnations() == 2; });
  train.remove();
  team.local.remove();
  eventually(theirs, gone());
  EXPECT_FALSE(decode_meta(namespace_on(worker1).fetch()).deleting);
}

TEST_F(Sync, LeavesAloneWhatItDidNotMake) {
  const Queue theirs = add_queue(worker1);
  const Queue team = federate({.clusters = {"worker-1"}, .policy = "sync: {}"});
  eventually(rules, is_true(condition::kSynced));
  team.local.remove();
  consistently(theirs.local, !e2e::deleting() && !labelled(label::kOrigin));
}

TEST_F(Sync, DoesNotOpenANamespaceThatTheWorkerHas) {
  add_namespace(worker1);
  const Queue team = add_team(worker1);
  eventually(rules, is_false(condition::kSynced) && says(condition::kSynced, "is not open"));
  currently(team.local.on(worker1), gone());
}

TEST_F(Sync, AWorkerThatDoesNotAllowItIsNamedWithTheRemedy) {
  add_team(worker2);
  eventually(rules,
             says(condition::kSynced, "worker-2") && says(condition::kSynced, "hubAccess.sync"));
}

TEST_F(Sync, TheWorkerRefusesAnythingElse) {
  caller = credentials_in(hub.ref(kinds::kSecret, {std::string(kSystemNamespace), "worker-1"}));
  const Queue theirs = add_queue(worker1);
  const auto space = [](const std::string& its_name, std::string_view level) {
    Manifest made{&kinds::kNamespace, new_object(kinds::kNamespace, {.name = its_name})};
    return made.with("metadata.labels", Json::object({{std::string(label::kOrigin), "multikueue"},
                                                      {std::string(kEnforce), level}}));
  };
  EXPECT_EQ(creating(space(name, "baseline")), "allowed");
  EXPECT_THAT(creating(space(name, "privileged")), HasSubstr("must enforce Pod Security"));
  EXPECT_THAT(creating(space(name, "baseline").with("metadata.labels.trusted", "yes")),
              HasSubstr("no other labels"));
  EXPECT_THAT(creating(space("kube-new", "baseline")), HasSubstr("system namespace"));
  EXPECT_THAT(deleting(namespace_on(worker1)), HasSubstr("cannot delete"));
  EXPECT_THAT(deleting(theirs.local), HasSubstr("carry its origin"));
  Manifest opener = local_queue({}).with("metadata.namespace", "kube-system");
  opener.json.edit_at("metadata.labels").edit(label::kOrigin) = "multikueue";
  EXPECT_THAT(creating(opener), HasSubstr("only in namespaces that it has made"));
}

using QuotaFromNodes = Fixture;

TEST_F(QuotaFromNodes, FollowsTheReadyNodesOfEachFlavor) {
  const std::vector<Ref> nodes =
      add_nodes(worker1, {{.name = "a", .cpu = "4", .labels = {{"gpu", "a100"}}},
                          {.name = "b", .cpu = "2", .labels = {{"gpu", "a100"}}},
                          {.name = "c", .cpu = "3", .labels = {{"gpu", "t4"}}}});
  worker1.create(node_flavor("a100", {{"gpu", "a100"}}));
  worker1.create(node_flavor("t4", {{"gpu", "t4"}}));
  const Ref queue = worker1.create(cluster_queue({.more = own(R"(
resourceGroups:
  - coveredResources: [cpu]
    flavors:
      - {name: $a100, resources: [{name: cpu, nominalQuota: 0}]}
      - {name: $t4, resources: [{name: cpu, nominalQuota: 0}]})")})
                                       .with_annotation(annotation::kQuotaFromNodes, "true"));
  const auto quotas = [](const char* a100, const char* t4) {
    return field("spec.resourceGroups.0.flavors.0.resources.0.nominalQuota", a100) &&
           field("spec.resourceGroups.0.flavors.1.resources.0.nominalQuota", t4);
  };
  eventually(queue, quotas("6", "3"));
  cordon(nodes[1]);
  eventually(queue, quotas("4", "3"));
  fail_node(nodes[2]);
  eventually(queue, quotas("4", "0"));
  recover_node(nodes[2]);
  eventually(queue, quotas("4", "3"));
}

using TeamsInValues = Fixture;

TEST_F(TeamsInValues, OneChangeOfTheHubsValuesLetsATeamRunJobs) {
  const std::string& team = test_namespace();
  const std::string flavors = own("flavors: {$fast: {}}\n");
  ChartValues values;
  values.apply(
      {{"worker-1",
        flavors + own("hubAccess: {sync: true}\n"
                      "queue: {name: $shared, quota: {$fast: {cpu: 1}}, fromNodes: true}")}});
  values.apply({{"hub", flavors + own(fmt::format(R"(
workers: [worker-1]
policy: {{sync: {{clusterQueue: $shared}}}}
cohorts: {{$research: {{quota: {{$fast: {{cpu: 1}}}}}}}}
teams: {{{}: {{quota: {{$fast: {{cpu: 0}}}}, cohort: $research}}}})",
                                                  team))}});
  for (TestCluster* cluster : {&hub, &worker1}) {
    cluster->at_end([cluster, team] {
      std::ignore = cluster->try_call(
          {Action::Verb::Delete, &kinds::kNamespace, {.name = team}, Json::object()});
    });
  }
  const Ref train = hub.create(job("train", {.queue = team, .script = "true"}));
  eventually(train, complete(), kWhilePoliciesLearn);
  at_some_time(train.on(worker1), complete());
  train.remove();
  await_empty_workers();
}

}  // namespace
}  // namespace kferry::e2e

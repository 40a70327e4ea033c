// A worker that has the quota for a job, but no node that could ever hold it, says so to the hub.
#include "e2e/harness/nodes.h"
#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

constexpr Kind kDaemonSet{"apps", "v1", "DaemonSet", "daemonsets"};

const QueueSpec kAmple{.cpu = "100"};
const StringMap kSsd{{"disk", "ssd"}};

class NodeFit : public Fixture {
 protected:
  NodeFit() {
    worker1.create(node_flavor());
    queue = add_queue(worker1, kAmple);
  }

  void federate_with(std::vector<std::string> clusters,
                     const std::string& policy = "requireNodeFit: true") {
    federate({.clusters = std::move(clusters), .policy = policy, .queue = kAmple});
  }

  // Waits until worker-1 has the job, and fails if it had turned it down before.
  Ref expect_accepted(const Ref& work) {
    Ref copy = await_copy(work);
    always(work.workload().on(worker1), !waits_for("NoNodeFits"));
    always(work.workload(), never_evicted());
    return copy;
  }

  Queue queue;
};

struct Misfit {
  std::string name;
  Work work;
  // Merge patches for the Job's Pod spec and its container.
  std::string pod_spec = "{}";
  std::string container = "{}";
  // What is done to worker-1's two nodes, which have 4 cpu each.
  std::function<void(const Ref&)> to_first = [](const Ref&) {};
  std::function<void(const Ref&)> to_second = to_first;
  // The counts include the worker's two standing nodes, which are not of the flavor.
  std::string summary;
  std::vector<std::string> causes;
};

void allow_no_pods(const Ref& node) {
  node.update_status([](Json& status) { status.edit_at("allocatable.pods") = "0"; });
}

void run_a_daemon(const Ref& node) {
  const std::string name = "on-" + node.key.name;
  Manifest daemons =
      on_test_nodes(
          deployment(name,
                     {.queue = "", .cpu = "2", .node_selector = {{kHostname, node.key.name}}}))
          .with("{kind: DaemonSet, spec: {replicas: null}}");
  daemons.kind = &kDaemonSet;
  eventually(node.cluster->create(daemons), counter("status.numberReady", 1));
}

const Misfit kMisfits[] = {
    {.name = "CpuIsShort",
     .work = {.cpu = "5"},
     .summary = "0/4 nodes are available",
     .causes = {"2 insufficient cpu"}},
    {.name = "NoMorePodsAreAllowed",
     .to_first = allow_no_pods,
     .summary = "0/4 nodes are available",
     .causes = {"2 insufficient pods"}},
    {.name = "TheSelectorMatchesNoNode",
     .work = {.node_selector = kSsd},
     .summary = "0/4 nodes are available",
     .causes = {"4 not matching the node selector or affinity"}},
    {.name = "TheAffinityMatchesNoNode",
     .pod_spec = R"(
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [ssd, nvme]}]}])",
     .summary = "0/4 nodes are available",
     .causes = {"4 not matching the node selector or affinity"}},
    {.name = "ATaintIsNotTolerated",
     .to_first =
         [](const Ref& node) { add_taint(node, "{key: gpu, value: broken, effect: NoSchedule}"); },
     .summary = "0/4 nodes are available",
     .causes = {"2 with untolerated taint gpu=broken:NoSchedule"}},
    {.name = "TheNodesAreCordoned",
     .to_first = [](const Ref& node) { cordon(node); },
     .summary = "0/4 nodes are available",
     .causes = {"2 cordoned"}},
    {.name = "TheNodesAreNotReady",
     .to_first = [](const Ref& node) { fail_node(node); },
     .summary = "0/4 nodes are available",
     .causes = {"2 not ready"}},
    {.name = "EachNodeHasItsOwnCause",
     .to_first = [](const Ref& node) { cordon(node); },
     .to_second = allow_no_pods,
     .summary = "0/4 nodes are available",
     .causes = {"1 cordoned", "1 insufficient pods"}},
    {.name = "DaemonSetsTakeTheirShare",
     .work = {.cpu = "3"},
     .to_first = run_a_daemon,
     .summary = "0/4 nodes are available",
     .causes = {"2 insufficient cpu"}},
    {.name = "TheGangIsTooLargeInTotal",
     .work = {.cpu = "2", .pods = 5},
     .summary = "4 nodes have room for 4 of 5 pods",
     .causes = {"2 insufficient cpu"}},
    {.name = "TheGangSharesAHostPort",
     .work = {.pods = 3},
     .container = "ports: [{containerPort: 80, hostPort: 8080}]",
     .summary = "4 nodes have room for 2 of 3 pods",
     .causes = {"2 with a host port in use"}},
    {.name = "TheGangRepelsItself",
     .work = {.pods = 3},
     .pod_spec = R"(
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: train}}})",
     .summary = "4 nodes have room for 2 of 3 pods",
     .causes = {"2 ruled out by pod anti-affinity"}},
};

class NoNodeFits : public NodeFit, public testing::WithParamInterface<Misfit> {};

INSTANTIATE_TEST_SUITE_P(When, NoNodeFits, testing::ValuesIn(kMisfits), ByName());

TEST_P(NoNodeFits, TheHubShowsWhyAndTheJobGoesToTheOtherWorker) {
  const Misfit& misfit = GetParam();
  const std::vector<Ref> nodes = add_nodes(worker1, {{"a"}, {"b"}});
  add_nodes(worker2, {{.name = "c", .cpu = "8", .labels = kSsd},
                      {.name = "d", .cpu = "8", .labels = kSsd},
                      {.name = "e", .cpu = "8", .labels = kSsd}});
  worker2.create(node_flavor());
  add_queue(worker2, kAmple);
  federate_with({"worker-1", "worker-2"});
  // While worker-2 is full, the hub has time to show the other's answer.
  const Ref blocker = submit(worker2, bare_workload("blocker", {.cpu = kAmple.cpu}));
  misfit.to_first(nodes[0]);
  misfit.to_second(nodes[1]);
  eventually(blocker, admitted());

  const Ref train = submit(
      with_container(with_pod_spec(job("train", misfit.work), misfit.pod_spec), misfit.container)
          .with("spec.template.metadata.labels.app", "train"));
  const std::string summary = own("no node fits in flavor $main: ") + misfit.summary + ": ";
  at_some_time(
      train.workload().on(worker1),
      waits_for("NoNodeFits") && annotated(annotation::kRequireNodeFit, "true") &&
          says(condition::kQuotaReserved, "couldn't assign flavors to pod set main: " + summary));
  Check shown = dispatch("Waiting", "worker-1: rejected (") && dispatch("Waiting", summary);
  for (const std::string& cause : misfit.causes) shown = shown && dispatch("Waiting", cause);
  eventually(train.workload(), shown);

  blocker.remove();
  eventually(train.on(worker2), counter("status.ready", misfit.work.pods));
  always(train.workload().on(worker1), !reserved());
}

TEST_F(NodeFit, ABusyNodeIsNoReasonToReject) {
  const Ref node = add_node(worker1, {"a"});
  federate_with({"worker-1"});
  const Ref other = submit(worker1, on_test_nodes(pod("other", {.queue = "", .cpu = "3"})));
  eventually(other, runs_on(node));

  const Ref copy = expect_accepted(submit(pod("serve", {.cpu = "3"})));
  eventually(copy, is_false("PodScheduled", "Unschedulable"));
  finish(other);
  eventually(copy, runs_on(node));
}

TEST_F(NodeFit, AConstraintThatCannotBeJudgedIsNoReasonToReject) {
  add_node(worker1, {"a"});
  federate_with({"worker-1"});
  const std::pair<std::string, std::string> constraints[] = {
      {"pod-affinity", R"(
affinity:
  podAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: absent}}})"},
      {"spread", R"(
topologySpreadConstraints: [{maxSkew: 1, topologyKey: absent, whenUnsatisfiable: DoNotSchedule}])"},
      {"volume", R"(
volumes:
  - name: podinfo
    ephemeral:
      volumeClaimTemplate:
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Pi}}})"},
      {"scheduler", "{schedulerName: another, nodeSelector: {absent: label}}"}};
  for (const auto& [name, constraint] : constraints) {
    expect_accepted(submit(with_pod_spec(job(name), constraint)));
  }
}

TEST_F(NodeFit, AnAutoscaledFlavorNeedsNoNodeYet) {
  worker1.ref(kinds::kResourceFlavor, {.name = scoped("main")})
      .patch(R"(metadata: {annotations: {kferry.io/autoscaled: "true"}})");
  federate_with({"worker-1"});
  const Ref copy = expect_accepted(submit(pod("serve")));
  eventually(copy, is_false("PodScheduled", "Unschedulable"));
  eventually(copy, runs_on(add_node(worker1, {"scaled-up"})));
}

TEST_F(NodeFit, AWorkerWithClusterAutoscalerTakesWhatItRejectedWithout) {
  federate_with({"worker-1"});
  eventually(submit(job("before")).workload(),
             dispatch("Rejected", "If nodes are added on demand, set kferry.nodeFit.autoscaled"));
  worker1.create(namespaced(kinds::kConfigMap, "cluster-autoscaler-status")
                     .with("metadata.namespace", "kube-system"));
  const Ref train = submit(job("train", {.cpu = "2"}));
  eventually(train.workload(), is_true(condition::kPodProblem, "Unschedulable"));
  add_node(worker1, {"scaled-up"});
  eventually(train, counter("status.ready", 1));
}

TEST_F(NodeFit, AJobThatGetsNoNodeInTimeMovesOn) {
  restart_with(agent1, "kferry: {nodeFit: {autoscaled: true, scaleUpTimeout: 3s}}");
  add_queue(worker2, kAmple);
  federate_with({"worker-1", "worker-2"}, "dispatcher: BestFit");
  const Ref train = submit(job("train"));
  eventually(train.on(worker2), counter("status.ready", 1));
  at_some_time(train.workload(), says(condition::kEvicted, "It got no node within 3s"));
  EXPECT_EQ(runs_of(train), 1U);
}

TEST_F(NodeFit, IsNotCheckedIfThePolicyDoesNotAsk) {
  add_node(worker1, {"a"});
  federate_with({"worker-1"}, "requireNodeFit: false");
  expect_accepted(submit(job("train", {.cpu = "5"})));
}

TEST_F(NodeFit, IsNotCheckedWithoutAPolicy) {
  add_node(worker1, {"a"});
  federate_with({"worker-1"}, "");
  expect_accepted(submit(job("train", {.cpu = "5"})));
}

TEST_F(NodeFit, AFlavorWhoseNodesAreTooSmallIsPassedOverForTheNext) {
  const std::vector<Ref> nodes =
      add_nodes(worker1, {{.name = "small", .cpu = "2", .labels = {{"size", "small"}}},
                          {.name = "large", .cpu = "8", .labels = {{"size", "large"}}}});
  worker1.create(node_flavor("small", {{"size", "small"}}));
  worker1.create(node_flavor("large", {{"size", "large"}}));
  queue.cluster.patch(own(R"(
spec:
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - {name: $small, resources: [{name: cpu, nominalQuota: 100}]}
        - {name: $large, resources: [{name: cpu, nominalQuota: 100}]})"));
  eventually(queue.cluster, has("status.flavorsUsage.1"));
  federate_with({"worker-1"});

  eventually(expect_accepted(submit(pod("light", {.cpu = "1"}))), runs_on(nodes[0]));
  eventually(expect_accepted(submit(pod("heavy", {.cpu = "5"}))), runs_on(nodes[1]));
}

TEST_F(NodeFit, TheHubFallsBackOnlyToNodesThatFit) {
  add_node(worker1, {"a"});
  add_node(hub, {.name = "small", .cpu = "2"});
  hub.create(node_flavor("local"));
  add_queue(hub, {.name = "local", .cpu = "100"});
  federate_with({"worker-1"}, "{requireNodeFit: true, fallback: {localQueue: local}}");
  const Ref serve = submit(pod("serve", {.cpu = "5"}));
  eventually(serve.workload(),
             dispatch("Rejected", "hub: ") &&
                 dispatch("Rejected",
                          own("no node fits in flavor $local: 0/3 nodes are available: "
                              "2 not matching the node selector or affinity, 1 insufficient cpu")));
  always(serve, gated());

  eventually(serve, runs_on(add_node(hub, {.name = "large", .cpu = "8"})));
}

class RejectedForItsNodes : public NodeFit {
 protected:
  // Once the Pod is rejected, its back-off is drawn out so that no test could sit through it.
  Ref submit_in_vain() {
    federate_with({"worker-1"});
    Ref serve = submit(pod("serve", {.cpu = "3", .node_selector = kSsd}));
    eventually(serve.workload(), dispatch("Rejected", "no node fits") && !reserved() &&
                                     has("status.requeueState.requeueAt"));
    serve.workload().update_status([](Json& status) {
      status.edit_at("requeueState.requeueAt") = format_time(loop().now().wall + 5min);
    });
    return serve;
  }
};

TEST_F(RejectedForItsNodes, AJobRunsAsSoonAsANodeThatFitsJoins) {
  const Ref serve = submit_in_vain();
  add_node(worker1, {.name = "small", .cpu = "2", .labels = kSsd});
  consistently(serve.workload(), !reserved());

  const Ref large = add_node(worker1, {.name = "large", .labels = kSsd});
  eventually(serve.on(worker1), runs_on(large));
  eventually(queue.local, is_true(condition::kVerdictsLapsed));
}

TEST_F(RejectedForItsNodes, AJobRunsAsSoonAsANodeIsUncordoned) {
  const Ref node = add_node(worker1, {.name = "a", .labels = kSsd});
  cordon(node);
  const Ref serve = submit_in_vain();
  uncordon(node);
  eventually(serve.on(worker1), runs_on(node));
}

TEST_F(RejectedForItsNodes, AJobRunsAsSoonAsANodeRecovers) {
  const Ref node = add_node(worker1, {.name = "a", .labels = kSsd});
  fail_node(node);
  const Ref serve = submit_in_vain();
  recover_node(node);
  eventually(serve.on(worker1), runs_on(node));
}

TEST_F(RejectedForItsNodes, AJobRunsAsSoonAsANodeIsRelabelled) {
  const Ref node = add_node(worker1, {"a"});
  const Ref serve = submit_in_vain();
  relabel(node, "disk", "ssd");
  eventually(serve.on(worker1), runs_on(node));
}

}  // namespace
}  // namespace kferry::e2e

// Topology-aware scheduling: where a Workload is placed, and that its Pods go there.
#include "e2e/harness/topology.h"

#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

const std::string kPodSet = "status.admission.podSetAssignments.0.";
const QueueSpec kPlenty{.cpu = "100", .more = "preemption: {withinClusterQueue: LowerPriority}"};

// Each Pod takes one cpu.
Manifest gang(std::string_view name, int pods, std::string priority_class = "") {
  return job(name, {.cpu = "1", .pods = pods, .priority_class = std::move(priority_class)});
}

Manifest in_one_rack(Manifest work) { return asking(std::move(work), "required-topology", kRack); }

Check finds_room_for(int some, int all) {
  return waits_for("TopologyPlacementFailed") &&
         says(condition::kQuotaReserved,
              fmt::format(R"(topology "{}" allows to fit only {} out of {} pod(s))",
                          scoped("racks"), some, all));
}

// Waits until all of the Job's Pods run, and compares their nodes with the assignment.
void expect_pods_as_assigned(const Ref& work, const Ref& workload) {
  eventually(work, field("status.ready", work.now().at("spec.parallelism")));
  for (const auto& [node, count] : domains_of(workload.now())) {
    EXPECT_EQ(std::ssize(live_pods_on(work.cluster->ref(kinds::kNode, {.name = scoped(node)}))),
              count)
        << node;
  }
  for (const Ref& each : work.pods()) {
    EXPECT_TRUE(field("spec.schedulingGates.0.name", gate::kTopology).holds(each.versions()[0]));
    currently(each, entry("spec.nodeSelector", kHostname, each.now().at("spec.nodeName").str()));
  }
}

class Topologies : public QuotaFixture {
 protected:
  // The racks hold 4, 1 and 3 Pods, and the blocks 5 and 3.
  void add_racks(TestCluster& cluster, const Manifest& levels = topology()) {
    nodes = add_nodes(cluster, {racked("a", "b1", "r1", "2"), racked("b", "b1", "r1", "2"),
                                racked("c", "b1", "r2", "1"), racked("d", "b2", "r3", "3")});
    cluster.create(levels);
    cluster.create(topology_flavor());
    add_queue(cluster, kPlenty);
  }

  Ref expect_placed(const Manifest& manifest, const std::map<std::string, int64_t>& counts,
                    Where where = Where::current()) {
    Ref work = submit(manifest, where);
    eventually(work.workload(), placed(counts), kPatience, where);
    expect_pods_as_assigned(work, work.workload());
    return work;
  }

  std::vector<Ref> nodes;
};

TEST_F(Topologies, AQueueIsInactiveUntilItsTopologyExists) {
  hub.create(topology_flavor());
  const Ref queue = hub.create(cluster_queue({}));
  eventually(queue, is_false(condition::kActive, "TopologyNotFound"));
  hub.create(topology());
  eventually(queue, is_true(condition::kActive));
}

TEST_F(Topologies, ARequiredLevelKeepsAllPodsInOneDomain) {
  add_racks(hub);
  eventually(submit(in_one_rack(gang("wide", 5))).workload(), finds_room_for(4, 5));
  const Ref train = expect_placed(in_one_rack(gang("train", 4)), {{"a", 2}, {"b", 2}});
  currently(train.workload(),
            field("spec.podSets.0.topologyRequest.required", kRack) &&
                field(kPodSet + "topologyAssignment.levels", Json::array({kHostname})) &&
                !has(kPodSet + "delayedTopologyRequest"));
}

TEST_F(Topologies, APreferredLevelIsKeptIfPossible) {
  add_racks(hub);
  expect_placed(asking(gang("train", 4), "preferred-topology", kRack), {{"a", 2}, {"b", 2}});
}

TEST_F(Topologies, APreferredLevelGivesWayToTheNextOneUp) {
  add_racks(hub);
  expect_placed(asking(gang("train", 5), "preferred-topology", kRack),
                {{"a", 2}, {"b", 2}, {"c", 1}});
}

TEST_F(Topologies, APreferredLevelGivesWayToTheWholeCluster) {
  add_racks(hub);
  expect_placed(asking(gang("train", 8), "preferred-topology", kRack),
                {{"a", 2}, {"b", 2}, {"c", 1}, {"d", 3}});
}

TEST_F(Topologies, UnconstrainedPodsGoWhereverThereIsRoom) {
  add_racks(hub);
  expect_placed(asking(gang("train", 8), "unconstrained-topology", "true"),
                {{"a", 2}, {"b", 2}, {"c", 1}, {"d", 3}});
}

TEST_F(Topologies, AJobThatAsksForNothingIsPlacedIfTheQueueHasOnlyTopologyFlavors) {
  add_racks(hub);
  eventually(submit(gang("wide", 9)).workload(), finds_room_for(8, 9));
  expect_placed(gang("train", 8), {{"a", 2}, {"b", 2}, {"c", 1}, {"d", 3}});
}

TEST_F(Topologies, NoSliceIsSplitBetweenDomains) {
  add_racks(hub);
  const auto in_pairs = [](Manifest work) {
    work = asking(std::move(work), "preferred-topology", kBlock);
    work = asking(std::move(work), "slice-required-topology", kHostname);
    return asking(std::move(work), "slice-size", "2");
  };
  enqueue(in_pairs(gang("wide", 8)), "TopologyPlacementFailed");
  expect_placed(in_pairs(gang("train", 6)), {{"a", 2}, {"b", 2}, {"d", 2}});
}

TEST_F(Topologies, WithoutAHostnameLevelPodsAreSentToARack) {
  add_racks(hub, topology({kBlock, kRack}));
  const Ref train = submit(asking(gang("train", 5), "required-topology", kBlock));
  eventually(train.workload(),
             placed({{"b1/r1", 4}, {"b1/r2", 1}}) &&
                 field(kPodSet + "topologyAssignment.levels", Json::array({kBlock, kRack})));
  eventually(train, counter("status.ready", 5));
  for (const Ref& each : train.pods()) {
    currently(each, entry("spec.nodeSelector", kBlock, "b1") && entry("spec.nodeSelector", kRack) &&
                        !entry("spec.nodeSelector", kHostname));
  }
}

TEST_F(Topologies, TheRanksOfAnIndexedJobFollowTheOrderOfTheDomains) {
  add_racks(hub);
  const Ref train = expect_placed(
      asking(gang("train", 8), "preferred-topology", kRack).with("spec.completionMode", "Indexed"),
      {{"a", 2}, {"b", 2}, {"c", 1}, {"d", 3}});
  std::vector<std::string> node_of_rank;
  for (const auto& [node, count] : domains_of(train.workload().now())) {
    node_of_rank.insert(node_of_rank.end(), static_cast<size_t>(count), scoped(node));
  }
  for (const Ref& each : train.pods()) {
    const Json labels = each.now().at("metadata.labels");
    const size_t rank = std::stoul(labels["batch.kubernetes.io/job-completion-index"].str());
    currently(each, field("spec.nodeName", node_of_rank.at(rank)));
  }
}

struct Ranking {
  std::string name;
  std::string label;
  int first = 0;
  std::string metadata = "{}";
};

class Ranks : public Topologies, public testing::WithParamInterface<Ranking> {};

TEST_P(Ranks, OfAPodGroupFollowTheOrderOfTheDomainsAndNotOfItsNames) {
  constexpr int kSize = 8;
  add_racks(hub);
  std::vector<Ref> by_rank;
  for (int rank = 0; rank < kSize; ++rank) {
    Manifest each = member(fmt::format("p{}", (rank * 3 + 5) % kSize), kSize, {.cpu = "1"})
                        .with("metadata: " + GetParam().metadata);
    each.json.edit_at("metadata.labels").edit(GetParam().label) =
        std::to_string(GetParam().first + rank);
    by_rank.push_back(submit(asking(each, "preferred-topology", kRack)));
  }
  const Ref workload = hub.ref(kinds::kWorkload, {test_namespace(), std::string(kGroup)});
  eventually(workload, placed({{"a", 2}, {"b", 2}, {"c", 1}, {"d", 3}}));
  auto pod = by_rank.begin();
  for (const auto& [node, count] : domains_of(workload.now())) {
    for (int64_t i = 0; i < count; ++i) eventually(*pod++, field("spec.nodeName", scoped(node)));
  }
}

INSTANTIATE_TEST_SUITE_P(
    By, Ranks,
    testing::Values(Ranking{"KueuesLabel", "kueue.x-k8s.io/pod-group-pod-index"},
                    Ranking{"AnotherLabelWithAnOffset", "rank", 1,
                            "{annotations: {kueue.x-k8s.io/pod-group-pod-index-label: rank, "
                            "kueue.x-k8s.io/pod-index-offset: '1'}}"}),
    ByName());

TEST_F(Topologies, APlainPodIsUngatedOntoItsNode) {
  add_racks(hub);
  const Ref serve = submit(in_one_rack(pod("serve", {.cpu = "3"})));
  eventually(serve.workload(), placed({{"d", 1}}));
  eventually(serve, runs_on(nodes[3]));
  always(serve, has("spec.schedulingGates") || entry("spec.nodeSelector", kHostname, scoped("d")));

  eventually(submit(in_one_rack(pod("second", {.cpu = "3"}))).workload(),
             waits_for("TopologyPlacementFailed") &&
                 says(condition::kQuotaReserved, "doesn't allow to fit any of"));
}

TEST_F(Topologies, AJobWaitsForRoomAndStartsWhenAnotherFinishes) {
  add_racks(hub);
  const Ref first = expect_placed(in_one_rack(gang("first", 4)), {{"a", 2}, {"b", 2}});
  // The first one's Pods are counted once, although both they and its assignment take room.
  const Ref second = submit(asking(gang("second", 5), "required-topology", kBlock));
  eventually(second.workload(), finds_room_for(3, 5));

  finish(first);
  eventually(second.workload(), placed({{"a", 2}, {"b", 2}, {"c", 1}}));
  expect_pods_as_assigned(second, second.workload());
}

TEST_F(Topologies, PodsOutsideAnyQueueTakeRoomToo) {
  add_racks(hub);
  const Ref other = submit(on_test_nodes(
      pod("other", {.queue = "", .cpu = "1", .node_selector = {{kHostname, scoped("a")}}})));
  eventually(other, runs_on(nodes[0]));
  const Ref train = submit(in_one_rack(gang("train", 4)));
  eventually(train.workload(), finds_room_for(3, 4));

  finish(other);
  eventually(train.workload(), placed({{"a", 2}, {"b", 2}}));
}

TEST_F(Topologies, AJobWaitsForRoomAndStartsWhenANodeJoins) {
  add_racks(hub);
  const Ref train = enqueue(in_one_rack(gang("train", 5)), "TopologyPlacementFailed");
  add_node(hub, racked("e", "b2", "r3", "2"));
  eventually(train, placed({{"d", 3}, {"e", 2}}));
}

TEST_F(Topologies, OnlyTheJobInTheWayIsPreemptedAlthoughQuotaIsFree) {
  add_racks(hub);
  const Ref in_the_way = expect_placed(in_one_rack(gang("first", 4, "low")), {{"a", 2}, {"b", 2}});
  const Ref elsewhere = expect_placed(in_one_rack(gang("second", 3, "low")), {{"d", 3}});

  const Ref urgent = submit(in_one_rack(gang("urgent", 4, "high")));
  eventually(urgent.workload(), placed({{"a", 2}, {"b", 2}}));
  eventually(urgent, counter("status.ready", 4));
  eventually(in_the_way.workload(), evicted_once("Preempted") && !reserved());
  always(elsewhere.workload(), never_evicted());
}

TEST_F(Topologies, TheHubLeavesPlacementToTheWorker) {
  add_racks(worker1);
  federate({.clusters = {"worker-1"}, .queue = kPlenty});
  const Ref train = submit(in_one_rack(gang("train", 4)));
  const std::string delayed = kPodSet + "delayedTopologyRequest";

  EXPECT_LT(moment(train.workload(), reserved() && field(delayed, "Pending")),
            moment(train.workload(), admitted() && field(delayed, "Ready")));
  always(train.workload(),
         !has(kPodSet + "topologyAssignment") && !(admitted() && field(delayed, "Pending")));
  const Ref copy = train.workload().on(worker1);
  eventually(copy, placed({{"a", 2}, {"b", 2}}));
  expect_pods_as_assigned(await_copy(train), copy);
  finish(train.on(worker1));
  eventually(train, complete());
}

TEST_F(Topologies, AWorkerRejectsWhatNoRackCouldHoldButNotWhatMustWait) {
  add_racks(worker1);
  federate({.clusters = {"worker-1"}, .policy = "requireNodeFit: true", .queue = kPlenty});
  const Ref wide = submit(in_one_rack(gang("wide", 5))).workload();
  const Ref wide_copy = wide.on(worker1);
  at_some_time(wide, dispatch("Rejected", "allows to fit only 4 out of 5 pod(s)"));
  at_some_time(wide_copy, waits_for("NoNodeFits"));

  await_running(await_copy(submit(in_one_rack(gang("first", 4)))));
  const Ref second = submit(in_one_rack(gang("second", 4))).workload();
  eventually(second, dispatch("Waiting", "worker-1: full ("));
  eventually(second.on(worker1), finds_room_for(3, 4));
}

}  // namespace
}  // namespace kferry::e2e

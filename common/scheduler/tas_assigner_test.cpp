// Admission where nodes matter: node fit, and placement by topology.
#include <gmock/gmock.h>

#include <random>

#include "common/api/names.h"
#include "common/fit/check.h"
#include "common/scheduler/testing/testbed.h"

namespace kferry::scheduler {
namespace {

using namespace testing;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kPreempting = "{preemption: {withinClusterQueue: LowerPriority}}";
constexpr std::string_view kTwoFlavors = R"({preemption: {withinClusterQueue: LowerPriority},
  resourceGroups: [{coveredResources: [cpu], flavors: [
    {name: default, resources: [{name: cpu, nominalQuota: 20}]},
    {name: second, resources: [{name: cpu, nominalQuota: 20}]}]}]})";

struct Racks : Testbed {
  // Two racks of two nodes, with 4 cpu each.
  Racks() {
    put<Topology>(rack_topology());
    put<ResourceFlavor>(
        with(flavor("default"), "spec: {topologyName: racks, nodeLabels: {block: b}}"));
    for (const std::string name : {"x1", "x2", "y1", "y2"}) {
      put<fit::Node>(node(name, "4", fmt::format("{{block: b, rack: '{}'}}", name[0])));
    }
  }

  void gang(const std::string& name, const std::string& queue, int pods, int priority = 0,
            std::string_view request = "{required: rack}") {
    Json object = make_workload(name, queue, "2");
    Json& pod_set = object.edit_at("spec.podSets").edit_items().front();
    pod_set.edit("count") = pods;
    pod_set.edit("topologyRequest") = yaml(request);
    object.edit_at("spec.priority") = priority;
    add(std::move(object));
  }

  std::string where(const std::string& name) {
    settle();
    const std::optional<Admission>& admission = get(name).status.admission;
    if (!admission) return why(name).reason;
    std::string text;
    for (const auto& [values, count] : admission->pod_sets[0].topology.value().domains) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", values[0], count);
    }
    return text;
  }
};

class Topologies : public ::testing::Test, public Racks {};

TEST_F(Topologies, QueuesThatShareNodesNeverGetTheSameRoom) {
  for (const std::string name : {"a", "b", "c"}) {
    add_queue(name, "20", name == "c" ? "{}" : "{cohortName: all}");
    gang(name, name, 3);
  }
  settle();
  EXPECT_THAT(running(), ElementsAre("a", "b"));
  EXPECT_EQ(where("a") + ", " + where("b"), "x1=2 x2=1, y1=2 y2=1");
  EXPECT_THAT(why("c").message, HasSubstr("allows to fit only 1 out of 3 pod(s)"));
  remove("b");
  EXPECT_EQ(where("c"), "y1=2 y2=1");
}

TEST_F(Topologies, PreemptsForRoomAndKeepsItFromOthers) {
  add_queue("q", "99", kPreempting);
  add_queue("other", "99");
  gang("small", "q", 1, 1);
  gang("large", "q", 4, 0);
  gang("rest", "q", 3, 0);
  ASSERT_EQ(where("small") + ", " + where("rest"), "x1=1, x1=1 x2=2");
  gang("urgent", "q", 4, 1);
  EXPECT_EQ(where("urgent"), "WaitingForPreemptedWorkloads");
  EXPECT_THAT(victims(), ElementsAre("large:InClusterQueue"));
  gang("opportunist", "other", 1, 9);
  settle();
  release_all();
  EXPECT_EQ(where("urgent"), "y1=2 y2=2");
  EXPECT_EQ(where("opportunist"), "TopologyPlacementFailed");
}

TEST_F(Topologies, AFlavorWithRoomIsBetterThanVictims) {
  put<ResourceFlavor>(
      with(flavor("second"), "spec: {topologyName: racks, nodeLabels: {block: c}}"));
  put<fit::Node>(node("z1", "8", "{block: c, rack: z}"));
  add_queue("q", "20", kTwoFlavors);
  gang("low", "q", 8, 0, "{}");
  settle();
  gang("high", "q", 2, 1);
  EXPECT_EQ(where("high"), "z1=2");
  EXPECT_THAT(victims(), ElementsAre());
}

TEST_F(Topologies, ARequestAndAFlavorMustAgree) {
  put<ResourceFlavor>(flavor("second"));
  add_queue("mixed", "20", kTwoFlavors);
  gang("plain", "mixed", 1, 0, "{podIndexLabel: index}");
  gang("lost", "mixed", 1, 0, "{required: zone}");
  settle();
  EXPECT_EQ(flavor_of("plain"), "second");
  EXPECT_EQ(why("lost"),
            (Explanation{
                "NoMatchingFlavor",
                "couldn't assign flavors to pod set main: Flavor \"second\" does not support "
                "TopologyAwareScheduling, flavor default: topology \"racks\" has no level zone"}));
}

TEST_F(Topologies, ACopyWhosePodSetsCouldNeverHaveTheirDomainsAtOnceIsRejected) {
  put<fit::Node>(node("y2", "2", "{block: b, rack: z}"));
  add_queue("q", "20");
  Json offered = with(make_workload("w", "q", "2"), R"(metadata:
  labels: {kueue.x-k8s.io/multikueue-origin: hub}
  annotations: {kferry.io/require-node-fit: "true"})");
  Json::Array& pod_sets = offered.edit_at("spec.podSets").edit_items();
  pod_sets[0] = with(pod_sets[0], "{count: 3, topologyRequest: {required: rack}}");
  pod_sets.push_back(with(pod_sets[0], "name: other"));
  add(std::move(offered));
  EXPECT_EQ(where("w"), "NoNodeFits");
  put<fit::Node>(node("y2", "2", "{block: b, rack: 'y'}"));
  settle();
  EXPECT_THAT(running(), ElementsAre("w"));
}

TEST(RandomTopologies, NoNodeIsOverbookedAndNothingThatFitsWaits) {
  for (int seed = 0; seed < seed_count(40); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random(static_cast<unsigned>(seed));
    const auto roll = [&](unsigned below) { return static_cast<int>(random() % below); };
    Racks racks;
    racks.add_queue("q0", "8",
                    "{cohortName: c, preemption: {withinClusterQueue: LowerPriority, "
                    "reclaimWithinCohort: Any}}");
    racks.add_queue("q1", "99", "{cohortName: c, preemption: {withinClusterQueue: LowerPriority}}");
    racks.add_queue("q2", "99", kPreempting);
    std::map<std::string, int64_t> used;
    const auto settle_and_count = [&] {
      racks.settle();
      used.clear();
      for (const auto& [name, each] : racks.workloads) {
        if (!each->status.reserved()) continue;
        for (const auto& [values, count] : each->status.admission->pod_sets[0].topology->domains) {
          EXPECT_LE(used[values[0]] += count, 2);
        }
      }
    };
    for (int step = 0; step < 25; ++step) {
      racks.gang(fmt::format("w{}", step), fmt::format("q{}", roll(3)), roll(4) + 1, roll(3));
      if (roll(2) == 0) settle_and_count();
      if (const auto victims = racks.victims(); !victims.empty() && roll(2) == 0) {
        racks.release(victims.back().substr(0, victims.back().find(':')));
      }
      if (const std::string name = fmt::format("w{}", roll(25)); racks.workloads.contains(name))
        racks.remove(name);
    }
    for (int laps = 0; settle_and_count(), !racks.victims().empty(); racks.release_all())
      ASSERT_LT(++laps, 50);
    const int64_t most_free = 4 - std::min(used["x1"] + used["x2"], used["y1"] + used["y2"]);
    for (const auto& [name, each] : racks.workloads) {
      EXPECT_TRUE(each->status.reserved() || each->spec.pod_sets[0].count > most_free) << name;
    }
  }
}

class NodeFit : public ::testing::Test, public Testbed {
 protected:
  NodeFit() {
    put<ResourceFlavor>(with(flavor("default"), "spec: {nodeLabels: {size: small}}"));
    put<ResourceFlavor>(with(flavor("second"), "spec: {nodeLabels: {size: large}}"));
    put<fit::Node>(node("small", "4", "{size: small}"));
    add_queue("q", "20", kTwoFlavors);
  }

  void offer(const std::string& name, std::string_view cpu, std::string_view changes = "") {
    add(with(with(make_workload(name, "q", cpu), R"(metadata:
  labels: {kueue.x-k8s.io/multikueue-origin: hub}
  annotations: {kferry.io/require-node-fit: "true"})"),
             changes));
    settle();
  }
};

TEST_F(NodeFit, ItWaitsForANodeAndTakesTheFlavorThatHasOne) {
  offer("w", "5");
  EXPECT_EQ(why("w"), (Explanation{"NoNodeFits",
                                   "couldn't assign flavors to pod set main: no node fits in "
                                   "flavor default: 0/1 nodes are available: 1 "
                                   "insufficient cpu, no node fits in flavor second: 0/1 nodes are "
                                   "available: 1 not matching the node selector or affinity. If "
                                   "nodes are added on demand, set kferry.nodeFit.autoscaled"}));
  put<fit::Node>(node("large", "8", "{size: large}"));
  settle();
  EXPECT_EQ(flavor_of("w"), "second");
}

TEST_F(NodeFit, FullIsNotRejectedUntilItsNodeGoes) {
  submit("own", "q", "20");
  offer("w", "4");
  EXPECT_EQ(why("w").reason, "WaitingForQuota");
  scheduler.update({.name = "small"}, std::shared_ptr<const fit::Node>());
  settle();
  EXPECT_EQ(why("w").reason, "NoNodeFits");
}

TEST_F(NodeFit, NobodyIsPreemptedForWhatCouldNotRun) {
  submit("a", "q", "20");
  submit("b", "q", "20");
  offer("w", "5", "spec: {priority: 9}");
  EXPECT_THAT(victims(), ElementsAre());
}

TEST_F(NodeFit, AnAutoscaledFlavorIsExempt) {
  put<ResourceFlavor>(
      with(flavor("second"), "metadata: {annotations: {kferry.io/autoscaled: 'true'}}"));
  offer("w", "5");
  EXPECT_EQ(flavor_of("w"), "second");
}

TEST_F(NodeFit, AnAutoscalerExemptsEveryFlavorThatDoesNotSayOtherwise) {
  put<ResourceFlavor>(
      with(flavor("default"), "metadata: {annotations: {kferry.io/autoscaled: 'false'}}"));
  offer("w", "5");
  EXPECT_EQ(why("w").reason, "NoNodeFits");
  scheduler.set_has_autoscaler(true);
  settle();
  EXPECT_EQ(flavor_of("w"), "second");
}

TEST_F(NodeFit, AnExtendedResourceMayComeFromADeviceClass) {
  const auto fits = [&] {
    const fit::PodConstraints pod{.requests = {{"example.com/gpu", Quantity::units(2)}},
                                  .scheduler = std::string(kDefaultScheduler)};
    const fit::GangMember member{&pod, 1};
    return !fit::why_no_fit(scheduler.listers().nodes, {&member, 1},
                            fit::ExistingPods::DaemonSetOnly);
  };
  scheduler.update({.name = "gpu"}, std::make_shared<const DeviceClass>(DeviceClass{
                                        .extended_resource = "example.com/gpu", .driver = "a.b"}));
  const ResourceSlice one{.driver = "a.b", .node = "small", .devices = 1};
  scheduler.update_slice(nullptr, &one);
  EXPECT_FALSE(fits());
  scheduler.update_slice(nullptr, &one);
  EXPECT_TRUE(fits());
  scheduler.update_slice(&one, nullptr);
  EXPECT_FALSE(fits());
  const ResourceSlice shared{.driver = "a.b", .devices = 1, .is_shared = true};
  scheduler.update_slice(nullptr, &shared);
  EXPECT_TRUE(fits());
}

TEST_F(NodeFit, AllPodSetsMustFitAtOnce) {
  Json twice = make_workload("w", "q", "3").at("spec.podSets");
  twice.push(with(twice.item(0), "name: other"));
  offer("w", "3", fmt::format("spec: {{podSets: {}}}", twice.dump()));
  EXPECT_EQ(why("w").reason, "NoNodeFits");
}

}  // namespace
}  // namespace kferry::scheduler

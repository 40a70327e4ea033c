#include "common/fit/topology/placement.h"

#include <algorithm>
#include <random>

#include "common/fit/cluster_fixture.h"

namespace kferry::fit {
namespace {

using namespace testing;
using Mode = TopologyRequest::Mode;

const std::string kHost(kHostnameLabel);

// A node's name is its block, its rack and its number, such as "ax1". Each Pod takes one cpu.
struct Racks : Nodes {
  void add(const std::string& name, int cpu) {
    put(node(name, std::to_string(cpu),
             fmt::format("{{block: '{}', rack: '{}'}}", name[0], name[1])));
  }
  void remove(const std::string& name) {
    cluster.update({.name = name}, std::shared_ptr<const Node>());
  }

  std::expected<TopologyAssignment, std::string> try_place(const TopologyRequest& request,
                                                           int64_t count) const {
    const TopologyTree tree(cluster, topology, pod, ExistingPods::NonTas);
    const PodSetRequest pod_set{&tree, &request, count};
    const auto placed = place({&pod_set, 1}, {.added = {&reserved}});
    if (!placed) return std::unexpected(placed.error().why);
    return placed->front();
  }

  std::optional<TopologyAssignment> try_replace(const TopologyRequest& request,
                                                const TopologyAssignment& assignment,
                                                const std::vector<std::string>& failed,
                                                const std::vector<std::string>& group = {}) {
    DomainUsage own;
    own.add(assignment, pod.requests);
    for (const std::string& name : failed) remove(name);
    const TopologyTree tree(cluster, topology, pod, ExistingPods::NonTas);
    return replace_nodes(cluster, {&tree, &request}, group, assignment, failed,
                         {.added = {&reserved, &own}});
  }

  Topology topology = Topology::decode(rack_topology());
  PodConstraints pod = shape("1");
  DomainUsage reserved;
};

std::string text(const TopologyAssignment& assignment) {
  std::vector<std::string> parts;
  parts.reserve(assignment.domains.size());
  for (const auto& [values, count] : assignment.domains)
    parts.push_back(fmt::format("{}={}", fmt::join(values, "/"), count));
  return fmt::format("{}", fmt::join(parts, " "));
}

class Placement : public ::testing::Test, public Racks {
 protected:
  Placement() {
    for (const auto& [name, cpu] :
         {std::pair{"ax1", 4}, {"ax2", 2}, {"ay1", 3}, {"bx1", 1}, {"bx2", 1}, {"by1", 3}})
      add(name, cpu);
  }

  std::string where(const TopologyRequest& request, int64_t count) const {
    const auto placed = try_place(request, count);
    return placed ? text(*placed) : placed.error();
  }
};

TEST_F(Placement, RequiredTakesTheTightestDomainAndTheFewestNodes) {
  EXPECT_EQ(where({Mode::Required, "rack"}, 2), "bx1=1 bx2=1");
  EXPECT_EQ(where({Mode::Required, "rack"}, 4), "ax1=4");
  EXPECT_EQ(where({Mode::Required, "rack"}, 5), "ax1=4 ax2=1");
  EXPECT_EQ(where({Mode::Required, "rack"}, 7),
            "topology \"racks\" allows to fit only 6 out of 7 pod(s)");
}

TEST_F(Placement, PreferredWidensLevelByLevel) {
  EXPECT_EQ(where({Mode::Preferred, "rack"}, 3), "ay1=3");
  EXPECT_EQ(where({Mode::Preferred, "rack"}, 7), "ax1=4 ax2=2 ay1=1");
  EXPECT_EQ(where({Mode::Preferred, "rack"}, 10), "ax1=4 ax2=2 ay1=3 bx1=1");
}

TEST_F(Placement, UnconstrainedFillsGapsFirst) {
  EXPECT_EQ(where({Mode::Unconstrained}, 2), "ax2=2");
  EXPECT_EQ(where({}, 5), "ax2=2 ay1=1 bx1=1 bx2=1");
}

TEST_F(Placement, SlicesStayWhole) {
  EXPECT_EQ(where({Mode::Required, "block", {{kHost, 2}}}, 8), "ax1=4 ax2=2 ay1=2");
  EXPECT_EQ(where({.slices = {{"rack", 4}, {kHost, 2}}}, 8),
            "topology \"racks\" allows to fit only 1 out of 2 slice(s)");
}

TEST_F(Placement, CountsOtherPodsAndReservationsButNoPodTwice) {
  run(pod_on("ax1", "other", "1"));
  reserved.add({{kHost}, {{{"ax1"}, 1}}}, pod.requests);
  run(with(pod_on("ax1", "booked", "1"),
           "metadata: {annotations: {kueue.x-k8s.io/workload: w, "
           "kueue.x-k8s.io/podset-required-topology: rack}}"));
  EXPECT_EQ(where({Mode::Required, "rack"}, 4), "ax1=2 ax2=2");
}

TEST_F(Placement, KeepsPodsApartByTheirPortsAndAntiAffinity) {
  pod = shape("1", "spec: {containers: [{name: c, ports: [{hostPort: 80}]}]}");
  reserved.add({{kHost}, {{{"ax1"}, 1}}}, pod.tas_requests());
  EXPECT_EQ(where({Mode::Required, "block"}, 2), "ax2=1 ay1=1");
  pod = shape("1", anti_affinity("rack"));
  EXPECT_THAT(where({Mode::Required, "block"}, 3), ::testing::HasSubstr("only 2 out of 3"));
  run(with(pod_on("ay1", "sibling", "0"), R"(metadata: {labels: {app: mine},
    annotations: {kueue.x-k8s.io/workload: w, kueue.x-k8s.io/podset-required-topology: rack}})"));
  // Both blocks have a rack y.
  EXPECT_THAT(where({Mode::Required, "block"}, 2),
              ::testing::EndsWith("2 ruled out by pod anti-affinity"));
}

TEST_F(Placement, SaysWhichNodesAreOut) {
  pod = shape("5");
  EXPECT_EQ(where({}, 1),
            "topology \"racks\" doesn't allow to fit any of 1 pod(s). Total nodes: 6; excluded: 6 "
            "insufficient cpu");
}

TEST_F(Placement, WithoutHostnamesNamesEveryLevelAndStillCountsWholePods) {
  topology.levels.pop_back();
  pod = shape("2");
  EXPECT_EQ(where({Mode::Required, "block"}, 4), "a/x=3 a/y=1");
  reserved.add({topology.levels, {{{"a", "x"}, 2}}}, pod.requests);
  EXPECT_EQ(where({}, 4),
            "topology \"racks\" allows to fit only 3 out of 4 pod(s). Total nodes: 6; excluded: 2 "
            "insufficient cpu");
}

TEST_F(Placement, AGroupSharesOneDomain) {
  const TopologyRequest request{.mode = Mode::Required, .level = "rack", .group = "g"};
  const TopologyTree tree(cluster, topology, pod, ExistingPods::NonTas);
  const PodSetRequest pod_sets[] = {{&tree, &request, 1}, {&tree, &request, 3}};
  const auto placed = place(pod_sets, {});
  ASSERT_TRUE(placed);
  EXPECT_EQ(text(placed->at(0)) + ", " + text(placed->at(1)), "ax1=1, ax1=3");
}

TEST(PlacementOfTwoSizes, LeavesTheLargePodsTheirOnlyNode) {
  Racks racks;
  racks.add("ax1", 1);
  racks.add("ax2", 3);
  const PodConstraints large = Racks::shape("2");
  const TopologyTree for_small(racks.cluster, racks.topology, racks.pod, ExistingPods::NonTas);
  const TopologyTree for_large(racks.cluster, racks.topology, large, ExistingPods::NonTas);
  const TopologyRequest request{Mode::Preferred, "rack"};
  const std::vector<PodSetRequest> pod_sets{{&for_small, &request, 2}, {&for_large, &request, 1}};
  const auto placed = place(pod_sets, {});
  ASSERT_TRUE(placed);
  EXPECT_EQ(text(placed->at(0)) + ", " + text(placed->at(1)), "ax1=1 ax2=1, ax2=1");
}

TEST_F(Placement, RefusesRequestsThatTheTopologyCannotServe) {
  EXPECT_EQ(request_mismatch(topology, {Mode::Required, "zone"}),
            "topology \"racks\" has no level zone");
  EXPECT_TRUE(request_mismatch(topology, {Mode::Required, "rack", {{"block", 2}}}));
  EXPECT_TRUE(request_mismatch(topology, {.slices = {{"block", 4}, {"rack", 3}}}));
  EXPECT_TRUE(request_mismatch(topology, {.slices = {{"rack", 0}}}));
  EXPECT_FALSE(request_mismatch(topology, {Mode::Required, "rack", {{"rack", 2}}}));
}

TEST_F(Placement, AReplacementKeepsRanksAndTheRequiredDomain) {
  const TopologyAssignment assignment{{kHost}, {{{"ax1"}, 2}, {{"ax2"}, 2}}};
  EXPECT_FALSE(try_replace({Mode::Required, "rack"}, assignment, {"ax1"}));
  EXPECT_EQ(text(try_replace({Mode::Preferred, "rack"}, assignment, {"ax1"}).value()),
            "ay1=2 ax2=2");
  add("ax3", 2);
  EXPECT_EQ(text(try_replace({Mode::Required, "rack"}, assignment, {"ax1"}).value()),
            "ax3=2 ax2=2");
}

TEST_F(Placement, AReplacementStaysWithItsGroup) {
  const TopologyAssignment leader{{kHost}, {{{"ax2"}, 1}}};
  EXPECT_EQ(text(try_replace({Mode::Required, "rack"}, leader, {"ax2"}, {"ax1"}).value()), "ax1=1");
}

TEST_F(Placement, AReplacementKeepsAPodOffItsSiblingsNodes) {
  pod = shape("1", anti_affinity(kHost));
  const TopologyAssignment assignment{{kHost}, {{{"ax1"}, 1}, {{"ax2"}, 1}}};
  EXPECT_FALSE(try_replace({Mode::Required, "rack"}, assignment, {"ax2"}));
}

// A second, plain account of the rules, by the letters of node names.
class RandomRacks : public Racks {
 public:
  explicit RandomRacks(int seed) : random_(static_cast<unsigned>(seed)) {
    for (const char* rack : {"ax", "ay", "bx", "by"}) {
      for (int i = roll(0, 3); i > 0; --i)
        add(rack + std::to_string(i), cpu_[rack + std::to_string(i)] = roll(0, 5));
    }
    const int level = roll(0, 2);
    request = {static_cast<Mode>(roll(1, 3)), topology.levels[static_cast<size_t>(level)]};
    required_depth_ = request.mode == Mode::Required ? static_cast<size_t>(level) + 1 : 0;
    slice_depth_ = static_cast<size_t>(roll(level, 2)) + 1;
    slice_size_ = roll(1, 3);
    if (slice_size_ > 1) request.slices.push_back({topology.levels[slice_depth_ - 1], slice_size_});
    count = int64_t{slice_size_} * roll(1, 4);
  }

  int roll(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }

  bool could_fit() const {
    std::map<std::string, int> by_slice_domain;
    std::map<std::string, int> by_required;
    for (const auto& [name, cpu] : cpu_) by_slice_domain[name.substr(0, slice_depth_)] += cpu;
    for (const auto& [name, cpu] : by_slice_domain)
      by_required[name.substr(0, required_depth_)] += cpu - cpu % slice_size_;
    return std::ranges::any_of(by_required, [&](const auto& each) { return each.second >= count; });
  }

  void expect_valid(const TopologyAssignment& assignment) const {
    std::map<std::string, int64_t> by_slice_domain;
    std::map<std::string, int64_t> by_required;
    for (const auto& [values, pods] : assignment.domains) {
      EXPECT_TRUE(cluster.node_info(values[0]) != nullptr && pods > 0 &&
                  pods <= cpu_.at(values[0]));
      EXPECT_EQ(std::ranges::count(assignment.domains, values, &TopologyAssignment::Domain::values),
                1);
      by_slice_domain[values[0].substr(0, slice_depth_)] += pods;
      by_required[values[0].substr(0, required_depth_)] += pods;
    }
    for (const auto& [name, pods] : by_slice_domain) EXPECT_EQ(pods % slice_size_, 0);
    EXPECT_THAT(by_required, ::testing::ElementsAre(::testing::Pair(::testing::_, count)));
  }

  TopologyRequest request;
  int64_t count = 0;

 private:
  std::mt19937 random_;
  std::map<std::string, int> cpu_;
  size_t required_depth_ = 0;
  size_t slice_depth_ = 0;
  int slice_size_ = 1;
};

TEST(RandomPlacement, SucceedsExactlyWhenItCanAndStaysValidThroughFailures) {
  int replaced = 0;
  for (int seed = 0; seed < seed_count(200); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    RandomRacks racks(seed);
    const auto placed = racks.try_place(racks.request, racks.count);
    ASSERT_EQ(placed.has_value(), racks.could_fit());
    if (!placed) continue;
    racks.expect_valid(*placed);
    const std::vector<std::string> failed{placed->domains.front().values[0],
                                          placed
                                              ->domains[static_cast<size_t>(racks.roll(
                                                  0, static_cast<int>(placed->domains.size()) - 1))]
                                              .values[0]};
    const auto after = racks.try_replace(racks.request, *placed, failed);
    if (!after) continue;
    ++replaced;
    racks.expect_valid(*after);
    for (const auto& [values, pods] : placed->domains) {
      if (std::ranges::count(failed, values[0]) > 0) continue;
      const auto kept =
          std::ranges::find(after->domains, values, &TopologyAssignment::Domain::values);
      EXPECT_TRUE(kept != after->domains.end() && kept->count >= pods) << "a healthy Pod was moved";
    }
  }
  EXPECT_GT(replaced, 20);
}

}  // namespace
}  // namespace kferry::fit

#include "common/api/topology.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "common/api/testing/objects.h"

namespace kferry {
namespace {

using testing::yaml;

TEST(TopologyAssignment, FactorsOutWhatDomainsShare) {
  const TopologyAssignment assignment{{"block", "rack"},
                                      {{{"b", "r-1.x"}, 2}, {{"b", "r-22.x"}, 3}}};
  EXPECT_EQ(assignment.encode(), yaml(R"(
levels: [block, rack]
slices:
- domainCount: 2
  podCounts: {individual: [2, 3]}
  valuesPerLevel: [{universal: b}, {individual: {prefix: r-, suffix: .x, roots: ["1", "22"]}}])"));
}

TEST(TopologyAssignment, ReadsSeveralSlicesInOrder) {
  const TopologyAssignment read = TopologyAssignment::decode(yaml(R"(
levels: [host]
slices:
- {domainCount: 2, podCounts: {universal: 4}, valuesPerLevel: [{individual: {prefix: z, roots: [b, a]}}]}
- {domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [{universal: c}]})"));
  EXPECT_EQ(read, (TopologyAssignment{{"host"}, {{{"zb"}, 4}, {{"za"}, 4}, {{"c"}, 1}}}));
}

TEST(TopologyAssignment, SurvivesEncodingWhateverTheNamesShare) {
  for (int seed = 0; seed < testing::seed_count(300); ++seed) {
    std::mt19937 random(static_cast<unsigned>(seed));
    TopologyAssignment assignment{.levels = {"a", "b"}};
    for (auto i = random() % 4; i < 4; ++i) {
      auto& domain = assignment.domains.emplace_back(std::vector<std::string>(2), random() % 2 + 1);
      for (std::string& value : domain.values) {
        for (auto letters = random() % 4; letters > 0; --letters) value += "xy"[random() % 2];
      }
      if (std::ranges::count(assignment.domains, domain.values,
                             &TopologyAssignment::Domain::values) > 1)
        assignment.domains.pop_back();
    }
    EXPECT_EQ(TopologyAssignment::decode(assignment.encode()), assignment) << "seed " << seed;
  }
}

std::string request_from(std::string_view short_annotations) {
  Json annotations;
  const Json given = yaml(short_annotations);
  for (const auto& [key, value] : given.members())
    annotations.edit("kueue.x-k8s.io/podset-" + key) = value;
  const Result<Json> request = topology_request_from(annotations);
  return request ? request->dump() : request.error().message;
}

TEST(TopologyRequest, ComesFromAnnotationsOrNamesTheOneThatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"{group-name: g}", "null"},
      {"{required-topology: rack, group-name: g}", R"({"podSetGroupName":"g","required":"rack"})"},
      {"{unconstrained-topology: 'true'}", R"({"unconstrained":true})"},
      {"{slice-required-topology: rack, slice-size: '4'}",
       R"({"podSetSliceRequiredTopology":"rack","podSetSliceSize":4})"},
      {R"({slice-required-topology-constraints: '[{"topology":"rack","size":2}]'})",
       R"([{"size":2,"topology":"rack"}])"},
      {"{required-topology: a, preferred-topology: b}", "only one of the annotations"},
      {"{required-topology: ''}", "podset-required-topology must name a node label"},
      {"{unconstrained-topology: perhaps}", R"(must be "true" or "false")"},
      {"{slice-size: '4'}", "slices need either both"},
      {"{slice-required-topology: rack, slice-size: '0'}",
       "podset-slice-size must give a positive"},
      {"{slice-required-topology-constraints: '[1'}", "must be a JSON list"},
  };
  for (const auto& [annotations, expected] : cases) {
    EXPECT_THAT(request_from(annotations), ::testing::HasSubstr(expected)) << annotations;
  }
}

}  // namespace
}  // namespace kferry

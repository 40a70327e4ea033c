#include "common/workload/topology_gates.h"

#include <gmock/gmock.h>

#include "common/api/names.h"
#include "common/api/testing/objects.h"

namespace kferry::workload {
namespace {

// The racks that three workers are sent to, whose indexes are 3, 1 and 2 under this label.
std::vector<std::string> racks_of_workers(std::string_view index_label, std::string_view more) {
  Workload workload = Workload::decode(testing::yaml(
      fmt::format("spec: {{podSets: [{{name: leader, count: 1, topologyRequest: {{{1}}}}}, "
                  "{{name: worker, count: 3, topologyRequest: {{podIndexLabel: {0}, {1}}}}}]}}",
                  index_label, more)));
  PodSetAssignment workers{.name = "worker", .count = 3};
  workers.topology = {{"rack"}, {{{"a"}, 1}, {{"b"}, 1}, {{"c"}, 1}}};
  workload.status.admission.emplace().pod_sets = {workers};
  workload.status.conditions.set(condition::kAdmitted, true, "Admitted", "", testing::kEpoch, 0);
  std::array<fit::Pod, 3> pods;
  std::vector<const fit::Pod*> all;
  for (const char* index : {"3", "1", "2"}) {
    fit::Pod& pod = pods.at(all.size());
    pod = {.meta = {.key = {"team", index}}, .pod_set = "worker"};
    pod.gates = {std::string(gate::kTopology)};
    pod.constraints.labels.emplace(index_label, index);
    all.push_back(&pod);
  }
  std::vector<std::string> racks;
  for (const Action& each : decide_gates(workload, all, {}, testing::kEpoch).actions)
    racks.push_back(each.key.name + each.body.at("spec.nodeSelector.rack").str());
  return racks;
}

TEST(Ranks, OfWorkersBeginAfterTheirLeaders) {
  const auto in_order = ::testing::UnorderedElementsAre("1a", "2b", "3c");
  EXPECT_THAT(racks_of_workers(label::kWorkerIndex, "required: block"), in_order);
  EXPECT_THAT(racks_of_workers("index", "required: block, podSetGroupName: g"), in_order);
  EXPECT_THAT(racks_of_workers("index", "required: block"), ::testing::Not(in_order));
  EXPECT_THAT(racks_of_workers("training.kubeflow.org/replica-index",
                               "required: block, podSetGroupName: g"),
              ::testing::UnorderedElementsAre("1b", "2c", "3a"));
}

}  // namespace
}  // namespace kferry::workload

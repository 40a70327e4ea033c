#include <gmock/gmock.h>

#include "common/api/testing/objects.h"
#include "common/scheduler/demand.h"

namespace kferry::scheduler {
namespace {

using namespace testing;
using ::testing::HasSubstr;

class Requests : public ::testing::Test {
 protected:
  std::string of(std::string_view pod_spec) const {
    const Result<Resources> requests = pod_requests(yaml(pod_spec), "team", listers);
    return requests ? encode(*requests).dump() : requests.error().message;
  }

  void limit(std::string_view limits) {
    const Json range = with(new_object(kinds::kLimitRange, {"team", "range"}),
                            fmt::format("spec: {{limits: {}}}", limits));
    listers.limit_ranges.put(key_of(range), decoded<LimitRange>(range));
  }

  Listers listers;
};

TEST_F(Requests, AnInitContainerRunsBesideTheSidecarsBeforeIt) {
  EXPECT_EQ(of(R"(
initContainers:
- {resources: {requests: {cpu: 1, memory: 1Gi}}, restartPolicy: Always}
- {resources: {requests: {cpu: 5}}}
- {resources: {requests: {cpu: 2, memory: 1Gi}}, restartPolicy: Always}
containers: [{resources: {requests: {cpu: 1, memory: 1Gi}}}, {resources: {requests: {cpu: 1}}}])"),
            R"({"cpu":"6","memory":"3Gi"})");
}

TEST_F(Requests, ALimitCountsOnlyWhereThereIsNoRequest) {
  EXPECT_EQ(of("containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 4, x/gpu: 2}}}]"),
            R"({"cpu":"1","x/gpu":"2"})");
}

TEST_F(Requests, PodLevelResourcesReplaceTheContainersAndOverheadIsAdded) {
  listers.runtime_classes.put({.name = "vm"},
                              decoded<RuntimeClass>(yaml("overhead: {podFixed: {cpu: 250m}}")));
  EXPECT_EQ(of(R"(
runtimeClassName: vm
resources: {requests: {cpu: 3, x/gpu: 9}, limits: {memory: 2Gi, hugepages-2Mi: 4Mi}}
containers: [{resources: {requests: {cpu: 1, memory: 1Gi, x/gpu: 1}}}])"),
            R"({"cpu":"3250m","hugepages-2Mi":"4Mi","memory":"1Gi","x/gpu":"1"})");
}

TEST_F(Requests, ALimitRangeFillsOnlyWhatKubernetesWouldLeaveEmpty) {
  limit("[{type: Container, default: {cpu: 2, memory: 2Gi}, defaultRequest: {cpu: 1}}]");
  EXPECT_EQ(of("containers: [{}]"), R"({"cpu":"1","memory":"2Gi"})");
  EXPECT_EQ(of("containers: [{resources: {limits: {cpu: 8}}}]"), R"({"cpu":"8","memory":"2Gi"})");
}

TEST_F(Requests, APodLevelLimitStandsInBeforeALimitRangeIsApplied) {
  limit("[{type: Container, defaultRequest: {cpu: 3}}]");
  EXPECT_EQ(of("{resources: {limits: {cpu: 4}}, containers: [{}]}"), R"({"cpu":"4"})");
  EXPECT_EQ(of("{resources: {limits: {cpu: 4}}, containers: [{resources: {limits: {cpu: 1}}}]}"),
            R"({"cpu":"1"})");
  EXPECT_EQ(of(R"(
resources: {limits: {hugepages-2Mi: 8Mi}}
containers: [{resources: {limits: {hugepages-2Mi: 2Mi}}}])"),
            R"({"cpu":"3","hugepages-2Mi":"8Mi"})");
}

TEST_F(Requests, WhatKubernetesWouldRefuseIsNamed) {
  limit("[{type: Container, min: {cpu: 1}, max: {cpu: 4}}, {type: Pod, max: {cpu: 5}}]");
  const std::pair<const char*, const char*> cases[] = {
      {"containers: [{resources: {requests: {cpu: 3}, limits: {cpu: 2}}}]",
       "3 cpu is above its limit of 2"},
      {"containers: [{resources: {requests: {cpu: 5}}}]",
       "5 cpu is above the maximum 4 of LimitRange range"},
      {"containers: [{resources: {requests: {cpu: 1m}}}]", "below the minimum 1"},
      {"containers: [{resources: {requests: {cpu: 3}}}, {resources: {requests: {cpu: 3}}}]",
       "the pod: 6 cpu is above"},
      {"containers: [{resources: {requests: {cpu: -1}}}]", "is negative"},
      {"containers: [{resources: {requests: {pods: 1}}}]", "cannot be requested"},
      {"containers: none", "containers: expected a list"},
  };
  for (const auto& [pod_spec, want] : cases) EXPECT_THAT(of(pod_spec), HasSubstr(want));
}

TEST_F(Requests, AnExtendedResourceIsChargedOnceUnderItsClassesMappedName) {
  const auto charged = [&] {
    Json workload = make_workload("w", "q", "1");
    workload.edit_at("spec.podSets").edit_items()[0].edit_at("template.spec") =
        yaml("containers: [{resources: {limits: {x/gpu: 2}}}]");
    return encode(demand_of(Workload::decode(workload), listers, {})->pod_sets[0].per_pod).dump();
  };
  listers.device_resources = StringMap{{"gpu", "x/any-gpu"}};
  EXPECT_EQ(charged(), R"({"x/gpu":"2"})");
  const DeviceClass gpu{.extended_resource = "x/gpu"};
  listers.nodes.devices().update({.name = "gpu"}, &gpu);
  EXPECT_EQ(charged(), R"({"x/any-gpu":"2"})");
}

TEST(AsQuota, ExcludesTransformsAndRounds) {
  const ResourceConfig config = parse_config(R"(resources:
  excludeResourcePrefixes: [free/]
  transformations:
  - {input: x/slice, strategy: Replace, multiplyBy: x/cards, outputs: {x/memory: 5Gi, x/credits: 0.25}}
  - {input: memory, outputs: {x/credits: 1n}}
  - {input: x/credits, outputs: {x/never: 1}})")
                                    ->config.resources;
  const Resources asked =
      *decode_resources(yaml("{free/thing: 1, x/slice: 2, x/cards: 3, memory: 2G, cpu: 1m}"));
  EXPECT_EQ(
      as_quota(asked, config),
      decode_resources(yaml("{x/cards: 3, x/memory: 30Gi, x/credits: 4, memory: 2G, cpu: 1m}")));
}

}  // namespace
}  // namespace kferry::scheduler

// Dynamic resource allocation. The real kube-scheduler allocates from the ResourceSlices made here.
#include "common/api/devices.h"
#include "e2e/harness/chart_values.h"
#include "e2e/harness/quota_fixture.h"
#include "e2e/harness/topology.h"

namespace kferry::e2e {
namespace {

constexpr std::string_view kChargingDevices = R"(
propagate: [ResourceClaimTemplate]
config:
  resources:
    deviceClassMappings: [{name: example.com/gpus, deviceClassNames: [gpu.example.com]}])";

class Devices : public WithChartValues<kChargingDevices, QuotaFixture> {
 protected:
  void SetUp() override {
    Action probe =
        create(kinds::kDeviceClass,
               cluster_scoped(kinds::kDeviceClass, "probe").with("spec: {}").json, "probe");
    probe.verb = Action::Verb::DryRunCreate;
    const Result<Json> answer = hub.try_call(probe);
    if (!answer && answer.error().kind == Failure::NotFound)
      GTEST_SKIP() << "Kubernetes serves resource.k8s.io/v1 since 1.34";
  }

  static QueueSpec with_gpus(int count) {
    return {.more = fmt::format("resourceGroups: [{{coveredResources: [cpu, example.com/gpus], "
                                "flavors: [{{name: {}, resources: [{{name: cpu, nominalQuota: "
                                "100}}, {{name: example.com/gpus, nominalQuota: {}}}]}}]}}]",
                                scoped("main"), count)};
  }

  static Ref add_class(TestCluster& cluster) {
    return cluster.create(
        cluster_scoped(kinds::kDeviceClass, "gpu")
            .with("metadata.name", "gpu.example.com")
            .with(
                R"(spec: {selectors: [{cel: {expression: "device.driver == 'gpu.example.com'"}}]})"));
  }

  static void publish(const Ref& node, int count) {
    Manifest slice = cluster_scoped(kinds::kResourceSlice, "gpus")
                         .with("metadata.name", node.key.name)
                         .with(fmt::format("spec: {{driver: gpu.example.com, nodeName: {0}, pool: "
                                           "{{name: {0}, generation: 1, resourceSliceCount: 1}}}}",
                                           node.key.name));
    for (int i = 0; i < count; ++i)
      slice.json.edit_at("spec.devices").push(Json::object({{"name", fmt::format("gpu-{}", i)}}));
    node.cluster->create(slice);
  }

  static Ref add_template(TestCluster& cluster, std::string_view name, int count,
                          std::string_view device_class = "gpu.example.com") {
    return cluster.create(
        namespaced(kinds::kClaimTemplate, name)
            .with(fmt::format("spec: {{spec: {{devices: {{requests: [{{name: gpu, exactly: "
                              "{{deviceClassName: {}, count: {}}}}}]}}}}}}",
                              device_class, count)));
  }

  static Manifest claiming(std::string_view name, Manifest work) {
    return with_container(
        with_pod_spec(
            std::move(work),
            fmt::format("resourceClaims: [{{name: gpu, resourceClaimTemplateName: {}}}]", name)),
        "resources: {claims: [{name: gpu}]}");
  }

  static Ref add_gpu_node(TestCluster& cluster, int devices) {
    cluster.create(node_flavor());
    Ref node = add_node(cluster, {"gpu"});
    publish(node, devices);
    return node;
  }
};

TEST_F(Devices, ATemplateInUseCannotBeMadeAnewWithMore) {
  add_class(hub);
  add_gpu_node(hub, 8);
  add_queue(hub, with_gpus(8));
  const Ref two = add_template(hub, "gpus", 2);
  await_running(submit(claiming("gpus", job("train"))));
  Manifest larger{two.kind, new_object(*two.kind, two.key)};
  larger =
      larger.with("spec", two.now()["spec"]).with("spec.spec.devices.requests.0.exactly.count", 4);
  two.remove();
  const Result<Json> refused = hub.try_create(larger);
  ASSERT_FALSE(refused);
  EXPECT_TRUE(refused.error().message.contains("was not charged for the example.com/gpus"));
  add_template(hub, "gpus", 2);
}

TEST_F(Devices, StayCountedInTheTopologyWithoutTheirTemplateAcrossARestart) {
  add_class(hub);
  hub.create(topology());
  hub.create(topology_flavor());
  publish(add_node(hub, racked("a", "b1", "r1", "4")), 2);
  add_queue(hub, with_gpus(8));
  const Ref gone_soon = add_template(hub, "first", 2);
  add_template(hub, "second", 1);
  await_running(submit(claiming("first", job("train"))));
  gone_soon.remove();
  manager.kill();
  manager.start();
  enqueue(claiming("second", job("next")), "TopologyPlacementFailed");
}

TEST_F(Devices, AreChargedForEachPodAndWaitForQuota) {
  add_class(hub);
  const Ref node = add_gpu_node(hub, 8);
  add_queue(hub, with_gpus(5));
  add_template(hub, "two", 2);
  const Ref first = submit(claiming("two", job("first", {.pods = 2})));
  eventually(first.workload(), admitted() && charged("example.com/gpus", "4"));
  eventually(first, counter("status.ready", 2));
  for (const Ref& each : first.pods())
    currently(each, runs_on(node) && has("status.resourceClaimStatuses.0.resourceClaimName"));

  const Ref second = enqueue(claiming("two", job("second")));
  currently(second, says(condition::kQuotaReserved, "example.com/gpus"));
  finish(first);
  eventually(second, admitted() && charged("example.com/gpus", "2"));
}

TEST_F(Devices, ThatCannotBeCountedKeepTheirJobWaitingWithTheReason) {
  add_queue(hub, with_gpus(4));
  add_template(hub, "other", 1, "tpu.example.com");
  const auto why = [&](const Manifest& work, std::string_view words) {
    Ref waiting = enqueue(work, "Misconfigured");
    eventually(waiting, says(condition::kQuotaReserved, words));
    return waiting;
  };
  why(claiming("other", job("unmapped")), "DeviceClass tpu.example.com is not in");
  why(with_pod_spec(job("shared"), "resourceClaims: [{name: gpu, resourceClaimName: ours}]"),
      "names no ResourceClaimTemplate");
  const Ref early = why(claiming("late", job("early")), "ResourceClaimTemplate late doesn't exist");
  add_template(hub, "late", 3);
  eventually(early, admitted() && charged("example.com/gpus", "3"));
}

TEST_F(Devices, TemplatesTravelToTheWorkerThatHasTheClassAndANodeWithEnough) {
  add_gpu_node(worker1, 2);
  const Ref large = add_gpu_node(worker2, 4);
  add_class(worker1);
  add_worker_queues(with_gpus(8));
  federate({.policy = "{requireNodeFit: true, propagate: [ResourceClaimTemplate]}",
            .queue = with_gpus(8)});
  const Ref four = add_template(hub, "four", 4);
  const Ref train = submit(claiming("four", job("train")));
  eventually(train.workload(),
             dispatch("Rejected", "insufficient devices of gpu.example.com") &&
                 dispatch("Rejected", "DeviceClass gpu.example.com doesn't exist"));

  add_class(worker2);
  const Ref again = submit(claiming("four", job("again", {.cpu = "200m"})));
  train.remove();
  eventually(again, counter("status.ready", 1));
  currently(again.workload(), charged("example.com/gpus", "4"));
  currently(again.workload().on(worker2), charged("example.com/gpus", "4"));
  currently(again.on(worker2).pods().at(0), runs_on(large));
  EXPECT_EQ(four.on(worker2).fetch().at("spec.spec"), four.fetch().at("spec.spec"));
  EXPECT_TRUE(four.on(worker1).fetch().is_null());
  again.remove();
  eventually(four.on(worker2), gone());
}

TEST_F(Devices, AreCountedInPlacementByTopologyAlsoAfterARestart) {
  add_class(hub);
  const std::vector<Ref> nodes = add_nodes(
      hub,
      {racked("a", "b1", "r1", "4"), racked("b", "b1", "r2", "8"), racked("c", "b1", "r3", "2")});
  publish(nodes[0], 4);
  publish(nodes[1], 2);
  hub.create(topology());
  hub.create(topology_flavor());
  add_queue(hub, with_gpus(100));
  const Ref two = add_template(hub, "two", 2);
  const auto pods_in_a_rack = [](std::string_view name, int pods) {
    return asking(claiming("two", job(name, {.pods = pods})), "required-topology", kRack);
  };
  const Ref first = submit(pods_in_a_rack("first", 2));
  eventually(first.workload(), placed({{"a", 2}}));
  eventually(first, counter("status.ready", 2));

  manager.kill();
  manager.start();
  const Ref second = enqueue(pods_in_a_rack("second", 2), "TopologyPlacementFailed");
  const Ref third = submit(pods_in_a_rack("third", 1));
  eventually(third.workload(), placed({{"b", 1}}));
  eventually(third, counter("status.ready", 1));

  add_template(hub, "one", 1);
  two.remove();
  eventually(second, says(condition::kQuotaReserved, "two doesn't exist"));
  first.workload().patch("metadata: {labels: {changed: since}}");
  enqueue(claiming("one", job("fourth")), "TopologyPlacementFailed");
}

}  // namespace
}  // namespace kferry::e2e

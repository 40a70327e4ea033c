// Neither a Workload nor a Pod can be edited into more than was charged for it.
#include "e2e/harness/run_location_fixture.h"

namespace kferry::e2e {
namespace {

// Sends the list at `path`, with a merge patch applied to its first item.
Result<Json> try_edit_first(const Ref& ref, std::string_view path, std::string_view patch) {
  Json changes;
  Json& list = changes.edit_at(path) = ref.now().at(path);
  merge_patch(list.edit_items().at(0), yaml(patch));
  const auto verb = path.starts_with("status") ? Action::Verb::PatchStatus : Action::Verb::Patch;
  return ref.cluster->try_call({verb, ref.kind, ref.key, changes, "edit"});
}

Result<Json> try_resize(const Ref& pod, std::string_view cpu) {
  Json changes;
  Json& containers = changes.edit_at("spec.containers") = pod.now().at("spec.containers");
  containers.edit_items().at(0).edit_at("resources.requests.cpu") = cpu;
  return pod.cluster->try_call({Action::Verb::Patch, pod.kind, pod.key, changes, "resize"},
                               "/resize");
}

std::string only_container(std::string_view resources) {
  return fmt::format("template: {{spec: {{containers: [{{name: c, image: i, resources: {}}}]}}}}",
                     resources);
}

using ReservedWorkload = RunLocationFixture;

TEST_F(ReservedWorkload, KeepsItsPodSetsAndItsAdmissionOnTheHubAndOnItsWorker) {
  run_at(RunLocation::Worker);
  const Ref train = submit(job("train", {.pods = 2}));
  await_running(running(train));
  eventually(train.workload(), admitted());

  for (const Ref& workload : {train.workload(), running(train.workload())}) {
    for (const std::string& edit :
         {std::string("count: 1"), std::string("count: 3"), only_container("{requests: {cpu: 7}}"),
          std::string("template: {spec: {nodeSelector: {disk: fast}}}")}) {
      expect_refused(try_edit_first(workload, "spec.podSets", edit), "while quota is reserved");
    }
    for (const char* edit : {"count: 1", "resourceUsage: {cpu: 1m}", "flavors: {cpu: other}"}) {
      expect_refused(try_edit_first(workload, "status.admission.podSetAssignments", edit),
                     "status.admission can be set or removed");
    }
    expect_refused(
        workload.cluster->try_call({Action::Verb::PatchStatus, workload.kind, workload.key,
                                    yaml("status: {admission: {clusterQueue: other}}"), "edit"}),
        "status.admission can be set or removed");
    always(workload, never_evicted());
  }
}

TEST_F(ReservedWorkload, TakesWhatATypedClientWritesBackAndAWaitingOneAnyEdit) {
  add_queue(hub, {.cpu = "2"});
  Manifest manifest = bare_workload("bare");
  merge_patch(manifest.json.edit_at("spec.podSets").edit_items().at(0),
              yaml(only_container("{requests: {cpu: 1}}")));
  const Ref bare = admit(manifest);

  for (const std::string& same :
       {only_container("{requests: {cpu: 1000m}, limits: {}}"),
        std::string("template: {metadata: {}, spec: {hostNetwork: false}}")}) {
    const Result<Json> answer = try_edit_first(bare, "spec.podSets", same);
    EXPECT_TRUE(answer) << answer.error().message;
  }
  EXPECT_TRUE(
      try_edit_first(bare, "status.admission.podSetAssignments", "resourceUsage: {cpu: 1000m}"));

  const Ref waiting = enqueue(bare_workload("waiting", {.cpu = "1", .pods = 2}));
  ASSERT_TRUE(try_edit_first(waiting, "spec.podSets", "count: 1"));
  eventually(waiting, admitted() && charged("cpu", "1"));
}

TEST_F(ReservedWorkload, NeedsTheDaemonForNoOtherWrite) {
  add_queue(hub);
  const Ref bare = admit(bare_workload("bare"));
  manager.stop();

  EXPECT_FALSE(try_edit_first(bare, "spec.podSets", "count: 5"));
  hub.create(bare_workload("next"));
  bare.patch("{metadata: {labels: {a: b}}, spec: {priority: 7, active: false}}");
  bare.update_status([](Json& status) {
    status.erase("admission");
    status.erase("conditions");
  });
  bare.patch("spec: {active: true}");
}

class Resize : public RunLocationFixture, public testing::WithParamInterface<RunLocation> {};

INSTANTIATE_TEST_SUITE_P(In, Resize,
                         testing::Values(RunLocation::OrdinaryQueue, RunLocation::Worker,
                                         RunLocation::Fallback),
                         name_of_location);

TEST_P(Resize, IsRefusedForEveryPodThatRunsOnQuotaAndForNoOther) {
  if (hub.minor_version() < 34) GTEST_SKIP() << "In-place resizes need Kubernetes 1.34";
  run_at(GetParam());
  for (const Manifest& each : {pod("alone"), job("train"), stateful_set("store")})
    await_running(running(submit(each)));
  size_t tried = 0;
  for (TestCluster* cluster : {&hub, &worker1}) {
    for (const Ref& each : cluster->present(kinds::kPod)) {
      expect_refused(try_resize(each, "7"), "cannot be resized in place");
      ++tried;
      if (!each.now().at("metadata.labels")[label::kManaged].is_null()) continue;
      expect_refused(
          cluster->try_call({Action::Verb::Patch, each.kind, each.key,
                             yaml("metadata: {annotations: {kueue.x-k8s.io/workload: null}}")}),
          "cannot be changed while the Pod runs");
    }
  }
  // The hub has gated Pods for two of the three.
  EXPECT_EQ(tried, GetParam() == RunLocation::Worker ? 5U : 3U);

  // These stay pending, as the API server resizes no Pod that runs on a simulated node.
  const Work no_queue{.queue = "", .node_selector = {{"pool", "none"}}};
  const Ref unqueued = submit(pod("unqueued", no_queue));
  const Ref lookalike =
      submit(pod("lookalike", no_queue).with_annotation(annotation::kWorkload, "long-gone"));
  for (const Ref& each : {unqueued, lookalike}) {
    const Result<Json> answer = try_resize(each, "200m");
    EXPECT_TRUE(answer) << answer.error().message;
  }
  lookalike.patch("metadata: {annotations: {kueue.x-k8s.io/workload: null}}");
  manager.stop();
  EXPECT_TRUE(try_resize(unqueued, "300m"));
  const Result<Json> answer = try_resize(hub.ref(kinds::kPod, {test_namespace(), "alone"}), "7");
  ASSERT_FALSE(answer);
  EXPECT_TRUE(answer.error().message.contains("resize.kferry.io")) << answer.error().message;
}

}  // namespace
}  // namespace kferry::e2e

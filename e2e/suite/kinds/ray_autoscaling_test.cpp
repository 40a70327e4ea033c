// Ray's autoscaling under KubeRay's own operator. The test plays the autoscaler, which is a
// container of the head and edits the RayCluster.
#include <gmock/gmock.h>

#include "e2e/harness/chart_values.h"
#include "e2e/harness/custom_kind_fixture.h"
#include "e2e/harness/elastic.h"
#include "e2e/harness/operators.h"
#include "e2e/harness/ray_dashboard.h"

namespace kferry::e2e {
namespace {

Manifest autoscaled(const Kind& kind, std::string_view path) {
  return namespaced(kind, "tune")
      .with("metadata: {labels: {kueue.x-k8s.io/queue-name: main}}")
      .with(path, yaml(R"(
rayVersion: 2.50.0
enableInTreeAutoscaling: true
autoscalerOptions: {resources: {requests: {cpu: 200m}}}
headGroupSpec:
  template:
    spec:
      containers: [{name: ray-head, image: example.com/ray:2.50, resources: {requests: {cpu: 300m}}}]
workerGroupSpecs:
  - groupName: small
    replicas: 1
    minReplicas: 0
    maxReplicas: 10
    template:
      spec:
        containers: [{name: ray-worker, image: example.com/ray:2.50, resources: {requests: {cpu: 100m}}}])"));
}

Manifest autoscaled_ray_job() {
  return elastic(autoscaled(custom::kRayJob, "spec.rayClusterSpec"))
      .with(
          "spec: {entrypoint: python tune.py, shutdownAfterJobFinishes: true, submissionMode: "
          "HTTPMode}");
}

// To scale down, it names the Pods that are to go.
void autoscale(TestCluster& cluster, int replicas) {
  std::vector<std::string> surplus;
  for (const Ref& each : cluster.present(kinds::kPod)) {
    if (labelled("ray.io/group", "small").holds(each.now())) surplus.push_back(each.key.name);
  }
  surplus.resize(static_cast<size_t>(std::max<int64_t>(std::ssize(surplus) - replicas, 0)));
  const Ref any = cluster.present(kinds::kPod).front();
  const Key key{any.key.ns, any.now().at("metadata.labels")["ray.io/cluster"].str()};
  cluster.ref(custom::kRayCluster, key).update([&](Json& ray) {
    ray.edit_at("spec.workerGroupSpecs.0.replicas") = replicas;
    ray.edit_at("spec.workerGroupSpecs.0.scaleStrategy.workersToDelete") = Json::of(surplus);
  });
}

void set_cpu_quota(const Queue& queue, const char* amount) {
  queue.cluster.update([&](Json& stored) {
    stored.edit_at("spec.resourceGroups.0.flavors.0.resources.0.nominalQuota") = amount;
  });
}

TEST_F(CustomKinds, RayAutoscalingNeedsAnElasticJobAndIsChargedForItsContainer) {
  add_pool_queue(hub);
  const Manifest fixed = autoscaled(custom::kRayCluster, "spec");
  EXPECT_THAT(hub.try_create(fixed).error().message,
              testing::HasSubstr("kueue.x-k8s.io/elastic-job"));
  const Ref tune = submit_custom(
      elastic(fixed).with("spec.gcsFaultToleranceOptions.redisAddress", "redis:6379"));
  eventually(tune.workload(), admitted_with({{"head", 1, "500m"}, {"small", 1, "100m"}}) &&
                                  charged("memory", "256Mi"));
}

TEST_F(CustomKinds, AnAppliedManifestKeepsARunningClustersGatesAndFlavorAndRequests) {
  add_pool_queue(hub);
  const Manifest manifest = elastic(autoscaled(custom::kRayCluster, "spec"));
  const Ref tune = submit_custom(manifest);
  eventually(tune, !suspended());
  const auto apply = [&](const char* path, const Json& value) {
    Json changes;
    changes.edit_at("spec.workerGroupSpecs") =
        manifest.with(fmt::format("spec.workerGroupSpecs.0.{}", path), value)
            .json.at("spec.workerGroupSpecs");
    return tune.try_patch(changes.dump());
  };
  ASSERT_TRUE(apply("replicas", 3));
  const std::string pod = "spec.workerGroupSpecs.0.template.spec.";
  currently(tune, field(pod + "schedulingGates.0.name", gate::kElastic) &&
                      entry(pod + "nodeSelector", "pool", "hub"));
  EXPECT_THAT(apply("template.spec.containers.0.resources.requests.cpu", "8").error().message,
              testing::HasSubstr("cannot ask for more"));
}

class KindEnabledLater : public QuotaFixture {};

TEST_F(KindEnabledLater, LeavesAJobThatHasStartedRunning) {
  install_crds(hub, {&custom::kRayCluster});
  add_queue(hub);
  std::optional<ChartValues> before(std::in_place);
  before->apply({{"hub", "config: {integrations: {frameworks: [batch/job]}}"}});
  const Ref tune = submit(autoscaled(custom::kRayCluster, "spec"));
  before.reset();
  expect_one_event(tune, "Warning", "NotQueued", "before its kind was enabled");
  always(tune, !suspended());
  remove_crds(hub, {&custom::kRayCluster});
}

TEST_F(CustomKinds, ARealRayJobFollowsItsAutoscalerInALocalQueue) {
  if (const auto why = missing_operators({"KUBERAY_BINARY"})) GTEST_SKIP() << *why;
  const Queue queue = add_pool_queue(hub);
  set_cpu_quota(queue, "800m");
  RayDashboard dashboard;
  run_operators({kuberay_operator(dashboard.port())}, {&hub});
  const Ref tune = submit_custom(autoscaled_ray_job());
  await_pods(hub, {2, 0});
  autoscale(hub, 3);
  await_pods(hub, {4, 0});
  autoscale(hub, 4);
  await_pods(hub, {4, 1});
  autoscale(hub, 0);
  await_pods(hub, {1, 0});
  eventually(queue.cluster, cpu_in_use("500m"));
  currently(tune.workload(), never_evicted());
}

TEST_F(CustomKinds, ARealRayAutoscalerOnAWorkerIsFollowedAndBoundedByTheHubsQuota) {
  if (const auto why = missing_operators({"KUBERAY_BINARY"})) GTEST_SKIP() << *why;
  const Queue theirs = add_pool_queue(worker1);
  add_namespace(worker2);
  const Queue ours = add_federated_queue();
  RayDashboard dashboard;
  run_operators({kuberay_operator(dashboard.port())}, {&hub, &worker1});
  for (const Manifest& work :
       {elastic(autoscaled(custom::kRayCluster, "spec")), autoscaled_ray_job()}) {
    set_cpu_quota(ours, "800m");
    const Ref tune = submit_custom(work);
    await_pods(worker1, {2, 0});
    autoscale(worker1, 3);
    await_pods(worker1, {4, 0});
    eventually(ours.cluster, cpu_in_use("800m"));
    autoscale(worker1, 5);
    await_pods(worker1, {4, 2});
    eventually(tune.workload(), is_true(condition::kResizePending, "WaitingForQuota"));
    set_cpu_quota(ours, "1");
    await_pods(worker1, {6, 0});
    autoscale(worker1, 1);
    for (const Queue& each : {ours, theirs}) eventually(each.cluster, cpu_in_use("600m"));
    currently(tune.workload(), never_evicted());
    tune.remove();
    await_none_in({&hub, &worker1}, {&custom::kRayJob, &custom::kRayCluster, &kinds::kPod});
  }
  EXPECT_TRUE(hub.ever(kinds::kPod).empty());
}

TEST_F(CustomKinds, ARealRayClusterIsResizedFromTheHubAndCleansUpRedisOnItsQuota) {
  if (const auto why = missing_operators({"KUBERAY_BINARY"})) GTEST_SKIP() << *why;
  add_pool_queue(worker1);
  add_namespace(worker2);
  const Queue ours = add_federated_queue();
  RayDashboard dashboard;
  run_operators({kuberay_operator(dashboard.port())}, {&hub, &worker1});
  const Ref tune = submit_custom(elastic(autoscaled(custom::kRayCluster, "spec")).with(R"(
spec: {enableInTreeAutoscaling: false, autoscalerOptions: null, gcsFaultToleranceOptions: {redisAddress: "redis:6379"}})"));
  await_pods(worker1, {2, 0});
  tune.update([](Json& ray) { ray.edit_at("spec.workerGroupSpecs.0.replicas") = 3; });
  await_pods(worker1, {4, 0});
  eventually(ours.cluster, cpu_in_use("600m"));

  tune.remove();
  // Until then the garbage collector deletes each Job that the operator makes.
  eventually(tune.on(worker1), deleting() && !has_finalizer("foregroundDeletion"));
  const Ref clean_up = worker1.ref(kinds::kJob, {tune.key.ns, "tune-redis-cleanup"});
  eventually(clean_up, !deleting() && counter("status.ready", 1));
  currently(ours.cluster, workloads(0, 1, 1));
  const std::vector<Ref> pods = clean_up.pods();
  const auto running = std::ranges::find_if(
      pods, [](const Ref& each) { return (phase("Running") && !deleting()).holds(each.now()); });
  ASSERT_NE(running, pods.end());
  running->update_status([](Json& status) { status.edit("phase") = "Succeeded"; });
  eventually(ours.cluster, workloads(0, 0, 0));
}

}  // namespace
}  // namespace kferry::e2e

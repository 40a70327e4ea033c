// How custom objects are read: their variants, what is refused, and what makes no sense.
#include "common/base/path.h"
#include "e2e/harness/custom_kind_fixture.h"

namespace kferry::e2e {
namespace {

// With YAML put at the path, which may lead through lists. A null takes away what is there.
Manifest edited(Manifest work, std::string_view at, std::string_view text) {
  if (const Json value = yaml(text); value.is_null()) {
    path::erase(work.json, at);
  } else {
    work.json.edit_at(at) = value;
  }
  return work;
}

Manifest named(const Kind& kind, std::string_view name) { return custom_job(kind).manifest(name); }

Manifest mpi_runtime() {
  return namespaced(custom::kRuntime, "mpi").with(R"(
spec:
  mlPolicy: {numNodes: 1, mpi: {runLauncherAsNode: true}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            spec: &job
              template:
                spec:
                  containers:
                    - {name: node, image: example.com/mpi:5, resources: {requests: {cpu: 100m}}}
        - name: launcher
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: *job)");
}

TEST_F(CustomKinds, AreChargedForThePodsThatTheirOperatorWouldMake) {
  add_pool_queue(hub);
  hub.create(mpi_runtime());
  hub.create(mpi_runtime().with(
      "{metadata: {name: launcher}, spec: {mlPolicy: {mpi: {runLauncherAsNode: false}}}}"));
  const ExpectedPodSet head{"head", 1, "300m"};
  const ExpectedPodSet small{"small", 2, "200m"};
  const ExpectedPodSet slices{"slices", 8, "800m"};
  const struct {
    Manifest work;
    std::vector<ExpectedPodSet> pod_sets;
  } cases[] = {
      {named(custom::kRayJob, "over-http").with("spec.submissionMode", "HTTPMode"),
       {head, small, slices}},
      {named(custom::kRayJob, "with-sidecar").with("spec.submissionMode", "SidecarMode"),
       {{"head", 1, "800m"}, small, slices}},
      {edited(named(custom::kRayJob, "own-submitter"), "spec.submitterPodTemplate.spec.containers",
              "[{name: submit, image: example.com/ray:2.50, resources: {requests: {cpu: 50m}}}]"),
       {head, small, slices, {"submitter", 1, "50m"}}},
      {edited(named(custom::kRayCluster, "head-only"), "spec.workerGroupSpecs", "null"), {head}},
      {edited(named(custom::kRayCluster, "below-least"), "spec.workerGroupSpecs.1.replicas", "0"),
       {head, small, slices}},
      {edited(named(custom::kJobSet, "work-queue"),
              "spec.replicatedJobs.1.template.spec.completions", "null"),
       {{"driver", 1, "200m"}, {"shards", 8, "800m"}}},
      {named(custom::kTrainJob, "one-node").with("spec: {trainer: {numNodes: null}}"),
       {{"dataset-initializer", 1, "50m"}, {"node", 1, "300m"}}},
      {edited(named(custom::kTrainJob, "launcher-as-node"), "spec",
              "{runtimeRef: {kind: TrainingRuntime, name: mpi}, trainer: {numNodes: 4}}"),
       {{"node", 3, "300m"}, {"launcher", 1, "100m"}}},
      {edited(named(custom::kTrainJob, "own-launcher"), "spec",
              "{runtimeRef: {kind: TrainingRuntime, name: launcher}, "
              "trainer: {numNodes: 2, resourcesPerNode: {requests: {cpu: 400m}}}}"),
       {{"node", 2, "200m"}, {"launcher", 1, "400m"}}},
  };
  for (const auto& [work, pod_sets] : cases) {
    attempt([&] {
      const Ref workload = submit_custom(work).workload();
      eventually(workload, admitted());
      currently(workload, admitted_with(pod_sets));
    });
  }
}

TEST_F(CustomKinds, GiveBackTheQuotaOfReplicasThatHaveSucceeded) {
  const Queue queue = add_pool_queue(hub);
  const Submitted set = submit_custom(custom_job(custom::kJobSet));
  const Submitted train = submit_custom(custom_job(custom::kTrainJob));
  eventually(queue.cluster, cpu_in_use("1750m"));

  const std::string rest = ", ready: 0, failed: 0, suspended: 0, succeeded: 1}]";
  set.report("replicatedJobsStatus: [{name: shards, active: 1" + rest);
  train.report("jobsStatus: [{name: dataset-initializer, active: 0" + rest);
  eventually(queue.cluster, cpu_in_use("1400m"));
}

Manifest with_claim(const Manifest& set) {
  return set.with(R"(
spec:
  volumeClaimPolicies:
    - retentionPolicy: {whenDeleted: Delete}
      templates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}})");
}

Manifest bound_claim_of(const Ref& set) {
  return namespaced(kinds::kPersistentVolumeClaim, "data-" + set.key.name).with(R"(
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: pv-7})");
}

constexpr std::string_view kPolicy = "spec.volumeClaimPolicies.0";

TEST_F(CustomKinds, ATrainJobsCopyKeepsItsClaimsAndTakesOverThoseOfAnEarlierAttempt) {
  add_pool_queue(worker1);
  add_federated_queue();
  const Ref copy = await_copy(submit_custom(custom_job(custom::kTrainJob)).ref);
  const Ref claim = worker1.create(bound_claim_of(copy));
  const Manifest from_runtime = with_claim(namespaced(custom::kJobSet, copy.key.name));
  const Ref locals = worker1.create(with_claim(namespaced(custom::kJobSet, "local")));
  EXPECT_EQ(locals.fetch().at(kPolicy).at("retentionPolicy.whenDeleted").str(), "Delete");

  const Ref set = worker1.create(child_of(copy, from_runtime));
  const Json policy = set.fetch().at(kPolicy);
  EXPECT_EQ(policy.at("retentionPolicy.whenDeleted").str(), "Retain");
  EXPECT_EQ(policy.at("templates.0.spec"), claim.fetch()["spec"]);

  set.patch("spec: {volumeClaimPolicies: [{retentionPolicy: {whenDeleted: Delete}}]}");
  EXPECT_EQ(set.fetch().at(kPolicy), policy);
}

TEST_F(CustomKinds, ATrainJobWhoseRuntimeDeletesItsClaimsRunsOnlyWhereAnAgentKeepsThem) {
  for (TestCluster* cluster : {&hub, &worker1, &worker2}) {
    add_namespace(*cluster);
    cluster->create(edited(mpi_runtime(), "spec.template.spec.volumeClaimPolicies",
                           "[{templates: [{metadata: {name: data}}]}]"));
  }
  const Queue theirs = add_pool_queue(worker1);
  add_federated_queue();
  await_set_up();
  agent1.stop();
  const Ref train = submit_custom(edited(named(custom::kTrainJob, "train"), "spec",
                                         "runtimeRef: {kind: TrainingRuntime, name: mpi}"));
  // As Kueue would.
  const Ref offer = train.workload().on(worker1);
  eventually(offer, exists());
  offer.update_status([&](Json& status) {
    status = status_from("conditions: {QuotaReserved: true, Admitted: true}");
    status.edit("admission") = yaml("podSetAssignments: [{name: node}, {name: launcher}]");
    status.edit_at("admission.clusterQueue") = theirs.cluster.key.name;
  });
  eventually(train.workload(), dispatch("Rejected", "would delete the job's volume claims"));
  currently(train.on(worker1), gone());

  add_pool_queue(worker2);
  EXPECT_EQ(await_copy(train).cluster, &worker2);
}

TEST_F(CustomKinds, TakeTheirPriorityFromTheirRunPolicy) {
  add_pool_queue(hub);
  const Ref urgent = hub.create(cluster_scoped(kinds::kPriorityClass, "urgent").with("value", 700));
  const Ref work =
      submit_custom(named(custom::kMpiJob, "forecast")
                        .with("spec.runPolicy.schedulingPolicy.priorityClass", urgent.key.name));
  eventually(work.workload(), admitted() && counter("spec.priority", 700));
}

TEST_F(CustomKinds, AreRefusedIfTheyWouldEscapeTheirQuota) {
  add_pool_queue(hub);
  await_set_up();
  const struct {
    const Kind* kind;
    std::string field;
    std::string value;
  } cases[] = {
      {&custom::kRayCluster, "spec.enableInTreeAutoscaling", "true"},
      {&custom::kRayJob, "spec.rayClusterSpec.enableInTreeAutoscaling", "true"},
      {&custom::kRayJob, "spec.shutdownAfterJobFinishes", "null"},
      {&custom::kRayJob, "spec.clusterSelector", "ray.io/cluster: shared"},
      {&custom::kRayService, "spec.rayClusterConfig.enableInTreeAutoscaling", "true"},
  };
  for (const auto& [kind, at, value] : cases) {
    const Manifest work = edited(named(*kind, "greedy"), at, value);
    const Result<Json> answer = hub.try_create(work);
    ASSERT_FALSE(answer) << at;
    const std::string cause = at.ends_with("Autoscaling") ? "its autoscaling" : at;
    EXPECT_TRUE(answer.error().message.contains(cause)) << answer.error().message;
    // Outside a queue it is none of our business.
    hub.create(edited(work, "metadata.labels", "null")).remove();
  }
}

TEST_F(CustomKinds, LeaveAloneARayJobForAClusterThatExists) {
  add_pool_queue(hub);
  const Ref guest = submit_custom(edited(named(custom::kRayJob, "guest"), "spec",
                                         "{entrypoint: ls, clusterSelector: {ray.io/cluster: a}}"));
  eventually(submit_custom(named(custom::kRayJob, "later")).workload(), admitted());
  always(guest, !suspended());
  EXPECT_EQ(guest.workload().incarnations(), 0U);
}

TEST_F(CustomKinds, ThatAreMalformedGetAnEventThatNamesTheFieldAndHoldUpNoOther) {
  add_pool_queue(worker1);
  add_federated_queue();
  const struct {
    const Kind* kind;
    std::string field;
    std::string value;
  } cases[] = {
      {&custom::kRender, "spec.crews.0.size", "three"},
      {&custom::kRender, "spec.crews.0.size", "-1"},
      {&custom::kRender, "spec.crews.0.title", "Not a name!"},
      {&custom::kRender, "spec.crews", "all of them"},
      {&custom::kRender, "spec.director", "null"},
      {&custom::kRender, "spec.director.spec.containers", "7"},
      {&custom::kPyTorchJob, "spec.pytorchReplicaSpecs.Worker.template", "null"},
      {&custom::kAppWrapper, "spec.components.2.podSets.0.path", "template.spec.nowhere"},
  };
  std::vector<Submitted> malformed;
  for (const auto& [kind, at, value] : cases) {
    const std::string name = fmt::format("malformed-{}", malformed.size());
    malformed.emplace_back(custom_job(*kind), submit_custom(edited(named(*kind, name), at, value)));
  }
  run_on_worker(submit_custom(custom_job(custom::kRender)));

  for (size_t i = 0; i < malformed.size(); ++i) {
    const Submitted& each = malformed[i];
    attempt([&] { expect_one_event(each.ref, "Warning", "Unsupported", cases[i].field); });
    always(each.ref, each.held());
  }
  EXPECT_EQ(hub.ever(kinds::kWorkload).size(), 1U);

  malformed[0].ref.update([](Json& object) { object.edit_at("spec.crews.0.size") = 3; });
  run_on_worker(malformed[0]);
}

TEST_F(CustomKinds, WaitForTheTrainingRuntimeThatTheyName) {
  add_pool_queue(hub);
  const Ref early = submit_custom(edited(named(custom::kTrainJob, "early"), "spec",
                                         "runtimeRef: {kind: TrainingRuntime, name: mpi}"));
  expect_one_event(early, "Warning", "Unsupported", "spec.runtimeRef");
  always(early, suspended());

  hub.create(mpi_runtime());
  eventually(early, !suspended());
}

}  // namespace
}  // namespace kferry::e2e

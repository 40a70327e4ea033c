#include "e2e/harness/custom_kind_fixture.h"

#include <array>
#include <optional>

#include "e2e/harness/chart_values.h"
#include "e2e/harness/child_process.h"

namespace kferry::e2e {
namespace {

constexpr std::string_view kAllKinds = R"(
config:
  integrations:
    frameworks:
      - batch/job
      - pod
      - statefulset
      - jobset.x-k8s.io/jobset
      - kubeflow.org/pytorchjob
      - kubeflow.org/tfjob
      - kubeflow.org/xgboostjob
      - kubeflow.org/paddlejob
      - kubeflow.org/jaxjob
      - kubeflow.org/mpijob
      - ray.io/raycluster
      - ray.io/rayjob
      - ray.io/rayservice
      - sparkoperator.k8s.io/sparkapplication
      - trainer.kubeflow.org/trainjob
      - workload.codeflare.dev/appwrapper
      - leaderworkerset.x-k8s.io/leaderworkerset
    externalFrameworks: [Pipeline.v1.example.com]
  multiKueue:
    externalFrameworks: [{name: Survey.v1.example.com}]
  kferry:
    plurals: {Survey.v1.example.com: surveys}
    kinds:
      - kind: Render
        apiVersion: example.com/v1
        plural: renders
        suspend: spec.control.paused
        managedBy: spec.control.driver
        podSets:
          - {name: director, template: spec.director}
          - {each: spec.crews, nameFrom: title, template: pod, replicas: size}
        active: [{is: {status.stage: [Rolling]}}]
        ready: [{is: {status.stage: [Rolling]}}]
        succeeded: [{is: {status.stage: [Wrapped]}}]
        failed: [{is: {status.stage: [Ruined]}}]
        message: status.note
        omitFromCopies: [spec.keepSeconds]
)";

std::string chart_values() {
  Json values = yaml(kAllKinds);
  Json& described = values.edit_at("config.kferry.kinds");
  for (const Kind* kind : {&custom::kRareRender, &custom::kLateRender}) {
    Json alike = described.item(0);
    alike.edit("kind") = kind->name;
    alike.edit("plural") = kind->plural;
    described.push(std::move(alike));
  }
  return values.dump();
}

std::vector<const Kind*> kinds_on(std::string_view cluster) {
  std::vector<const Kind*> found{&custom::kRuntime,         &custom::kClusterRuntime,
                                 &custom::kSurvey,          &custom::kPipeline,
                                 &custom::kLeaderWorkerSet, &custom::kSparkApplication};
  for (const CustomJob& each : custom_jobs()) found.push_back(each.kind);
  if (cluster != "worker-1") found.push_back(&custom::kRareRender);
  return found;
}

constexpr std::array kClusters{"hub", "worker-1", "worker-2"};

std::optional<ChartValues>& suite_values() {
  static std::optional<ChartValues> values;
  return values;
}

QueueSpec roomy(const std::string& name) {
  return {.name = name,
          .more = own(fmt::format(R"(
resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
      - name: ${}
        resources: [{{name: cpu, nominalQuota: 64}}, {{name: memory, nominalQuota: 64Gi}}])",
                                  name))};
}

}  // namespace

void Submitted::report(std::string_view status, Where where) const {
  ref.update_status([&](Json& stored) { stored = status_from(status); }, where);
}

Check Submitted::started_in(const TestCluster& cluster) const {
  Check all = !held();
  for (const ExpectedPodSet& each : job.pod_sets) {
    all = all && entry(each.placement + ".nodeSelector", "pool", cluster.name());
  }
  return all;
}

Check Submitted::unplaced() const {
  Check all = exists();
  for (const ExpectedPodSet& each : job.pod_sets)
    all = all && !has(each.placement + ".nodeSelector");
  return all;
}

Check reports(std::string_view status) { return includes("status", status_from(status)); }

Check admitted_with(const std::vector<ExpectedPodSet>& pod_sets) {
  const auto assignment = [](size_t index) {
    return fmt::format("status.admission.podSetAssignments.{}", index);
  };
  Check all = admitted() && !has(assignment(pod_sets.size()));
  for (size_t i = 0; i < pod_sets.size(); ++i) {
    all = all && field(assignment(i) + ".name", pod_sets[i].name) &&
          counter(assignment(i) + ".count", pod_sets[i].count) &&
          field(assignment(i) + ".resourceUsage.cpu", pod_sets[i].cpu);
  }
  return all;
}

Manifest child_of(const Ref& parent, Manifest child) {
  const Json owner = parent.now();
  Json& metadata = child.json.edit("metadata");
  for (const char* part : {"labels", "annotations"}) {
    for (const auto& [key, value] : owner["metadata"][part].members()) {
      metadata.edit(part).edit(key) = value;
    }
  }
  metadata.edit("ownerReferences").push(controller_reference(*parent.kind, decode_meta(owner)));
  return child;
}

void CustomKinds::SetUpTestSuite() {
  choose_test_namespace();
  std::vector<std::vector<std::string>> restarts;
  for (const char* name : kClusters) {
    TestCluster cluster(name);
    install_crds(cluster, kinds_on(name));
    restarts.push_back({"controller-manager", name, "restart"});
  }
  control_side_by_side(restarts);
  suite_values().emplace().apply_everywhere(chart_values());
}

// Each kind that stayed would slow the deletion of every later test's namespace.
void CustomKinds::TearDownTestSuite() {
  suite_values().reset();
  for (const char* name : kClusters) {
    TestCluster cluster(name);
    remove_crds(cluster, kinds_on(name));
    remove_crds(cluster, {&custom::kLateRender});
  }
}

CustomKinds::CustomKinds() {
  for (TestCluster* cluster : {&hub, &worker1, &worker2}) {
    cluster->label_nodes("pool", cluster->name());
    cluster->create(training_runtime());
  }
}

void CustomKinds::TearDown() {
  QuotaFixture::TearDown();
  std::vector<Action> deletions;
  deletions.reserve(submitted_.size());
  for (const Ref& each : submitted_) {
    deletions.push_back({Action::Verb::Delete, each.kind, each.key, Json::object(), "delete"});
  }
  hub.call_all(deletions);
}

Queue CustomKinds::add_pool_queue(TestCluster& cluster, const std::string& name) {
  QueueSpec spec = roomy(name);
  spec.node_labels = {{"pool", cluster.name()}};
  return add_queue(cluster, spec);
}

Queue CustomKinds::add_federated_queue(const std::string& policy) {
  return federate({.policy = policy, .queue = roomy("main")});
}

Queue CustomKinds::add_queues_with_fallback() {
  add_federated_queue("fallback: {localQueue: local}");
  return add_pool_queue(hub, "local");
}

Ref CustomKinds::submit_custom(const Manifest& work, Where where) {
  return submitted_.emplace_back(submit(work, where));
}

Submitted CustomKinds::submit_custom(const CustomJob& job, Where where) {
  return {job, submit_custom(job.manifest(), where)};
}

std::vector<Submitted> CustomKinds::submit_all(const std::vector<CustomJob>& jobs) {
  std::vector<Submitted> all;
  all.reserve(jobs.size());
  for (const CustomJob& each : jobs) all.push_back(submit_custom(each));
  return all;
}

Submitted CustomKinds::run_on_worker(const Submitted& original, Where where) {
  Submitted copy{original.job, await_copy(original.ref, where)};
  eventually(copy.ref, copy.started_in(*copy.ref.cluster), kPatience, where);
  copy.report(copy.job.running, where);
  eventually(original.ref, !original.held() && reports(copy.job.running), kPatience, where);
  return copy;
}

Ref CustomKinds::await_stand_in(const Ref& first, Where where) {
  const Check wanted = labelled(label::kStandInFor, decode_meta(first.now()).uid) &&
                       !has("metadata.deletionTimestamp");
  std::vector<Ref> found;
  const auto search = [&] {
    found = hub.present(*first.kind);
    std::erase_if(found, [&](const Ref& each) { return !wanted.holds(each.now()); });
    return found.size() == 1;
  };
  eventually(first.text() + " has one stand-in", search, kPatience, where);
  return found.front();
}

void CustomKinds::await_no_workloads(TestCluster& cluster, Where where) {
  for (const Ref& each : cluster.present(kinds::kWorkload))
    eventually(each, gone(), kPatience, where);
}

}  // namespace kferry::e2e

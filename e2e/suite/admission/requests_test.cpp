// What a Workload is charged for its Pods, and what it is told when that cannot be had.
#include "e2e/harness/quota_fixture.h"

namespace kferry::e2e {
namespace {

// `pod_spec` is YAML, and goes through own(). Its containers get a name and an image.
Manifest job_with(std::string_view name, std::string_view pod_spec, int pods = 1) {
  Json spec = yaml(own(pod_spec));
  int count = 0;
  for (const char* list : {"initContainers", "containers"}) {
    if (spec[list].empty()) continue;
    for (Json& container : spec.edit(list).edit_items()) {
      container.edit("name") = fmt::format("c{}", ++count);
      container.edit("image") = settings()->image;
    }
  }
  Manifest made = job(name, {.pods = pods});
  merge_patch(made.json.edit_at("spec.template.spec"), spec);
  return made;
}

Manifest with_pod_sets(std::string_view name, const std::vector<Work>& sets) {
  Json all;
  for (const Work& work : sets) {
    Json pod_set = bare_workload(name, work).json.at("spec.podSets").item(0);
    pod_set.edit("name") = fmt::format("set-{}", all.items().size() + 1);
    all.push(std::move(pod_set));
  }
  return bare_workload(name).with("spec.podSets", std::move(all));
}

using Requests = QuotaFixture;

TEST_F(Requests, AreComputedAsKubernetesComputesThem) {
  hub.create(cluster_scoped(kinds::kRuntimeClass, "vm")
                 .with("{handler: vm, overhead: {podFixed: {cpu: 30m}}}"));
  add_queue(hub, {.cpu = "16"});
  struct Case {
    const char* name;
    const char* pod_spec;
    const char* cpu_of_two_pods;
  };
  std::vector<std::pair<Ref, Check>> expected;
  for (const Case& each : std::initializer_list<Case>{
           {"containers-add-up", R"(
containers: [{resources: {requests: {cpu: 100m}}}, {resources: {requests: {cpu: 50m}}}])",
            "300m"},
           {"largest-init-container", R"(
initContainers: [{resources: {requests: {cpu: 350m}}}, {resources: {requests: {cpu: 200m}}}])",
            "700m"},
           {"sidecar-beside-containers", R"(
initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 20m}}}])",
            "240m"},
           {"init-container-beside-earlier-sidecars", R"(
initContainers:
  - {restartPolicy: Always, resources: {requests: {cpu: 20m}}}
  - {resources: {requests: {cpu: 300m}}}
  - {restartPolicy: Always, resources: {requests: {cpu: 40m}}})",
            "640m"},
           {"overhead", "runtimeClassName: $vm", "260m"},
           {"pod-level", "resources: {requests: {cpu: 400m}}", "800m"},
           {"pod-level-and-overhead", "{runtimeClassName: $vm, resources: {requests: {cpu: 400m}}}",
            "860m"},
           {"limit-as-request", "containers: [{resources: {limits: {cpu: 250m}}}]", "500m"},
           {"request-before-limit",
            "containers: [{resources: {requests: {cpu: 10m}, limits: {cpu: 99}}}]", "20m"},
       }) {
    if (std::string_view(each.name).starts_with("pod-level") && hub.minor_version() < 34) continue;
    expected.emplace_back(submit(job_with(each.name, each.pod_spec, 2)).workload(),
                          admitted() && charged("cpu", each.cpu_of_two_pods));
  }
  for (const auto& [workload, check] : expected) eventually(workload, check);
}

TEST_F(Requests, TakeDefaultsFromALimitRangeAndWaitWhileTheyViolateIt) {
  add_queue(hub);
  const Ref range = submit(namespaced(kinds::kLimitRange, "bounds").with(R"(
spec: {limits: [{type: Container, defaultRequest: {cpu: 150m}, min: {cpu: 50m}, max: {cpu: 1}}]})"));
  const Ref large =
      enqueue(job_with("large", "containers: [{resources: {limits: {cpu: 2}}}]"), "Misconfigured");
  currently(large, says(condition::kQuotaReserved, "above the maximum 1 of LimitRange bounds"));
  const Ref small = enqueue(job("small", {.cpu = "10m"}), "Misconfigured");
  currently(small, says(condition::kQuotaReserved, "below the minimum 50m of LimitRange bounds"));
  currently(admit(job_with("bare", "containers: [{resources: {}}]")), charged("cpu", "150m"));

  range.remove();
  eventually(small, admitted() && charged("cpu", "10m"));
  eventually(large, waits_for("ExceedsMaxQuota"));
}

TEST_F(Requests, FollowAPodLevelLimitAsTheApiServerDefaultsIt) {
  if (hub.minor_version() < 34) GTEST_SKIP() << "Pod-level resources need Kubernetes 1.34";
  add_queue(hub, {.cpu = "16"});
  submit(namespaced(kinds::kLimitRange, "defaults")
             .with("spec: {limits: [{type: Container, defaultRequest: {cpu: 3}}]}"));
  eventually(enqueue(job_with("probe", "containers: [{resources: {}}]", 6), "ExceedsMaxQuota"),
             says(condition::kQuotaReserved, "(18)"));
  struct Case {
    const char* name;
    const char* resources;
    const char* cpu;
  };
  for (const Case& each :
       {Case{"silent", "{}", "4"}, Case{"requesting", "{requests: {cpu: 1}}", "1"},
        Case{"limited", "{limits: {cpu: 2}}", "2"}}) {
    const Ref work = submit(job_with(
        each.name,
        fmt::format("{{resources: {{limits: {{cpu: 4}}}}, containers: [{{resources: {}}}]}}",
                    each.resources)));
    eventually(work.workload(), admitted() && charged("cpu", each.cpu));
    await_running(work);
    always(work.pods().at(0), field("spec.resources.requests.cpu", each.cpu));
  }
}

TEST_F(Requests, LeaveOutExcludedPrefixesAndAreTransformed) {
  restart_with(manager, R"(
resources:
  excludeResourcePrefixes: [free.example.com/]
  transformations:
    - {input: example.com/slice, strategy: Replace, outputs: {example.com/credits: 5}}
    - {input: cpu, strategy: Retain, outputs: {example.com/credits: 2}})");
  add_queue(hub, {.more = own(R"(
resourceGroups:
  - coveredResources: [cpu, example.com/credits]
    flavors:
      - name: $main
        resources: [{name: cpu, nominalQuota: 8}, {name: example.com/credits, nominalQuota: 40}])")});
  const std::string pod_spec = R"(
containers: [{resources: {limits: {cpu: 1, example.com/slice: 3, free.example.com/port: 7}}}])";

  currently(admit(job_with("first", pod_spec, 2)),
            field("status.admission.podSetAssignments.0.resourceUsage",
                  yaml(R"({cpu: "2", example.com/credits: "34"})")));
  currently(enqueue(job_with("second", pod_spec)),
            says(condition::kQuotaReserved,
                 own("unused quota for example.com/credits in flavor $main, 11 more needed")));
}

TEST_F(Requests, ForDevicesThroughClaimsAreNeverAdmittedForFree) {
  if (hub.minor_version() < 34) GTEST_SKIP() << "Resource claims need Kubernetes 1.34";
  add_queue(hub);
  const Ref claimant = enqueue(job_with("claimant", R"(
resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
containers: [{resources: {requests: {cpu: 100m}, claims: [{name: gpu}]}}])"),
                               "Misconfigured");
  admit(job("plain"));
  currently(claimant, says(condition::kQuotaReserved, "resourceClaims"));
  always(claimant, !reserved());
  expect_one_event(claimant, "Warning", "Misconfigured", "resourceClaims");
}

TEST_F(Requests, OfEarlierPodSetsAreToldApartFromTheOneAtHandAndSaidOnce) {
  const Queue queue = add_queue(hub, {.cpu = "16"});
  Manifest manifest = with_pod_sets("wide", {{.cpu = "8", .pods = 2}, {.cpu = "4", .pods = 2}});
  for (Json& pod_set : manifest.json.edit_at("spec.podSets").edit_items()) {
    Json& container = pod_set.edit_at("template.spec.containers").edit_items().at(0);
    container.edit_at("resources.limits.cpu") = "50";
  }
  const Ref wide = enqueue(manifest, "ExceedsMaxQuota");
  const Json told = wide.now();
  const std::string message =
      own("couldn't assign flavors to pod set set-2: insufficient quota for cpu in flavor $main, "
          "previously considered podsets requests (16) + current podset request (8) > maximum "
          "capacity (16)");
  EXPECT_EQ(
      find_condition(told.at("status.conditions"), condition::kQuotaReserved)["message"].str(),
      message);

  // Each of these is cause to try it again, with the same outcome.
  admit(bare_workload("passing")).remove();
  queue.cluster.patch("spec: {preemption: {withinClusterQueue: LowerPriority}}");
  expect_one_event(admit(bare_workload("last")), "Normal", "Admitted");
  expect_one_event(wide, "Warning", "ExceedsMaxQuota", message);
  EXPECT_EQ(version_of(wide.fetch()), version_of(told));
}

TEST_F(Requests, NearTheLimitOfInt64AreNotAdmittedAndOthersStillRun) {
  const Queue queue = add_queue(hub);
  // In 64 bits of millicores, each but the first would come to zero or less.
  const std::string largest = "9223372036854775807m";
  const std::string container = "{resources: {requests: {cpu: " + largest + "}}}";
  std::vector<Ref> huge;
  for (const Manifest& each : {
           job("alone", {.cpu = largest}),
           job("in-cores", {.cpu = "9223372036854775807"}),
           job_with("summed", fmt::format("containers: [{0}, {0}]", container)),
           with_pod_sets("summed-over-pod-sets", {{.cpu = "1m"}, {.cpu = largest}}),
           job("times-count", {.cpu = "4611686018427387904m", .pods = 4}),
       }) {
    huge.push_back(enqueue(each, "ExceedsMaxQuota"));
  }

  await_running(submit(job("sound")));
  eventually(queue.cluster, workloads(5, 1, 1) && cpu_in_use("100m"));
  always(queue.cluster, !has("status.flavorsUsage") || cpu_in_use("0") || cpu_in_use("100m"));
  for (const Ref& each : huge) always(each, !reserved());
}

}  // namespace
}  // namespace kferry::e2e

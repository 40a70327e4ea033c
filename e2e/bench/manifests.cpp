#include "e2e/bench/manifests.h"

#include "common/base/text.h"

namespace kferry::bench {
namespace {

Action make(const Kind& kind, const Key& key, const Json& fields = Json::object()) {
  Json object = new_object(kind, key);
  merge_patch(object, fields);
  return create(kind, std::move(object), "create");
}

Json quota_spec(int64_t quota) {
  return Json::parse_own(fmt::format(
      R"({{"spec":{{"namespaceSelector":{{}},"resourceGroups":[{{
      "coveredResources":["cpu","memory"],"flavors":[{{"name":"{0}","resources":[
      {{"name":"cpu","nominalQuota":"{1}"}},{{"name":"memory","nominalQuota":"{1}Gi"}}]}}]}}]}}}})",
      kName, quota));
}

Json spec_with(std::string_view field, Json value) {
  Json fields;
  fields.edit("spec").edit_at(field) = std::move(value);
  return fields;
}

std::vector<Action> queues_with(const Json& cluster_queue) {
  return {make(kinds::kNamespace, {.name = kName}), make(kinds::kResourceFlavor, {.name = kName}),
          make(kinds::kClusterQueue, {.name = kName}, cluster_queue),
          make(kinds::kLocalQueue, {kName, kName}, spec_with("clusterQueue", kName))};
}

}  // namespace

std::vector<Action> worker_set_up(int64_t quota) { return queues_with(quota_spec(quota)); }

std::vector<Action> add_check(const std::vector<std::string>& workers) {
  Json check = spec_with("controllerName", "kueue.x-k8s.io/multikueue");
  check.edit_at("spec.parameters") = Json::object(
      {{"apiGroup", kinds::kKueue}, {"kind", kinds::kMultiKueueConfig.name}, {"name", kName}});
  return {make(kinds::kMultiKueueConfig, {.name = kName}, spec_with("clusters", Json::of(workers))),
          make(kinds::kAdmissionCheck, {.name = kName}, check)};
}

std::vector<Action> hub_set_up(const std::vector<std::string>& workers, int64_t quota) {
  std::vector<Action> actions = add_check(workers);
  Json queue = quota_spec(quota);
  queue.edit_at("spec.admissionChecksStrategy.admissionChecks")
      .push(Json::object({{"name", kName}}));
  for (Action& action : queues_with(queue)) actions.push_back(std::move(action));
  return actions;
}

Action add_policy(Dispatcher dispatcher) {
  const bool best_fit = dispatcher == Dispatcher::BestFit;
  Json policy = spec_with("dispatcher", best_fit ? "BestFit" : "AllAtOnce");
  policy.edit_at("spec.requireNodeFit") = best_fit;
  policy.edit_at("spec.retainFinished") = "0s";
  return make(kinds::kDispatchPolicy, {.name = kName}, policy);
}

std::vector<Action> add_worker(const std::string& name, std::string_view kubeconfig) {
  Json secret;
  secret.edit_at("data.kubeconfig") = base64_encode(kubeconfig);
  const Json source = Json::object({{"location", name}, {"locationType", "Secret"}});
  return {make(kinds::kSecret, {kSystemNamespace, name}, secret),
          make(kinds::kMultiKueueCluster, {.name = name},
               spec_with("clusterSource.kubeConfig", source))};
}

Action set_workers(const std::vector<std::string>& workers) {
  return {Action::Verb::Patch,
          &kinds::kMultiKueueConfig,
          {.name = kName},
          spec_with("clusters", Json::of(workers)),
          "change"};
}

Action set_quota(int64_t quota) {
  return {Action::Verb::Patch, &kinds::kClusterQueue, {.name = kName}, quota_spec(quota), "change"};
}

Action submit_job(const std::string& name) {
  static const Json kFields = Json::parse_own(fmt::format(
      R"({{"metadata":{{"labels":{{"kueue.x-k8s.io/queue-name":"{}"}}}},
      "spec":{{"completions":1,"parallelism":1,"template":{{"spec":{{"restartPolicy":"Never",
      "containers":[{{"name":"main","image":"example.com/work:1","command":["true"],
      "resources":{{"requests":{{"cpu":"1","memory":"1Gi"}}}}}}]}}}}}}}})",
      kName));
  return make(kinds::kJob, {kName, name}, kFields);
}

Action submit_pod(const std::string& group, int64_t index, int64_t size) {
  return make(kinds::kPod, {kName, fmt::format("{}-{}", group, index)},
              Json::parse_own(fmt::format(
                  R"({{"metadata":{{"annotations":{{"kueue.x-k8s.io/pod-group-total-count":"{}"}},
      "labels":{{"kueue.x-k8s.io/queue-name":"{}","kueue.x-k8s.io/pod-group-name":"{}"}}}},
      "spec":{{"restartPolicy":"Never","containers":[{{"name":"main","image":"example.com/work:1",
      "command":["true"],"resources":{{"requests":{{"cpu":"1m"}}}}}}]}}}})",
                  size, kName, group)));
}

Action add_simulated_node(int64_t room) {
  return make(kinds::kNode, {.name = kName},
              Json::parse_own(fmt::format(
                  R"({{"metadata":{{"annotations":{{"sandbox.kferry.io/kubelet":"running"}}}},
      "status":{{"allocatable":{{"cpu":"{0}","memory":"{0}Gi","pods":"{0}"}},
      "conditions":[{{"status":"True","type":"Ready"}}]}}}})",
                  room)));
}

Action complete_job(const Key& job, WallTime now) {
  const std::string time = format_time(now);
  Json status = Json::object({{"completionTime", time}, {"startTime", time}, {"succeeded", 1}});
  for (const char* type : {"SuccessCriteriaMet", "Complete"}) {
    status.edit("conditions")
        .push(Json::object({{"lastProbeTime", time},
                            {"lastTransitionTime", time},
                            {"reason", "CompletionsReached"},
                            {"status", "True"},
                            {"type", type}}));
  }
  return {Action::Verb::PatchStatus, &kinds::kJob, job,
          Json::object({{"status", std::move(status)}}), "complete"};
}

Action delete_job(const Key& job) {
  return {Action::Verb::Delete, &kinds::kJob, job,
          Json::object({{"propagationPolicy", "Background"}}), "delete"};
}

}  // namespace kferry::bench

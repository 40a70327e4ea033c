#include "e2e/bench/simulated/gpu_fleet.h"

#include <numeric>

#include "common/api/names.h"
#include "e2e/bench/manifests.h"

namespace kferry::bench {
namespace {

constexpr int64_t kGpusPerNode = 8;

Action make_from(const Kind& kind, const Key& key, std::string_view fields = "{}") {
  Json object = new_object(kind, key);
  merge_patch(object, Json::parse_own(fields));
  return create(kind, std::move(object), "create");
}

Action gpu_queue(const std::string& name, int64_t gpus) {
  return make_from(kinds::kClusterQueue, {.name = name},
                   fmt::format(R"({{"spec":{{"namespaceSelector":{{}},"resourceGroups":[{{
      "coveredResources":["{0}"],"flavors":[{{"name":"gpu","resources":[
      {{"name":"{0}","nominalQuota":"{1}"}}]}}]}}]}}}})",
                               GpuFleet::kGpu, gpus));
}

void add_tenant(Server& server, size_t tenant, const std::string& cluster_queue) {
  const std::string ns = GpuFleet::namespace_of(tenant);
  apply_all(server,
            {make_from(kinds::kNamespace, {.name = ns}),
             make_from(kinds::kLocalQueue, {ns, kName},
                       fmt::format(R"({{"spec":{{"clusterQueue":"{}"}}}})", cluster_queue))});
}

void add_nodes(Server& worker, int64_t gpus) {
  for (int64_t left = gpus; left > 0; left -= kGpusPerNode) {
    apply_all(worker,
              {make_from(kinds::kNode, {.name = fmt::format("node-{}", left)},
                         fmt::format(R"({{"status":{{"allocatable":{{"{}":"{}","pods":"110"}},
        "conditions":[{{"status":"True","type":"Ready"}}]}}}})",
                                     GpuFleet::kGpu, std::min(left, kGpusPerNode)))});
  }
}

}  // namespace

void GpuFleet::set_up(Clusters& clusters) const {
  Server& hub = clusters.add("hub");
  const Action flavor = make_from(kinds::kResourceFlavor, {.name = "gpu"});
  std::vector<std::string> workers;
  for (const int64_t gpus : fleet.gpus) {
    Server& worker =
        clusters.add(workers.emplace_back(fmt::format("worker-{}", workers.size() + 1)));
    add_nodes(worker, gpus);
    apply_all(worker, {flavor, gpu_queue(kName, gpus)});
    for (size_t tenant = 0; tenant < tenants; ++tenant) add_tenant(worker, tenant, kName);
  }
  Action policy = add_policy(is_baseline ? Dispatcher::AllAtOnce : Dispatcher::BestFit);
  merge_patch(
      policy.body.edit("spec"),
      Json::parse_own(is_baseline ? R"({"reserveAfter":"0s"})" : R"({"tiers":[{"selector":{}}]})"));
  apply_all(hub, add_check(workers));
  apply_all(hub,
            {flavor, policy,
             make_from(kinds::kWorkloadPriorityClass, {.name = "urgent"}, R"({"value":100})")});
  for (size_t tenant = 0; tenant < tenants; ++tenant) {
    const std::string name = preempts ? kName : namespace_of(tenant);
    add_tenant(hub, tenant, name);
    if (preempts && tenant > 0) continue;
    Action queue =
        gpu_queue(name, preempts ? std::reduce(fleet.gpus.begin(), fleet.gpus.end()) : kAmpleQuota);
    queue.body.edit_at("spec.admissionChecksStrategy.admissionChecks")
        .push(Json::object({{"name", kName}}));
    if (preempts) queue.body.edit_at("spec.preemption.withinClusterQueue") = "LowerPriority";
    apply_all(hub, {queue});
  }
  clusters.run_for(30s);
}

Action submit_gpu_job(const Key& key, int64_t gpus, std::optional<Duration> limit, bool is_urgent) {
  const int64_t per_pod = std::gcd(gpus, kGpusPerNode);
  Action action =
      make_from(kinds::kJob, key,
                fmt::format(R"({{"spec":{{"completions":{0},"parallelism":{0},"template":{{"spec":{{
      "restartPolicy":"Never","containers":[{{"name":"main","image":"example.com/work:1",
      "resources":{{"limits":{{"{1}":"{2}"}}}}}}]}}}}}}}})",
                            gpus / per_pod, GpuFleet::kGpu, per_pod));
  Json& labels = action.body.edit_at("metadata.labels");
  labels.edit(label::kQueueName) = kName;
  if (limit) labels.edit("kueue.x-k8s.io/max-exec-time-seconds") = std::to_string(*limit / 1s);
  if (is_urgent) labels.edit("kueue.x-k8s.io/priority-class") = "urgent";
  return action;
}

}  // namespace kferry::bench

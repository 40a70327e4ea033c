#include "common/scheduler/demand.h"

#include <algorithm>

#include "common/api/dispatch_state.h"
#include "common/api/names.h"
#include "common/scheduler/pod_set_constraints.h"

namespace kferry::scheduler {
namespace {

Result<void> read_node_constraints(const Json& pod_spec, PodSetDemand& demand) {
  demand.node_selector = pod_spec["nodeSelector"].string_map();
  demand.tolerations = decode_tolerations(pod_spec["tolerations"]);
  const Json& required =
      pod_spec.at("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
  for (const Json& term : required["nodeSelectorTerms"].items()) {
    Selector selector = TRY(within("affinity", Selector::decode(term)));
    demand.affinity_terms.push_back(std::move(selector));
  }
  return {};
}

// Its own users can see and fix what a cluster lacks. Those of a guest are better off elsewhere.
Result<void> check_references(const Json& pod_spec, const Meta& workload, const Listers& listers) {
  for (const Reference& each : references_of(pod_spec, workload)) {
    if (!listers.referable.contains({each.kind, {workload.key.ns, each.name}}))
      return invalid("{} {} doesn't exist", each.kind->name, each.name);
  }
  return {};
}

// What one Pod's devices are charged as. Extended resources that count as those are taken out of
// `requests`.
Result<Resources> take_devices(const Json& pod_spec, Resources& requests, const Workload& workload,
                               const Listers& listers) {
  if (!listers.device_resources) {
    if (pod_spec["resourceClaims"].empty()) return Resources();
    return invalid("it has resourceClaims, and the feature gate KueueDRAIntegration is off");
  }
  const StringMap& mapped = *listers.device_resources;
  Resources charged;
  const DeviceCounts claimed = TRY(claimed_devices(pod_spec, listers.templates_of(workload)));
  for (const auto& [name, count] : claimed) {
    if (workload.is_copy_or_fallback() && !listers.nodes.devices().has_class(name))
      return invalid("DeviceClass {} doesn't exist", name);
    if (!mapped.contains(name))
      return invalid("DeviceClass {} is not in the daemon's resources.deviceClassMappings", name);
    charged[mapped.at(name)] += Quantity::units(count);
  }
  if (mapped.empty()) return charged;
  std::erase_if(requests, [&](const auto& request) {
    for (const std::string& name : listers.nodes.devices().classes_behind(request.first)) {
      if (!mapped.contains(name)) continue;
      charged[mapped.at(name)] += request.second;
      return true;
    }
    return false;
  });
  return charged;
}

// A refusal by a worker's API server may pass within moments, so the first few tries are in
// earnest.
bool is_likely_rejected(const RejectionHistory& history, const WorkloadStatus& status) {
  constexpr int64_t kHopefulTries = 3;
  return history.in_all_flavors && (history.is_lasting || status.requeue_count > kHopefulTries);
}

}  // namespace

bool PodSetDemand::draws_on(const ResourceGroup& group) const {
  return std::ranges::any_of(group.covered, [&](const std::string& resource) {
    return resource == "pods" || per_pod.contains(resource);
  });
}

Json Demand::encode() const {
  Json all;
  for (const PodSetDemand& pod_set : pod_sets) {
    Resources total = pod_set.per_pod;
    for (auto& [name, amount] : total)
      amount = std::min(amount.times(pod_set.count), Quantity::largest());
    all.push(
        Json::object({{"name", pod_set.name}}).set_nonempty("resources", kferry::encode(total)));
  }
  return all;
}

Result<Resources> pod_requests(const Json& pod_spec, const std::string& ns,
                               const Listers& listers) {
  return fit::requests_of(pod_spec, listers.defaults_for(pod_spec, ns));
}

Resources as_quota(Resources requests, const ResourceConfig& config) {
  std::erase_if(requests, [&](const auto& each) {
    return std::ranges::any_of(config.excluded_prefixes, [&](const std::string& prefix) {
      return each.first.starts_with(prefix);
    });
  });
  if (!config.transformations.empty()) {
    // Every rule reads the original requests, so that their order does not matter.
    const Resources inputs = requests;
    Resources outputs;
    for (const Transformation& rule : config.transformations) {
      if (!inputs.contains(rule.input)) continue;
      Quantity amount = inputs.at(rule.input);
      if (inputs.contains(rule.multiply_by)) amount = amount.times(inputs.at(rule.multiply_by));
      for (const auto& [name, factor] : rule.outputs) outputs[name] += factor.of(amount);
      if (rule.replace) requests.erase(rule.input);
    }
    add(requests, outputs);
  }
  for (auto& [name, amount] : requests) amount = amount.rounded_for(name);
  return requests;
}

Result<Demand> demand_of(const Workload& workload, const Listers& listers,
                         const ResourceConfig& config) {
  const Json spec = workload.spec.document();
  const PodCounts& reclaimable = workload.status.reclaimable_pods;
  // The queue that it has fallen back to has nothing to do with workers.
  RejectionHistory history =
      workload.is_copy_or_fallback() ? RejectionHistory{} : workload.status.dispatch.rejection;
  ChargedFlavors charged =
      workload.is_copy() ? ChargedFlavors::of(workload.meta) : ChargedFlavors{};
  Demand demand{.priority = workload.spec.priority,
                .needs_node_fit = workload.is_copy_or_fallback() &&
                                  workload.meta.annotation(annotation::kRequireNodeFit) == "true",
                .preemption_gated = workload.preemption_gated,
                .is_likely_rejected = is_likely_rejected(history, workload.status)};
  for (const PodSet& pod_set : workload.spec.pod_sets) {
    const Json& json = spec["podSets"].item(demand.pod_sets.size());
    const Json& pod_spec = json.at("template.spec");
    Result<Resources> requests = pod_requests(pod_spec, workload.meta.key.ns, listers);
    if (!requests) return within("pod set " + pod_set.name, requests.error());
    const Resources devices = TRY(
        within("pod set " + pod_set.name, take_devices(pod_spec, *requests, workload, listers)));
    const int64_t done = reclaimable.contains(pod_set.name) ? reclaimable.at(pod_set.name) : 0;
    const int64_t count = std::max<int64_t>(pod_set.count - std::max<int64_t>(done, 0), 0);
    demand.pod_sets.push_back({.name = pod_set.name,
                               .count = count,
                               .min_count = std::min(pod_set.min_count.value_or(count), count),
                               .per_pod = as_quota(std::move(*requests), config)});
    PodSetDemand& added = demand.pod_sets.back();
    add(added.per_pod, devices);
    if (auto entry = charged.by_pod_set.extract(pod_set.name))
      added.charged = std::move(entry.mapped());
    if (auto entry = history.flavors.extract(pod_set.name))
      added.rejected_flavors = std::move(entry.mapped());
    if (listers.topology_aware) added.topology = TopologyRequest::decode(json["topologyRequest"]);
    if (demand.needs_node_fit || !listers.topologies.all().empty())
      added.constraints = constraints_of(json, workload, listers);
    Result<void> read = read_node_constraints(pod_spec, added);
    if (read && workload.is_copy_or_fallback())
      read = check_references(pod_spec, workload.meta, listers);
    if (!read) return within("pod set " + pod_set.name, read.error());
  }
  return demand;
}

}  // namespace kferry::scheduler

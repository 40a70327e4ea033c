#include "common/admission/demand.h"

#include <algorithm>

namespace kferry::admission {
namespace {

void add(Resources& sum, const Resources& more) {
  for (const auto& [name, amount] : more) sum[name] += amount;
}

void raise_to(Resources& peak, const Resources& other) {
  for (const auto& [name, amount] : other) peak[name] = std::max(peak[name], amount);
}

// A limit stands in for a missing request.
Result<Resources> requests_of(const Json& resources) {
  if (!resources.is_null() && !resources.is_object()) return invalid("resources: expected a map");
  Result<Resources> requests = decode_resources(resources["requests"]);
  if (!requests) return within("resources.requests", requests.error());
  const Result<Resources> limits = decode_resources(resources["limits"]);
  if (!limits) return within("resources.limits", limits.error());
  requests->insert(limits->begin(), limits->end());
  return requests;
}

Result<PodSetDemand> pod_set_demand(const PodSet& pod_set, const Json& pod_spec) {
  Result<Resources> requests = pod_requests(pod_spec);
  if (!requests) return std::unexpected(requests.error());
  PodSetDemand demand{.name = pod_set.name,
                      .count = pod_set.count,
                      .per_pod = std::move(*requests),
                      .node_selector = pod_spec["nodeSelector"].string_map(),
                      .tolerations = decode_tolerations(pod_spec["tolerations"])};
  for (auto& [name, amount] : demand.per_pod) amount = amount.rounded_for(name);
  const Json& required =
      pod_spec.at("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
  for (const Json& term : required["nodeSelectorTerms"].items()) {
    Result<Selector> selector = Selector::decode(term);
    if (!selector) return within("affinity", selector.error());
    demand.affinity_terms.push_back(std::move(*selector));
  }
  return demand;
}

}  // namespace

Result<Resources> pod_requests(const Json& pod_spec) {
  if (!pod_spec["containers"].is_array()) return invalid("containers: expected a list");
  Resources running;
  Resources peak;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Json& container : pod_spec[list].items()) {
      Result<Resources> requests = requests_of(container["resources"]);
      if (!requests) return within("container " + container["name"].dump(), requests.error());
      // A sidecar keeps running; any other init container runs beside the sidecars before it.
      if (list == "containers" || container["restartPolicy"].str() == "Always") {
        add(running, *requests);
      } else {
        add(*requests, running);
        raise_to(peak, *requests);
      }
    }
  }
  raise_to(peak, running);
  const Result<Resources> overhead = decode_resources(pod_spec["overhead"]);
  if (!overhead) return within("overhead", overhead.error());
  add(peak, *overhead);
  return peak;
}

Result<Demand> demand_of(const Workload& workload) {
  const Json spec = workload.spec.document();
  Demand demand{.priority = workload.spec.priority};
  for (const PodSet& pod_set : workload.spec.pod_sets) {
    const Json& pod_spec = spec["podSets"].item(demand.pod_sets.size()).at("template.spec");
    Result<PodSetDemand> each = pod_set_demand(pod_set, pod_spec);
    if (!each) return within("pod set " + pod_set.name, each.error());
    demand.pod_sets.push_back(std::move(*each));
  }
  return demand;
}

}  // namespace kferry::admission

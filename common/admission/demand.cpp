#include "common/admission/demand.h"

#include <algorithm>

#include "common/admission/requests.h"

namespace kferry::admission {
namespace {

Result<void> read_node_constraints(const Json& pod_spec, PodSetDemand& demand) {
  demand.node_selector = pod_spec["nodeSelector"].string_map();
  demand.tolerations = decode_tolerations(pod_spec["tolerations"]);
  const Json& required =
      pod_spec.at("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
  for (const Json& term : required["nodeSelectorTerms"].items()) {
    Result<Selector> selector = Selector::decode(term);
    if (!selector) return within("affinity", selector.error());
    demand.affinity_terms.push_back(std::move(*selector));
  }
  return {};
}

}  // namespace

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

Result<Demand> demand_of(const Workload& workload, const Catalog& catalog,
                         const ResourceConfig& config) {
  const Json spec = workload.spec.document();
  const PodCounts& reclaimable = workload.status.reclaimable_pods;
  Demand demand{.priority = workload.spec.priority};
  for (const PodSet& pod_set : workload.spec.pod_sets) {
    const Json& pod_spec = spec["podSets"].item(demand.pod_sets.size()).at("template.spec");
    Result<Resources> requests = pod_requests(pod_spec, workload.meta.key.ns, catalog);
    if (!requests) return within("pod set " + pod_set.name, requests.error());
    const int64_t done = reclaimable.contains(pod_set.name) ? reclaimable.at(pod_set.name) : 0;
    const int64_t count = std::max<int64_t>(pod_set.count - std::max<int64_t>(done, 0), 0);
    demand.pod_sets.push_back({.name = pod_set.name,
                               .count = count,
                               .min_count = std::min(pod_set.min_count.value_or(count), count),
                               .per_pod = as_quota(std::move(*requests), config)});
    const Result<void> read = read_node_constraints(pod_spec, demand.pod_sets.back());
    if (!read) return within("pod set " + pod_set.name, read.error());
  }
  return demand;
}

}  // namespace kferry::admission

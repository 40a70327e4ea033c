// What a Workload asks for, reduced to what admission looks at. Workloads with equal demands get
// equal answers, which is what keeps a long queue cheap.
#pragma once

#include <compare>
#include <vector>

#include "common/api/selector.h"
#include "common/api/workload.h"

namespace kferry::admission {

struct PodSetDemand {
  std::string name;
  int64_t count = 0;
  Resources per_pod;
  StringMap node_selector;
  std::vector<Selector> affinity_terms;  // A node must match one of them, if there are any.
  std::vector<Toleration> tolerations;

  auto operator<=>(const PodSetDemand&) const = default;
};

struct Demand {
  int64_t priority = 0;
  std::vector<PodSetDemand> pod_sets;

  auto operator<=>(const Demand&) const = default;
};

// A Pod's requests as Kubernetes' scheduler counts them.
Result<Resources> pod_requests(const Json& pod_spec);

// The error names the field, for the Workload's owner to read.
Result<Demand> demand_of(const Workload& workload);

}  // namespace kferry::admission

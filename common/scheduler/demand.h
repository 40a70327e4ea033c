// What a Workload asks for, reduced to what admission looks at. Workloads with equal demands get
// equal answers, which is what keeps a long queue cheap.
#pragma once

#include <compare>
#include <vector>

#include "common/api/charged_flavors.h"
#include "common/config/config.h"
#include "common/scheduler/listers.h"
#include "common/scheduler/usage_history.h"

namespace kferry::scheduler {

struct PodSetDemand {
  std::string name;
  int64_t count = 0;
  int64_t min_count = 0;  // Equal to `count` unless fewer will do.
  Resources per_pod;
  StringMap node_selector;
  std::vector<Selector> affinity_terms;  // A node must match one of them, if there are any.
  std::vector<Toleration> tolerations;
  TopologyRequest topology;
  // On a worker: what its hub has charged. On a hub: the flavors in which every worker rejected it.
  ChargedResources charged;
  std::set<std::string> rejected_flavors;
  // On a hub: where it may not preempt, since no worker would run it in them.
  std::set<std::string> flavors_without_worker;
  // Of a job that grows: by resource, the flavors of the Pods that it has.
  StringMap held_flavors;
  // Only if nodes may be looked at: for node fit, or in a cluster that has a Topology.
  std::optional<fit::PodConstraints> constraints;

  // Whether it needs a flavor of this group.
  bool draws_on(const ResourceGroup& group) const;
  auto operator<=>(const PodSetDemand&) const = default;
};

struct Demand {
  int64_t priority = 0;
  bool needs_node_fit = false;
  bool preemption_gated = false;
  // Every worker rejected it, and nothing has changed since.
  bool is_likely_rejected = false;
  std::string why_no_worker;
  std::optional<WallTime> holds_until;  // See QuotaHolds.
  std::vector<PodSetDemand> pod_sets;
  // Its LocalQueue's, if that decides its place in its ClusterQueue.
  std::shared_ptr<const PastUsage> past_usage;

  // The Workload's `status.resourceRequests`.
  Json encode() const;
  auto operator<=>(const Demand&) const = default;
};

// As Kubernetes would compute it for a Pod in that namespace: after the defaults of its
// RuntimeClass and LimitRanges. Fails, naming the field, if Kubernetes would refuse the Pod.
Result<Resources> pod_requests(const Json& pod_spec, const std::string& ns, const Listers& listers);

// Drops excluded resources, applies transformations, and rounds as quota counts.
Resources as_quota(Resources requests, const ResourceConfig& config);

// The error names the field, for the Workload's owner to read.
Result<Demand> demand_of(const Workload& workload, const Listers& listers,
                         const ResourceConfig& config);

}  // namespace kferry::scheduler

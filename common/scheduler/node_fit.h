// Whether the nodes could ever hold a Workload, for those that must not be admitted otherwise.
// Every doubt goes in the Workload's favor: a reason given here makes a hub take it away.
#pragma once

#include "common/scheduler/demand.h"

namespace kferry::scheduler {

// For `count` Pods of the pod set in this flavor of `group`, whatever other groups give it.
std::optional<std::string> why_no_node(const PodSetDemand& pod_set, int64_t count,
                                       const ResourceFlavor& flavor, const ResourceGroup& group,
                                       const ClusterQueueSpec& queue, const Listers& listers);

// For all pod sets together in the flavors of the admission. The reason is NoNodeFits only if no
// other choice of flavors could do better.
std::optional<Explanation> why_no_nodes(const Demand& demand, const Admission& admission,
                                        const ClusterQueueSpec& queue, const Listers& listers);

// To end the message of a Workload that waits as NoNodeFits.
std::string remedy_for_missing_nodes(const Listers& listers);

}  // namespace kferry::scheduler

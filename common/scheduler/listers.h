// The objects, other than Workloads, that admission depends on, and the questions asked of them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "common/api/queues.h"
#include "common/api/references.h"
#include "common/api/workload.h"
#include "common/fit/cluster.h"

namespace kferry::scheduler {

// A condition's reason and message.
struct Explanation {
  std::string reason;
  std::string message;

  // Whether waiting for others to finish can be enough.
  bool is_transient() const {
    return reason.starts_with("Waiting") || reason == "PendingEvaluation" ||
           reason == "TopologyPlacementFailed" || reason == "AdmissionGated";
  }
  bool operator==(const Explanation&) const = default;
};

template <typename T>
class Lister {
 public:
  using Ptr = std::shared_ptr<const T>;

  const T* find(const Key& key) const {
    const auto found = objects_.find(key);
    return found != objects_.end() ? found->second.get() : nullptr;
  }
  Ptr share(const Key& key) const { return objects_.contains(key) ? objects_.at(key) : nullptr; }
  const T* named(std::string_view name) const { return find({.name = std::string(name)}); }

  // A null object removes the key. Returns what was there before.
  Ptr put(const Key& key, Ptr object) {
    Ptr before = std::exchange(objects_[key], std::move(object));
    if (!objects_[key]) objects_.erase(key);
    return before;
  }

  const std::map<Key, Ptr>& all() const { return objects_; }

 private:
  std::map<Key, Ptr> objects_;
};

struct Listers {
  Lister<ClusterQueue> cluster_queues;
  Lister<LocalQueue> local_queues;
  Lister<Cohort> cohorts;
  Lister<ResourceFlavor> flavors;
  Lister<AdmissionCheck> checks;
  Lister<Namespace> namespaces;
  Lister<LimitRange> limit_ranges;
  Lister<RuntimeClass> runtime_classes;
  Lister<PriorityClass> workload_priority_classes;
  Lister<PriorityClass> pod_priority_classes;
  Lister<Topology> topologies;
  Lister<ClaimTemplate> claim_templates;
  // The resource that each DeviceClass is charged as. Absent if claims are not charged at all.
  std::optional<StringMap> device_resources;
  std::set<std::pair<const Kind*, Key>> referable;  // ServiceAccounts and volume claims.
  fit::Cluster nodes;
  bool adds_nodes = false;
  bool topology_aware = true;
  // ClusterQueues that admit nothing yet, because they or something that they name could still be
  // deleted from under a Workload. That takes a moment, so they do not count as inactive.
  std::set<std::string> awaiting_finalizers;
  // By kind and name, the API server's words where it will not let the finalizer be added.
  std::map<std::pair<std::string_view, std::string>, std::string> refused_finalizers;

  fit::Defaults defaults_for(const Json& pod_spec, const std::string& ns) const;
  // It refers to the listers and the Workload.
  FindClaimTemplate templates_of(const Workload& workload) const;

  // Whether the nodes of one of its flavors are made on demand.
  bool is_autoscaled(const PodSetAssignment& assignment) const;
  // Whether a ProvisioningRequest is made before a Workload of the queue is admitted in the flavor.
  bool is_provisioned(std::string_view flavor, const ClusterQueueSpec& queue) const;
  bool is_provisioned(const PodSetAssignment& assignment, const ClusterQueueSpec& queue) const;
  // Whether one of the Workload's checks makes ProvisioningRequests.
  bool provisions(const WorkloadStatus& status) const;

  // The ClusterQueue behind a LocalQueue.
  const ClusterQueue* queue_behind(const Key& local_queue) const;
  // Where the Workload holds quota, or else where it waits.
  const ClusterQueue* queue_of(const Workload& workload) const;

  // False if its parents form a cycle.
  bool has_root(const std::string& cohort) const;
  // What is wrong with this cohort or one above it, if anything.
  std::string problem_above(const std::string& cohort) const;
  std::optional<Explanation> why_inactive(const ClusterQueue& queue) const;
  // The kinds and names of those that lack the finalizer resource-in-use, among the queue and its
  // flavors, topologies and checks.
  std::vector<std::pair<std::string_view, std::string>> without_finalizer(
      const ClusterQueue& queue) const;
  // The queue's MultiKueue check, which makes it a federated queue.
  const AdmissionCheck* multikueue_check(const ClusterQueueSpec& queue) const;
  bool may_use(const std::string& ns, const ClusterQueueSpec& queue) const;
  // A namespace that the cache has yet to show has at least the label that carries its name.
  StringMap namespace_labels(const std::string& name) const;
};

// The names of the checks that apply to the flavors of this admission.
std::vector<std::string> required_checks(const ClusterQueue& queue, const Admission& admission);

}  // namespace kferry::scheduler

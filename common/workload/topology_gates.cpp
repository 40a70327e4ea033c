#include "common/workload/topology_gates.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/fit/filter.h"

namespace kferry::workload {
namespace {

using fit::Pod;

// The places that a pod set's assignment still has, by the index of their domain.
class FreePlaces {
 public:
  explicit FreePlaces(const TopologyAssignment& assignment) : assignment_(assignment) {
    for (const auto& [values, count] : assignment.domains) {
      index_.emplace(values, left_.size());
      left_.push_back(count);
      ranks_below_.push_back(count + (ranks_below_.empty() ? 0 : ranks_below_.back()));
    }
  }

  // Returns false if the Pod was sent to a domain that the assignment does not have.
  bool count_ungated(const Pod& pod) {
    std::vector<std::string> values;
    for (const std::string& level : assignment_.levels) {
      if (!pod.constraints.node_selector.contains(level)) return true;
      values.push_back(pod.constraints.node_selector.at(level));
    }
    const auto found = index_.find(values);
    if (found != index_.end()) --left_[found->second];
    return found != index_.end();
  }

  void close(size_t domain) { left_[domain] = 0; }

  std::optional<size_t> take_for_rank(int64_t rank) {
    const auto index =
        static_cast<size_t>(std::ranges::upper_bound(ranks_below_, rank) - ranks_below_.begin());
    if (index == left_.size() || left_[index] <= 0) return {};
    --left_[index];
    return index;
  }

  std::optional<size_t> take_any() {
    while (first_open_ < left_.size() && left_[first_open_] <= 0) ++first_open_;
    if (first_open_ == left_.size()) return {};
    --left_[first_open_];
    return first_open_;
  }

 private:
  const TopologyAssignment& assignment_;
  std::map<std::vector<std::string>, size_t> index_;
  std::vector<int64_t> left_;
  std::vector<int64_t> ranks_below_;  // For each domain, the first rank of the next.
  size_t first_open_ = 0;
};

// `first` is the index of the pod set's first Pod.
std::optional<int64_t> rank_of(const Pod& pod, const Json& request, int64_t count, int64_t first) {
  const auto number_in = [&](std::string_view field, int64_t least) -> std::optional<int64_t> {
    const auto label = pod.constraints.labels.find(request[field].str());
    const auto number =
        label != pod.constraints.labels.end() ? parse_integer(label->second) : std::nullopt;
    if (!number || *number < least || *number - least >= count) return {};
    return *number - least;
  };
  const std::optional<int64_t> index = number_in("podIndexLabel", first);
  const int64_t groups = request["subGroupCount"].integer();
  if (!index || groups <= 1) return index;
  const std::optional<int64_t> group = number_in("subGroupIndexLabel", 0);
  return group ? std::optional(*group * (count / groups) + *index) : std::nullopt;
}

Action ungate(const Pod& pod, const StringMap& labels) {
  Json changes;
  changes.edit_at("spec.nodeSelector") = Json::of(labels);
  Json& gates = changes.edit_at("spec.schedulingGates");
  for (const std::string& name : pod.gates) {
    if (name != gate::kTopology) gates.push(Json::object({{"name", name}}));
  }
  return patch(kinds::kPod, pod.meta, std::move(changes), "send the pod to its domain");
}

// The condition lets a Job's podFailurePolicy tell that the Pod was not to blame.
Action fail_stranded(const Pod& pod, WallTime now) {
  constexpr std::string_view kReason = "UnschedulableOnAssignedNode";
  constexpr std::string_view kMessage = "The node that the pod was assigned to has been replaced";
  Json status = Json::object({{"message", kMessage}, {"phase", "Failed"}, {"reason", kReason}});
  status.edit("conditions")
      .push(Json::object({{"lastTransitionTime", format_time(now)},
                          {"message", kMessage},
                          {"reason", kReason},
                          {"status", "True"},
                          {"type", "DisruptionTarget"}}));
  return patch_status(kinds::kPod, pod.meta, std::move(status), "fail the stranded pod");
}

// The Workload may not say so yet, and a Pod that has been sent cannot be called back.
bool has_failed(const TopologyAssignment& topology, size_t domain, const Pod& pod,
                const fit::Cluster& nodes) {
  if (!topology.names_nodes()) return false;
  const fit::Node* node = nodes.node_with_hostname(topology.domains[domain].values.back());
  return node == nullptr || node->health != fit::Node::Health::Ready ||
         !fit::why_unschedulable(*node, pod.constraints.tolerations).empty();
}

Json request_of(const Workload& workload, const std::string& pod_set) {
  const Json spec = workload.spec.document();
  for (const Json& each : spec["podSets"].items()) {
    if (each["name"].str_or("main") == pod_set) return each["topologyRequest"];
  }
  return {};
}

// How many Pods of a leader's pod set have the indexes before this one's. Each of a JobSet's Jobs
// counts from 0, as does each of Kubeflow's roles.
int64_t leaders_before(const Workload& workload, const std::string& name, const Json& request) {
  const std::string& index = request["podIndexLabel"].str();
  if (index == "batch.kubernetes.io/job-completion-index" ||
      index == "training.kubeflow.org/replica-index")
    return 0;
  const std::vector<PodSet>& all = workload.spec.pod_sets;
  const auto own = std::ranges::find(all, name, &PodSet::name);
  if (own == all.end() || all.size() == 1) return 0;
  if (index == label::kWorkerIndex) return own == all.begin() ? 0 : 1;
  const std::string& group = request["podSetGroupName"].str();
  for (auto other = all.begin(); other != all.end() && !group.empty(); ++other) {
    const bool leads = std::pair(other->count, other) < std::pair(own->count, own);
    if (leads && request_of(workload, other->name)["podSetGroupName"].str() == group)
      return other->count;
  }
  return 0;
}

void decide_pod_set(const Workload& workload, const PodSetAssignment& assignment,
                    std::span<const Pod* const> pods, const fit::Cluster& nodes, WallTime now,
                    Plan& plan) {
  const TopologyAssignment& topology = *assignment.topology;
  FreePlaces places(topology);
  std::vector<const Pod*> gated;
  for (const Pod* pod : pods) {
    if (pod->pod_set != assignment.name || !pod->is_live() || pod->has_gate(gate::kAdmission) ||
        pod->has_gate(gate::kElastic))
      continue;
    if (pod->has_gate(gate::kTopology)) {
      gated.push_back(pod);
    } else if (!places.count_ungated(*pod) && pod->node.empty()) {
      plan.actions.push_back(fail_stranded(*pod, now));
    }
  }
  if (gated.empty()) return;
  for (size_t i = 0; i < topology.domains.size(); ++i) {
    if (has_failed(topology, i, *gated.front(), nodes)) places.close(i);
  }
  const Json request = request_of(workload, assignment.name);
  const int64_t leaders = leaders_before(workload, assignment.name, request);
  const auto send = [&](const Pod& pod, std::optional<size_t> domain) {
    if (domain) plan.actions.push_back(ungate(pod, topology.labels_of(topology.domains[*domain])));
    return domain.has_value();
  };
  // Those without a rank, or whose rank's domain is full, get what the others leave.
  std::erase_if(gated, [&](const Pod* pod) {
    const std::optional<int64_t> rank =
        rank_of(*pod, request, assignment.count, pod->index_offset ? *pod->index_offset : leaders);
    return rank && send(*pod, places.take_for_rank(*rank));
  });
  for (const Pod* pod : gated) send(*pod, places.take_any());
}

}  // namespace

Plan decide_gates(const Workload& workload, std::span<const fit::Pod* const> pods,
                  const fit::Cluster& nodes, WallTime now) {
  const WorkloadStatus& status = workload.status;
  Plan plan;
  if (!status.reserved() || !status.admitted() || status.evicted() || workload.meta.deleting ||
      !status.unhealthy_nodes.empty()) {
    return plan;
  }
  for (const PodSetAssignment& each : status.admission->pod_sets) {
    if (each.topology) decide_pod_set(workload, each, pods, nodes, now, plan);
  }
  return plan;
}

}  // namespace kferry::workload

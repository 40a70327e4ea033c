#include "common/admission/node_failure.h"

#include <algorithm>

#include "common/admission/eviction.h"
#include "common/admission/shapes.h"
#include "common/api/text.h"
#include "common/fit/filter.h"

namespace kferry::admission {
namespace {

// The CRD's limit. Any others are found once these have been replaced.
constexpr size_t kMostUnhealthyNodes = 8;

// Where one pod set's Pods are.
struct Whereabouts {
  Whereabouts(const std::string& pod_set, std::span<const fit::Pod* const> pods) {
    for (const fit::Pod* pod : pods) {
      if (pod->pod_set != pod_set) continue;
      if (pod->phase == fit::Pod::Phase::Succeeded) done_on.insert(pod->node);
      if (!pod->is_live()) continue;
      live_on.insert(pod->node);
      ++live;
    }
  }

  bool has_waiting() const { return live_on.contains(""); }

  std::set<std::string_view> live_on;
  std::set<std::string_view> done_on;
  int64_t live = 0;
};

void find_failed(const Draft& draft, const PodSetAssignment& assignment, const Whereabouts& pods,
                 const Catalog& catalog, std::vector<std::string>& failed) {
  const PodCounts& reclaimable = draft.status.reclaimable_pods;
  const int64_t spare = reclaimable.contains(assignment.name) ? reclaimable.at(assignment.name) : 0;
  std::optional<std::vector<Toleration>> tolerations;
  for (const auto& [values, count] : assignment.topology->domains) {
    const std::string& hostname = values.back();
    const fit::Node* node = catalog.nodes.node_with_hostname(hostname);
    const std::string& name = node != nullptr ? node->meta.key.name : hostname;
    if (node != nullptr && node->health == fit::Node::Health::Ready) {
      if (!node->cordoned && node->taints.empty()) continue;
      if (!tolerations)
        tolerations = assigned_pod_set(draft.seen, assignment, catalog).shape.tolerations;
      if (fit::why_closed(*node, *tolerations).empty()) continue;
    }
    const bool is_gone = node == nullptr || node->health == fit::Node::Health::Unreported;
    // A node that is only unwell may recover, and its Pod with it. And one whose work is done,
    // such as an autoscaler removes, must not cost the others theirs.
    const bool is_spare =
        !pods.has_waiting() &&
        (pods.done_on.contains(name) || (spare > 0 && pods.live >= assignment.count - spare));
    const bool is_needed = pods.live_on.contains(name) ? is_gone : !is_spare;
    if (is_needed && std::ranges::count(failed, hostname) == 0) failed.push_back(hostname);
  }
}

}  // namespace

void track_nodes(Draft& draft, std::span<const fit::Pod* const> pods, const Catalog& catalog) {
  WorkloadStatus& status = draft.status;
  if (!status.reserved() || status.evicted() || draft.seen.meta.deleting) return;
  std::vector<std::string> failed;
  for (const PodSetAssignment& each : status.admission->pod_sets) {
    if (each.topology && each.topology->names_nodes()) {
      find_failed(draft, each, Whereabouts(each.name, pods), catalog, failed);
    }
  }
  std::ranges::sort(failed);
  failed.resize(std::min(failed.size(), kMostUnhealthyNodes));
  status.unhealthy_nodes = std::move(failed);
}

void evict_for_failed_nodes(Draft& draft) {
  const std::vector<std::string>& nodes = draft.status.unhealthy_nodes;
  const char* const opening =
      nodes.size() == 1
          ? "Workload was evicted as there was no replacement for unhealthy node(s): "
          : "Workload eviction triggered due to multiple TAS assigned node failures, including: ";
  evict(draft, {.reason = "NodeFailures", .message = opening + join(nodes, ", ")});
}

}  // namespace kferry::admission

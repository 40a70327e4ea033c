#include "worker-agent/quota/node_quota.h"

#include "common/api/names.h"
#include "common/api/nominal_quota.h"

namespace kferry::agent::quota {
namespace {

// A taint that the flavor neither lists nor tolerates keeps its jobs off the node, unless it has
// the name of a resource, which Kubernetes lets the Pods that ask for that tolerate.
bool is_in_flavor(const fit::Node& node, const ResourceFlavor& flavor) {
  const std::vector<Toleration> tolerations = decode_tolerations(flavor.tolerations);
  return std::ranges::includes(node.meta.labels, flavor.node_labels) &&
         std::ranges::all_of(node.taints, [&](const Taint& taint) {
           return any_tolerates(tolerations, taint) || node.allocatable.contains(taint.key) ||
                  std::ranges::count(flavor.node_taints, taint) > 0;
         });
}

// Without what its DaemonSets and static Pods take.
Resources offered_by(const fit::NodeInfo& info) {
  Resources left = info.node->allocatable;
  for (const std::shared_ptr<const fit::Pod>& pod : info.pods) {
    if (!pod->is_daemon_or_static) continue;
    for (const auto& [name, amount] : pod->constraints.requests)
      left[name] -= std::min(amount, left[name]);
  }
  return left;
}

bool is_derived(const std::string& resource, const Config& config) {
  const ResourceConfig& rules = config.resources;
  return std::ranges::count(std::views::values(rules.device_resources), resource) > 0 ||
         std::ranges::any_of(rules.transformations, [&](const Transformation& each) {
           return each.outputs.contains(resource);
         });
}

}  // namespace

NodeQuota::NodeQuota(kube::Cluster& cluster, core::Controllers& core, const Config& config)
    : core_(core),
      config_(config),
      reconciler_(cluster, {.decide = [this](const Key& key) { return decide(key); }}) {
  core.cluster_queues().on_change([this](const kube::Cache<ClusterQueue>::Change& change) {
    const bool asks =
        change.after && change.after->meta.annotation(annotation::kQuotaFromNodes) == "true";
    if (!asks) {
      queues_.erase(change.key());
    } else if (queues_.insert(change.key()).second || change.before->spec != change.after->spec) {
      reconciler_.add(change.key());
    }
  });
  core.flavors().on_change([this](const auto& /*change*/) { enqueue_all(); });
  core.on_capacity_changed([this] { enqueue_all(); });
}

void NodeQuota::enqueue_all() {
  for (const Key& key : queues_) reconciler_.add_after(key, kInterval);
}

Plan NodeQuota::decide(const Key& key) const {
  const ClusterQueue* queue = core_.cluster_queues().find(key);
  if (!queues_.contains(key) || !queue->spec.problem.empty()) return {};
  const scheduler::Listers& listers = core_.listers();
  // By the group's first resource, and the flavor. A node counts for the first that it is in.
  std::map<std::pair<std::string, std::string>, Resources> sums;
  for (const auto& [name, info] : listers.nodes.node_infos()) {
    if (!info.node || info.node->cordoned || info.node->health != fit::Node::Health::Ready)
      continue;
    const Resources offered = offered_by(info);
    for (const ResourceGroup& group : queue->spec.groups) {
      const auto first = std::ranges::find_if(group.flavors, [&](const FlavorQuotas& each) {
        const ResourceFlavor* flavor = listers.flavors.named(each.flavor);
        return flavor != nullptr && is_in_flavor(*info.node, *flavor);
      });
      if (first != group.flavors.end()) add(sums[{group.covered.front(), first->flavor}], offered);
    }
  }
  Json changes = with_nominal_quotas(
      *queue,
      [&](const ResourceGroup& group, const std::string& flavor, const std::string& resource) {
        const auto own = std::ranges::find(group.flavors, flavor, &FlavorQuotas::flavor);
        const ResourceFlavor* object = listers.flavors.named(flavor);
        // Today's nodes say nothing of those that are made on demand, of claimed devices, or of a
        // transformation's output.
        if (object == nullptr || object->is_autoscaled(listers.adds_nodes) ||
            is_derived(resource, config_))
          return own->resources.at(resource).nominal;
        return amount_of(sums[{group.covered.front(), flavor}], resource).rounded_for(resource);
      });
  if (changes.empty()) return {};
  return {.actions = {patch(kinds::kClusterQueue, queue->meta, std::move(changes),
                            "follow the nodes' capacity")}};
}

}  // namespace kferry::agent::quota

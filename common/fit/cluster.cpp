#include "common/fit/cluster.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/topology.h"
#include "common/api/workload.h"

namespace kferry::fit {
namespace {

Node::Health health_in(const Json& conditions) {
  const std::string& ready = find_condition(conditions, "Ready")["status"].str();
  if (ready.empty()) return Node::Health::Unreported;
  if (ready == "True") return Node::Health::Ready;
  return ready == "False" ? Node::Health::NotReady : Node::Health::Unreachable;
}

Pod::Phase phase_named(const std::string& name) {
  if (name == "Running") return Pod::Phase::Running;
  if (name == "Succeeded") return Pod::Phase::Succeeded;
  return name == "Failed" ? Pod::Phase::Failed : Pod::Phase::Pending;
}

bool asks_for_topology(const Meta& pod) {
  return pod.annotation(annotation::kUnconstrainedTopology) == "true" ||
         pod.annotations.contains(annotation::kRequiredTopology) ||
         pod.annotations.contains(annotation::kPreferredTopology) ||
         pod.annotations.contains(annotation::kSliceTopology) ||
         pod.annotations.contains(annotation::kSliceConstraints);
}

// Not for "must not have this label": the template's Pods may yet be given it.
bool surely_matches(const Selector& selector, const PodConstraints& pod) {
  return std::ranges::all_of(selector.requirements, [&](const Requirement& each) {
    return each.matches(pod.labels) && (!pod.is_template || pod.labels.contains(each.key));
  });
}

}  // namespace

Node Node::decode(const Json& object) {
  Node node{.meta = decode_meta(object),
            .cordoned = object.at("spec.unschedulable").flag(),
            .health = health_in(object.at("status.conditions"))};
  node.meta.annotations.clear();
  for (const auto& [name, value] : object.at("status.allocatable").members()) {
    node.allocatable[name] = Quantity::from_json(value).value_or(Quantity{}).rounded_for(name);
  }
  for (const Json& each : object.at("spec.taints").items()) {
    if (Taint taint = Taint::decode(each); taint.blocks_scheduling()) {
      node.taints.push_back(std::move(taint));
    }
  }
  return node;
}

bool Node::schedules_like(const Node& other) const {
  return meta.labels == other.meta.labels && allocatable == other.allocatable &&
         taints == other.taints && cordoned == other.cordoned && health == other.health;
}

Pod Pod::decode(const Json& object) {
  Pod pod{.meta = decode_meta(object),
          .node = object.at("spec.nodeName").str(),
          .phase = phase_named(object.at("status.phase").str())};
  const std::optional<Owner>& owner = pod.meta.controller;
  pod.is_daemon_or_static = owner && (owner->kind == "DaemonSet" || owner->is(kinds::kNode));
  pod.workload = workload_named_by(pod.meta);
  pod.pod_set = pod.meta.label(label::kPodSet);
  pod.cleans_up_redis = pod.meta.label("ray.io/node-type") == "redis-cleanup" &&
                        pod.pod_set == "head" && owner && owner->is(kinds::kJob);
  if (const auto offset = parse_integer(pod.meta.annotation(annotation::kPodIndexOffset)))
    pod.index_offset = static_cast<int32_t>(std::clamp<int64_t>(*offset, 0, INT32_MAX));
  pod.is_tas = !pod.workload.empty() && asks_for_topology(pod.meta);
  pod.gates = object.at("spec.schedulingGates").strings_under("name");
  if (auto failure = pod.workload.empty() ? std::nullopt : LastFailure::of_pod(object))
    pod.failure = std::make_shared<const LastFailure>(std::move(*failure));
  if (auto problem = pod.workload.empty() ? std::nullopt : PodProblem::of_pod(object))
    pod.problem = std::make_shared<const PodProblem>(std::move(*problem));
  if (!pod.workload.empty()) pod.subdomain = object.at("spec.subdomain").str();
  // A hub may hold thousands of Pods that will never leave their gate there.
  const bool is_held = std::ranges::count(pod.gates, gate::kAdmission) > 0;
  if (!pod.has_ended() && !is_held) pod.constraints = PodConstraints::of_pod(object);
  pod.meta.labels.clear();
  pod.meta.annotations.clear();
  return pod;
}

bool Cluster::update(const Key& key, std::shared_ptr<const Node> node) {
  NodeInfo& info = node_infos_[key.name];
  if (info.node && node && info.node->schedules_like(*node)) return false;
  if (info.node) {
    const auto [first, last] = by_hostname_.equal_range(info.node->meta.label(kHostnameLabel));
    by_hostname_.erase(std::find_if(
        first, last, [&](const auto& each) { return each.second == info.node.get(); }));
  }
  info.node = std::move(node);
  if (info.node) by_hostname_.emplace(info.node->meta.label(kHostnameLabel), info.node.get());
  drop_if_unused(key.name);
  return true;
}

void Cluster::update(const Pod* before, const std::shared_ptr<const Pod>& after) {
  if (before != nullptr && !before->node.empty()) {
    std::erase_if(node_infos_[before->node].pods, [&](const std::shared_ptr<const Pod>& each) {
      if (each->meta.key != before->meta.key) return false;
      with_anti_affinity_.erase(each.get());
      return true;
    });
    drop_if_unused(before->node);
  }
  if (!after || !after->occupies_node()) return;
  node_infos_[after->node].pods.push_back(after);
  if (!after->constraints.anti_affinity_terms.empty()) with_anti_affinity_.insert(after.get());
}

void Cluster::update(const Key& key, const std::shared_ptr<const Namespace>& space) {
  namespace_labels_.erase(key.name);
  if (space) namespace_labels_[key.name] = space->meta.labels;
}

void Cluster::drop_if_unused(const std::string& name) {
  const auto found = node_infos_.find(name);
  if (!found->second.node && found->second.pods.empty()) node_infos_.erase(found);
}

const NodeInfo* Cluster::node_info(std::string_view name) const {
  const auto found = node_infos_.find(name);
  return found != node_infos_.end() && found->second.node ? &found->second : nullptr;
}

const Node* Cluster::node_with_hostname(std::string_view hostname) const {
  const auto found = by_hostname_.find(hostname);
  return found != by_hostname_.end() ? found->second : nullptr;
}

bool Cluster::term_matches(const AntiAffinityTerm& anti_affinity,
                           const PodConstraints& other) const {
  if (!surely_matches(anti_affinity.pods, other)) return false;
  if (std::ranges::count(anti_affinity.namespaces, other.ns) > 0) return true;
  if (!anti_affinity.namespace_selector) return false;
  const auto labels = namespace_labels_.find(other.ns);
  return labels != namespace_labels_.end()
             ? anti_affinity.namespace_selector->matches(labels->second)
             : anti_affinity.namespace_selector->requirements.empty();
}

const IgnoredResources* Cluster::ignored_by(std::string_view scheduler) const {
  const auto found = profiles_.find(scheduler);
  return found != profiles_.end() ? &found->second : nullptr;
}

}  // namespace kferry::fit

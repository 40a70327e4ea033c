#include "common/fit/filter.h"

#include <algorithm>

namespace kferry::fit {
namespace {

// More than any node takes, and small enough to be summed over all nodes.
constexpr int64_t kMostPods = INT32_MAX;

// The node controller adds these a moment after the fact, and they are what the scheduler goes by.
const Taint kCordoned{"node.kubernetes.io/unschedulable", "", "NoSchedule"};
const Taint kNotReady{"node.kubernetes.io/not-ready", "", "NoSchedule"};
const Taint kUnreachable{"node.kubernetes.io/unreachable", "", "NoSchedule"};

}  // namespace

std::string Causes::suffix() const {
  std::vector<std::pair<int64_t, std::string_view>> sorted;
  sorted.reserve(counts_.size());
  for (const auto& [cause, count] : counts_) sorted.emplace_back(-count, cause);
  std::ranges::sort(sorted);
  constexpr size_t kMostShown = 10;
  std::string text;
  for (size_t i = 0; i < std::min(sorted.size(), kMostShown); ++i) {
    text += fmt::format("{} {} {}", i == 0 ? ":" : ",", -sorted[i].first, sorted[i].second);
  }
  return sorted.size() > kMostShown ? text + ", and other causes" : text;
}

std::string why_unschedulable(const Node& node, const std::vector<Toleration>& tolerations) {
  if (node.cordoned && !any_tolerates(tolerations, kCordoned)) return "cordoned";
  const Taint& unready = node.health == Node::Health::Unreachable ? kUnreachable : kNotReady;
  if (node.health != Node::Health::Ready && !any_tolerates(tolerations, unready))
    return "not ready";
  for (const Taint& taint : node.taints) {
    if (!any_tolerates(tolerations, taint)) return "with untolerated taint " + taint.text();
  }
  return "";
}

Filter::Filter(const Cluster& cluster, const PodConstraints& constraints, ExistingPods existing,
               const Pod* itself)
    : devices_(cluster.devices()),
      constraints_(constraints),
      existing_(existing),
      itself_(itself),
      wanted_(existing == ExistingPods::NonTas ? constraints.tas_requests()
                                               : constraints.requests) {
  const IgnoredResources* ignored = cluster.ignored_by(constraints.scheduler);
  if (ignored == nullptr) ignored = cluster.ignored_by(kDefaultScheduler);
  std::erase_if(wanted_, [&](const auto& each) {
    return !each.second.positive() || ignored->has(each.first);
  });
  wanted_["pods"] = Quantity::units(1);
  for (const AntiAffinityTerm& anti_affinity : constraints.anti_affinity_terms) {
    if (cluster.term_matches(anti_affinity, constraints))
      exclusive_keys_.push_back(anti_affinity.topology_key);
  }
  find_forbidden_domains(cluster);
}

bool Filter::counts(const Pod& pod) const {
  if (itself_ != nullptr && pod.meta.key == itself_->meta.key) return false;
  if (existing_ == ExistingPods::NonTas) return !pod.is_tas;
  return existing_ == ExistingPods::All || (pod.is_daemon_or_static && !pod.meta.deleting &&
                                            pod.constraints.priority >= constraints_.priority);
}

void Filter::find_forbidden_domains(const Cluster& cluster) {
  // A topology assignment accounts for a Pod's share, but not for whom it keeps away.
  const auto is_there = [&](const Pod& pod) {
    return counts(pod) || (existing_ == ExistingPods::NonTas && !pod.meta.deleting);
  };
  const auto forbid = [&](std::span<const AntiAffinityTerm> anti_affinity_terms,
                          const PodConstraints& other, const NodeInfo* info) {
    if (info == nullptr || !info->node) return;
    for (const AntiAffinityTerm& anti_affinity : anti_affinity_terms) {
      const auto label = info->node->meta.labels.find(anti_affinity.topology_key);
      if (label != info->node->meta.labels.end() && cluster.term_matches(anti_affinity, other)) {
        forbidden_[label->first].insert(label->second);
      }
    }
  };
  for (const Pod* pod : cluster.pods_with_anti_affinity()) {
    if (is_there(*pod))
      forbid(pod->constraints.anti_affinity_terms, constraints_, cluster.node_info(pod->node));
  }
  if (constraints_.anti_affinity_terms.empty()) return;
  std::vector<AntiAffinityTerm> ours = constraints_.anti_affinity_terms;
  // For the Pod that it is placing, kube-scheduler 1.34 takes a selector that a namespace without
  // labels would match to mean all namespaces. That is no ground for a rejection.
  for (AntiAffinityTerm& each : ours) {
    if (existing_ != ExistingPods::DaemonSetOnly && each.namespace_selector &&
        each.namespace_selector->matches({})) {
      each.namespace_selector = Selector{};
    }
  }
  for (const auto& [name, info] : cluster.node_infos()) {
    for (const auto& pod : info.pods) {
      if (is_there(*pod)) forbid(ours, pod->constraints, &info);
    }
  }
}

std::string Filter::why_excluded(const NodeInfo& info) const {
  const Node& node = *info.node;
  if (!constraints_.selects(node.meta)) return "not matching the node selector or affinity";
  if (std::string closed = why_unschedulable(node, constraints_.tolerations); !closed.empty())
    return closed;
  const auto has_our_port = [&](const std::shared_ptr<const Pod>& pod) {
    return counts(*pod) && constraints_.ports_clash_with(pod->constraints);
  };
  if (!constraints_.ports.empty() && std::ranges::any_of(info.pods, has_our_port)) {
    return std::string(kPortInUse);
  }
  for (const auto& [key, values] : forbidden_) {
    if (node.meta.labels.contains(key) && values.contains(node.meta.label(key))) {
      return std::string(kAntiAffinity);
    }
  }
  return "";
}

Quantity Filter::free(const NodeInfo& info, std::string_view resource) const {
  if (resource.starts_with(PodConstraints::kPortResource)) return Quantity::units(1);
  Quantity left = amount_of(info.node->allocatable, resource);
  if (!left.positive()) left = devices_.on_node(info.node->meta.key.name, resource);
  for (const auto& pod : info.pods) {
    if (!counts(*pod)) continue;
    left -=
        resource == "pods" ? Quantity::units(1) : amount_of(pod->constraints.requests, resource);
  }
  return left;
}

Filter::Amounts Filter::free(const NodeInfo& info) const {
  Amounts amounts;
  amounts.reserve(wanted_.size());
  for (const auto& [name, unused] : wanted_) amounts.push_back(free(info, name));
  return amounts;
}

int64_t Filter::count_in(const Amounts& free) const {
  int64_t count = kMostPods;
  auto left = free.begin();
  for (const auto& [name, each] : wanted_) count = std::min(count, (left++)->holds(each));
  return count;
}

bool Filter::takes_only_one(const Node& node) const {
  return !constraints_.ports.empty() ||
         std::ranges::any_of(exclusive_keys_, [&](const std::string& key) {
           return node.meta.labels.contains(key);
         });
}

int64_t Filter::room(const NodeInfo& info, Causes* causes) const {
  if (!info.node) return 0;
  if (const std::string cause = why_excluded(info); !cause.empty()) {
    if (causes != nullptr) causes->add(cause);
    return 0;
  }
  const Amounts amounts = free(info);
  const int64_t count = count_in(amounts);
  if (count > 1 && takes_only_one(*info.node)) {
    if (causes != nullptr)
      causes->add(std::string(constraints_.ports.empty() ? kAntiAffinity : kPortInUse));
    return 1;
  }
  if (causes == nullptr) return count;
  auto left = amounts.begin();
  for (const auto& [name, each] : wanted_) {
    if ((left++)->holds(each) == count) causes->add("insufficient " + name);
  }
  return count;
}

}  // namespace kferry::fit

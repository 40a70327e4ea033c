// What kube-scheduler's filters would say to one Pod about each node.
#pragma once

#include "common/fit/cluster.h"

namespace kferry::fit {

// Which of the Pods on the nodes are taken to be there.
enum class ExistingPods {
  All,
  // Those whose share no topology assignment accounts for.
  NonTas,
  // Those that no amount of waiting or preemption would remove.
  DaemonSetOnly,
};

// Counts nodes by what keeps a Pod off them.
class Causes {
 public:
  void add(const std::string& cause) { ++counts_[cause]; }
  // Such as ": 3 insufficient cpu, 1 cordoned", or nothing.
  std::string suffix() const;

 private:
  std::map<std::string, int64_t> counts_;
};

constexpr std::string_view kPortInUse = "with a host port in use";
constexpr std::string_view kAntiAffinity = "ruled out by pod anti-affinity";

// Empty if the Pod may be put on the node, as far as the node's state and taints go.
std::string why_unschedulable(const Node& node, const std::vector<Toleration>& tolerations);

class Filter {
 public:
  // One for each of wanted().
  using Amounts = std::vector<Quantity>;

  // `itself` is the Pod that has these constraints, if that is on a node and so in its own way.
  Filter(const Cluster& cluster, const PodConstraints& constraints, ExistingPods existing,
         const Pod* itself = nullptr);

  // What must be free on a node: the requests that are not ignored, and a place among its Pods.
  const Resources& wanted() const { return wanted_; }
  // What rules the node out however much is free on it. Empty if nothing does.
  std::string why_excluded(const NodeInfo& info) const;
  Quantity free(const NodeInfo& info, std::string_view resource) const;
  Amounts free(const NodeInfo& info) const;
  // How many Pods these amounts are enough for.
  int64_t count_in(const Amounts& free) const;
  // The node labels whose every value can have only one such Pod.
  const std::vector<std::string>& exclusive_keys() const { return exclusive_keys_; }
  // Whether a second such Pod could not join the first there.
  bool takes_only_one(const Node& node) const;

  // How many such Pods the node can take. If given, `causes` is told what stops the next.
  int64_t room(const NodeInfo& info, Causes* causes = nullptr) const;

 private:
  bool counts(const Pod& pod) const;
  void find_forbidden_domains(const Cluster& cluster);

  const Devices& devices_;
  const PodConstraints& constraints_;
  ExistingPods existing_;
  const Pod* itself_;
  Resources wanted_;
  std::vector<std::string> exclusive_keys_;
  // The values of node labels that anti-affinity rules out, by the label.
  std::map<std::string, std::set<std::string, std::less<>>> forbidden_;
};

}  // namespace kferry::fit

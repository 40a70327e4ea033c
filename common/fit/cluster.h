// The nodes of one cluster and the Pods on them, as far as scheduling cares.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "common/api/last_failure.h"
#include "common/api/pod_problem.h"
#include "common/config/scheduler_config.h"
#include "common/fit/devices.h"
#include "common/fit/pod_constraints.h"

namespace kferry::fit {

struct Node {
  static constexpr const Kind& kKind = kinds::kNode;
  enum class Health { Ready, NotReady, Unreachable, Unreported };

  Meta meta;  // Without annotations.
  Resources allocatable;
  std::vector<Taint> taints;  // Those that keep Pods out.
  bool cordoned = false;
  Health health = Health::Unreported;

  static Node decode(const Json& object);
  // Most new versions of a Node are only heartbeats.
  bool schedules_like(const Node& other) const;
};

struct Pod {
  static constexpr const Kind& kKind = kinds::kPod;
  enum class Phase { Pending, Running, Succeeded, Failed };

  Meta meta;                   // Without annotations; the labels are in `constraints`.
  PodConstraints constraints;  // Empty once it has ended.
  std::string node;
  Phase phase = Phase::Pending;
  // A DaemonSet's or a static one, which is there for as long as its node is.
  bool is_daemon_or_static = false;

  // These are set for the Pods of a Workload.
  std::string workload;
  std::string pod_set;
  std::optional<int32_t> index_offset;
  // Its Workload's topology assignment accounts for what it uses.
  bool is_tas = false;
  // KubeRay makes it from the head's template, once a deleted RayCluster's Pods are gone.
  bool cleans_up_redis = false;
  std::vector<std::string> gates;
  std::shared_ptr<const LastFailure> failure;
  std::shared_ptr<const PodProblem> problem;
  std::string subdomain;

  static Pod decode(const Json& object);
  bool has_gate(std::string_view name) const { return std::ranges::count(gates, name) > 0; }
  bool has_ended() const { return phase >= Phase::Succeeded; }
  bool occupies_node() const { return !node.empty() && !has_ended(); }
  // Neither ended nor being deleted.
  bool is_live() const { return !has_ended() && !meta.deleting; }
};

struct NodeInfo {
  // Null while only its Pods are known.
  std::shared_ptr<const Node> node;
  std::vector<std::shared_ptr<const Pod>> pods;
};

class Cluster {
 public:
  // A null object was deleted. Returns whether that can change where Pods fit.
  bool update(const Key& key, std::shared_ptr<const Node> node);
  // Either may be null.
  void update(const Pod* before, const std::shared_ptr<const Pod>& after);
  void update(const Key& key, const std::shared_ptr<const Namespace>& space);
  void set_profiles(SchedulerProfiles profiles) { profiles_ = std::move(profiles); }
  Devices& devices() { return devices_; }
  const Devices& devices() const { return devices_; }

  // By the node's name.
  const std::map<std::string, NodeInfo, std::less<>>& node_infos() const { return node_infos_; }
  const NodeInfo* node_info(std::string_view name) const;
  // By its hostname label, which is what topology assignments name.
  const Node* node_with_hostname(std::string_view hostname) const;
  // The Pods on nodes that have required anti-affinity.
  const std::set<const Pod*>& pods_with_anti_affinity() const { return with_anti_affinity_; }
  bool term_matches(const AntiAffinityTerm& anti_affinity, const PodConstraints& other) const;
  // Null if nothing is known of that scheduler, whose rules may be any.
  const IgnoredResources* ignored_by(std::string_view scheduler) const;

 private:
  void drop_if_unused(const std::string& name);

  std::map<std::string, NodeInfo, std::less<>> node_infos_;
  std::multimap<std::string, const Node*, std::less<>> by_hostname_;
  std::set<const Pod*> with_anti_affinity_;
  std::map<std::string, StringMap, std::less<>> namespace_labels_;
  Devices devices_;
  SchedulerProfiles profiles_ = with_ignored({}, {});
};

}  // namespace kferry::fit

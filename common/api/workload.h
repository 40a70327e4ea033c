// The Workload: a job's claim on quota, and the record of what became of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/cached.h"
#include "common/api/dispatch_state.h"
#include "common/api/meta.h"
#include "common/api/quantity.h"
#include "common/api/topology.h"

namespace kferry {

// Enough of a pod set to tell whether a job still matches its Workload, without the template.
struct PodSet {
  std::string name;
  int64_t count = 1;
  std::optional<int64_t> min_count;
  size_t containers_digest = 0;
  // Of the node selector, affinity, tolerations and topology request, which a suspended job may
  // change.
  size_t placement_digest = 0;

  static PodSet of(std::string name, int64_t count, const Json& pod_spec,
                   const TopologyRequest& topology);
  bool operator==(const PodSet&) const = default;
};

// Leaves each name its first place and its last value. Kueue's schema refuses a name twice.
void drop_repeated_env(Json& container);

struct WorkloadSpec {
  std::vector<PodSet> pod_sets;
  std::string queue_name;
  int64_t priority = 0;
  std::string priority_class_kind;
  std::string priority_class_name;
  bool active = true;
  std::vector<std::string> preemption_gates;
  std::optional<int64_t> max_execution_seconds;
  // The whole spec, for the templates and for fields that we do not know.
  std::string text;

  Json document() const { return Json::parse_own(text); }
};

struct PodSetAssignment {
  // Where topology is left to a worker: whether one has placed the Pods.
  enum class Delayed { No, Pending, Ready };

  std::string name;
  StringMap flavors;  // From resource to flavor.
  Resources usage;    // Of all `count` Pods together.
  int64_t count = 0;
  std::optional<TopologyAssignment> topology;
  Delayed delayed = Delayed::No;

  bool operator==(const PodSetAssignment&) const = default;
};

struct Admission {
  std::string cluster_queue;
  std::vector<PodSetAssignment> pod_sets;

  bool has_topology() const;
  bool awaits_topology() const;
  const PodSetAssignment* find(std::string_view pod_set) const;
  // 0 for a pod set that it lacks.
  int64_t count_of(std::string_view pod_set) const;
  bool operator==(const Admission&) const = default;
};

struct CheckState {
  enum class State { Pending, Ready, Retry, Rejected };
  BOOST_DESCRIBE_NESTED_ENUM(State, Pending, Ready, Retry, Rejected)

  std::string name;
  State state = State::Pending;
  std::string message;
  WallTime since;
  std::optional<int64_t> requeue_after_seconds;
  int64_t retry_count = 0;
  Json pod_set_updates;

  void set(State new_state, std::string_view new_message, WallTime now);
  bool operator==(const CheckState&) const = default;
};

struct EvictionCount {
  std::string reason;
  std::string cause;
  int64_t count = 0;

  bool operator==(const EvictionCount&) const = default;
};

using PodCounts = std::map<std::string, int64_t, std::less<>>;

struct WorkloadStatus {
  Conditions conditions;
  std::optional<Admission> admission;
  std::vector<CheckState> checks;
  int64_t requeue_count = 0;
  std::optional<WallTime> requeue_at;
  PodCounts reclaimable_pods;
  std::string resource_requests;  // As JSON text, since every waiting Workload has it.
  int64_t past_execution_seconds = 0;
  std::vector<EvictionCount> evictions;
  std::vector<std::string> nominated_clusters;
  std::string cluster_name;
  std::vector<std::string> unhealthy_nodes;
  // It is stored as one of the conditions, and `conditions` leaves that one out.
  DispatchState dispatch;

  bool finished() const;
  // Holds quota: reserved and not finished.
  bool reserved() const { return admission && !finished(); }
  bool admitted() const;
  bool evicted() const;
  WallTime reserved_since() const;
  CheckState* check(std::string_view name);

  // Only the fields above. A patch made from two encodings leaves all others alone.
  Json encode() const;
  bool operator==(const WorkloadStatus&) const = default;
};

// The name_on_pods() of the Workload that a Pod runs on. Empty if there is none.
std::string_view workload_named_by(const Meta& pod);

struct Workload {
  static constexpr const Kind& kKind = kinds::kWorkload;

  Meta meta;
  WorkloadSpec spec;
  WorkloadStatus status;
  // One of its preemption gates is not open, so it must take no victims.
  bool preemption_gated = false;
  // Only of a group's: its owners other than the controller, by UID.
  std::map<std::string, Owner, std::less<>> members;

  static Workload decode(const Json& object);
  static const Archiver& archiver();
  // It only waits for quota, or has long ended. So it holds no quota and has no hours to be
  // counted. Nor is it a copy, elastic or behind an admission gate, since those are looked for
  // among all.
  bool is_idle() const;
  // Its controller, or else what owns its group. Null until a job has adopted it.
  const Owner* owner() const;
  bool is_owned_by(std::string_view uid) const;
  bool is_group() const;
  // Whether a hub made it, as a copy of one of its own.
  bool is_copy() const;
  // And not Kueue, which takes any other end or pod sets than its own for a failure.
  bool is_kferrys_copy() const;
  // Whether it is a copy whose admission may be for other pod sets than it has now.
  bool awaits_recharge() const;
  // Whether it is here only because another cluster sent it, or because all others turned it away.
  bool is_copy_or_fallback() const;

  bool is_elastic() const;
  // Whether it is elastic, and asks for more Pods than it was admitted with.
  bool outgrows(const Admission& admission) const;
  // Since its creation, or the end of its last run.
  WallTime waiting_since() const;
  // For how much longer it may run once it starts, if it has declared a limit.
  std::optional<Duration> time_allowed() const;
  // For one that holds quota: when that limit ends it. A start that is yet to come is taken as now.
  std::optional<WallTime> declared_end(WallTime now) const;
  // If this cluster's free quota is to be held for it.
  std::optional<WallTime> holds_quota_until() const;
  // The slice that it is to take over from, in its own namespace.
  std::optional<Key> replaces() const;
  // The name by which its Pods know it: its own, or that of the first slice.
  std::string_view name_on_pods() const;
};

}  // namespace kferry

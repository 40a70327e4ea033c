// The objects that administrators write to describe quota and who may use it.
//
// Decoding never fails, because an object that vanished from a cache would read as deleted. What
// is wrong with an object is kept in its `problem`, for its status to show.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/meta.h"
#include "common/api/quantity.h"
#include "common/api/selector.h"

namespace kferry {

BOOST_DEFINE_ENUM_CLASS(StopPolicy, None, Hold, HoldAndDrain)

struct Quota {
  Quantity nominal;
  std::optional<Quantity> borrowing_limit;
  std::optional<Quantity> lending_limit;

  bool operator==(const Quota&) const = default;
};

struct FlavorQuotas {
  std::string flavor;
  std::map<std::string, Quota, std::less<>> resources;

  bool operator==(const FlavorQuotas&) const = default;
};

struct ResourceGroup {
  std::vector<std::string> covered;
  std::vector<FlavorQuotas> flavors;

  bool operator==(const ResourceGroup&) const = default;
};

struct CheckRule {
  std::string name;
  std::vector<std::string> on_flavors;  // Empty for all.

  bool operator==(const CheckRule&) const = default;
};

BOOST_DEFINE_ENUM_CLASS(PreemptionPolicy, Never, LowerPriority, LowerOrNewerEqualPriority, Any)

struct PreemptionRules {
  PreemptionPolicy within_queue = PreemptionPolicy::Never;
  PreemptionPolicy reclaim = PreemptionPolicy::Never;
  // borrowWithinCohort: lower priorities of other queues may be preempted in order to borrow.
  bool while_borrowing = false;
  std::optional<int64_t> max_priority_threshold;

  bool operator==(const PreemptionRules&) const = default;
};

struct Fungibility {
  // Whether a flavor that needs this is good enough to end the search.
  bool stop_at_borrowing = true;
  bool stop_at_preemption = false;
  bool preempt_before_borrowing = false;

  bool operator==(const Fungibility&) const = default;
};

struct ClusterQueueSpec {
  std::vector<ResourceGroup> groups;
  std::string cohort;
  double fair_weight = 1;
  PreemptionRules preemption;
  Fungibility fungibility;
  bool strict_fifo = false;
  bool orders_by_usage = false;  // Admission fair sharing.
  // Absent means that no namespace may use the queue.
  std::optional<Selector> namespaces;
  std::vector<CheckRule> checks;
  StopPolicy stop = StopPolicy::None;
  Duration min_run_time{};  // From its annotation.
  std::string problem;

  bool operator==(const ClusterQueueSpec&) const = default;
};

struct ClusterQueue {
  static constexpr const Kind& kKind = kinds::kClusterQueue;

  Meta meta;
  ClusterQueueSpec spec;
  Json status;

  static ClusterQueue decode(const Json& object);
};

struct CohortSpec {
  std::vector<ResourceGroup> groups;
  std::string parent;
  double fair_weight = 1;
  std::string problem;

  bool operator==(const CohortSpec&) const = default;
};

struct Cohort {
  static constexpr const Kind& kKind = kinds::kCohort;

  Meta meta;
  CohortSpec spec;
  std::optional<int64_t> weighted_share;

  static Cohort decode(const Json& object);
};

struct LocalQueue {
  static constexpr const Kind& kKind = kinds::kLocalQueue;

  Meta meta;
  std::string cluster_queue;
  StopPolicy stop = StopPolicy::None;
  Json status;
  double fair_weight = 1;

  static LocalQueue decode(const Json& object);
};

struct ResourceFlavor {
  static constexpr const Kind& kKind = kinds::kResourceFlavor;

  Meta meta;
  StringMap node_labels;
  std::vector<Taint> node_taints;
  Json tolerations;
  std::string topology;

  static ResourceFlavor decode(const Json& object);
  bool is_autoscaled(bool cluster_adds_nodes) const;
};

struct AdmissionCheck {
  static constexpr const Kind& kKind = kinds::kAdmissionCheck;

  Meta meta;
  std::string controller;
  // Empty unless the parameters name a MultiKueueConfig.
  std::string multikueue_config;
  Conditions conditions;
  // Likewise, a ProvisioningRequestConfig.
  std::string provisioning_config;

  static AdmissionCheck decode(const Json& object);
  bool is_multikueue() const;
  bool is_provisioning() const { return controller == "kueue.x-k8s.io/provisioning-request"; }
};

// Both WorkloadPriorityClass and Kubernetes' PriorityClass.
struct PriorityClass {
  Meta meta;
  int64_t value = 0;
  bool global_default = false;

  static PriorityClass decode(const Json& object);
};

struct LimitRange {
  static constexpr const Kind& kKind = kinds::kLimitRange;

  struct Bounds {
    Resources min;
    Resources max;
  };

  Meta meta;
  Resources default_limits;
  Resources default_requests;
  Bounds container;
  Bounds pod;

  static LimitRange decode(const Json& object);
};

struct RuntimeClass {
  static constexpr const Kind& kKind = kinds::kRuntimeClass;

  Meta meta;
  Resources overhead;
  // The API server adds these to each Pod of the class.
  StringMap node_selector;
  std::vector<Toleration> tolerations;

  static RuntimeClass decode(const Json& object);
};

struct Namespace {
  static constexpr const Kind& kKind = kinds::kNamespace;

  Meta meta;

  static Namespace decode(const Json& object) { return {decode_meta(object)}; }
};

// An object of which only its existence matters.
struct Named {
  Meta meta;

  static Named decode(const Json& object);
};

struct VolumeClaim : Named {
  Json spec;

  static VolumeClaim decode(const Json& object) { return {Named::decode(object), object["spec"]}; }
};

// An object of any kind, kept whole.
struct Document {
  Meta meta;
  Json json;

  static Document decode(const Json& object) { return {decode_meta(object), object}; }
};

}  // namespace kferry

// What every Kubernetes object has: a kind, a key, metadata and conditions.
#pragma once

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <compare>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/base/time.h"

namespace kferry {

struct Kind {
  std::string_view group;
  std::string_view version;
  std::string_view name;
  std::string_view plural;

  std::string api_version() const;
};

// Kinds are compared by address.
namespace kinds {
constexpr std::string_view kKueue = "kueue.x-k8s.io";
inline constexpr Kind kWorkload{kKueue, "v1beta2", "Workload", "workloads"};
inline constexpr Kind kLocalQueue{kKueue, "v1beta2", "LocalQueue", "localqueues"};
inline constexpr Kind kClusterQueue{kKueue, "v1beta2", "ClusterQueue", "clusterqueues"};
inline constexpr Kind kCohort{kKueue, "v1beta2", "Cohort", "cohorts"};
inline constexpr Kind kResourceFlavor{kKueue, "v1beta2", "ResourceFlavor", "resourceflavors"};
inline constexpr Kind kTopology{kKueue, "v1beta2", "Topology", "topologies"};
inline constexpr Kind kAdmissionCheck{kKueue, "v1beta2", "AdmissionCheck", "admissionchecks"};
inline constexpr Kind kWorkloadPriorityClass{kKueue, "v1beta2", "WorkloadPriorityClass",
                                             "workloadpriorityclasses"};
inline constexpr Kind kMultiKueueCluster{kKueue, "v1beta2", "MultiKueueCluster",
                                         "multikueueclusters"};
inline constexpr Kind kMultiKueueConfig{kKueue, "v1beta2", "MultiKueueConfig", "multikueueconfigs"};
inline constexpr Kind kDispatchPolicy{"kferry.io", "v1alpha1", "DispatchPolicy",
                                      "dispatchpolicies"};
inline constexpr Kind kJob{"batch", "v1", "Job", "jobs"};
inline constexpr Kind kDeployment{"apps", "v1", "Deployment", "deployments"};
inline constexpr Kind kStatefulSet{"apps", "v1", "StatefulSet", "statefulsets"};
inline constexpr Kind kPod{"", "v1", "Pod", "pods"};
inline constexpr Kind kNode{"", "v1", "Node", "nodes"};
inline constexpr Kind kNamespace{"", "v1", "Namespace", "namespaces"};
inline constexpr Kind kConfigMap{"", "v1", "ConfigMap", "configmaps"};
inline constexpr Kind kSecret{"", "v1", "Secret", "secrets"};
inline constexpr Kind kService{"", "v1", "Service", "services"};
inline constexpr Kind kServiceAccount{"", "v1", "ServiceAccount", "serviceaccounts"};
inline constexpr Kind kPersistentVolumeClaim{"", "v1", "PersistentVolumeClaim",
                                             "persistentvolumeclaims"};
inline constexpr Kind kEvent{"", "v1", "Event", "events"};
inline constexpr Kind kLimitRange{"", "v1", "LimitRange", "limitranges"};
inline constexpr Kind kLease{"coordination.k8s.io", "v1", "Lease", "leases"};
inline constexpr Kind kRuntimeClass{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses"};
inline constexpr Kind kPriorityClass{"scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses"};
inline constexpr Kind kWebhookConfiguration{"admissionregistration.k8s.io", "v1",
                                            "MutatingWebhookConfiguration",
                                            "mutatingwebhookconfigurations"};
inline constexpr Kind kApiService{"apiregistration.k8s.io", "v1", "APIService", "apiservices"};
// These three are served by the daemons, and only as subresources.
inline constexpr Kind kPendingWorkloadsSummary{"visibility.kueue.x-k8s.io", "v1beta2",
                                               "PendingWorkloadsSummary", "localqueues"};
inline constexpr Kind kWorkloadProxy{"hub.kferry.io", "v1alpha1", "WorkloadProxy", "workloads"};
inline constexpr Kind kForecast{"hub.kferry.io", "v1alpha1", "Forecast", "localqueues"};
}  // namespace kinds

struct Key {
  std::string ns;  // Empty for cluster-scoped objects.
  std::string name;

  std::string text() const { return ns.empty() ? name : ns + "/" + name; }
  auto operator<=>(const Key&) const = default;
};

struct KeyHash {
  size_t operator()(const Key& key) const {
    return std::hash<std::string>{}(key.ns) * 31 + std::hash<std::string>{}(key.name);
  }
};

// For what is only looked up. Its order is no order that anything may depend on.
template <typename T>
using KeyMap = std::unordered_map<Key, T, KeyHash>;

std::ostream& operator<<(std::ostream& out, const Key& key);

struct Owner {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;

  static Owner decode(const Json& reference);
  // As a reference that neither controls nor blocks a deletion.
  Json encode() const;
  bool is(const Kind& other) const;
  bool operator==(const Owner&) const = default;
};

// For an enum whose values are stored by name. The first stands for a name that is unknown.
template <typename Enum>
Enum enum_named(const Json& name) {
  Enum value{};
  boost::describe::enum_from_string(name.str().c_str(), value);
  return value;
}

template <typename Enum>
  requires boost::describe::has_describe_enumerators<Enum>::value
std::string_view name_of(Enum value) {
  return boost::describe::enum_to_string(value, "");
}

// Empty if it is missing.
std::string_view value_in(const StringMap& map, std::string_view name);

struct Meta {
  Key key;
  std::string uid;
  // The resourceVersion. Within one kind of one cluster, a larger number is a later write.
  uint64_t version = 0;
  int64_t generation = 0;
  WallTime created;
  bool deleting = false;
  StringMap labels;
  StringMap annotations;
  std::vector<std::string> finalizers;
  std::optional<Owner> controller;

  std::string_view label(std::string_view name) const { return value_in(labels, name); }
  std::string_view annotation(std::string_view name) const { return value_in(annotations, name); }
  std::string_view annotation_or_label(std::string_view name) const;
  bool has_finalizer(std::string_view name) const;
};

Meta decode_meta(const Json& object);
Key key_of(const Json& object);
uint64_t version_of(const Json& object);
// apiVersion, kind, name and namespace.
Json new_object(const Kind& kind, const Key& key);
Json controller_reference(const Kind& kind, const Meta& owner);

struct Condition {
  std::string type;
  bool status = false;
  std::string reason;
  std::string message;
  WallTime since;
  int64_t observed_generation = 0;
  bool unknown = false;  // Another writer's status Unknown, which reads as False.

  bool operator==(const Condition&) const = default;
};

class Conditions {
 public:
  static constexpr size_t kMaxMessageBytes = 4096;
  // The most that an API server takes, for a message that is data and of no use once cut.
  static constexpr size_t kMaxDataBytes = 32768;

  Conditions() = default;
  explicit Conditions(std::vector<Condition> all) : all_(std::move(all)) {}
  static Conditions decode(const Json& list);
  Json encode() const;
  const std::vector<Condition>& all() const { return all_; }

  const Condition* find(std::string_view type) const;
  // The condition, if its status is True.
  const Condition* if_true(std::string_view type) const;
  bool is_true(std::string_view type) const { return if_true(type) != nullptr; }
  std::string_view reason(std::string_view type) const;

  // `since` moves only when the status does. Returns whether anything changed. Pointers from
  // find() do not survive it.
  bool set(std::string_view type, bool status, std::string_view reason, std::string_view message,
           WallTime now, int64_t generation, size_t max_bytes = kMaxMessageBytes);
  // A condition whose message is versioned JSON. See stored_data.h.
  bool set_data(std::string_view type, std::string_view json, WallTime now) {
    return set(type, true, "Recorded", json, now, 0, kMaxDataBytes);
  }
  void remove(std::string_view type);

  bool operator==(const Conditions&) const = default;

 private:
  std::vector<Condition> all_;
};

// The entry of a list of conditions that has this type, or null.
const Json& find_condition(const Json& list, std::string_view type);
bool condition_is_true(const Json& list, std::string_view type);

}  // namespace kferry

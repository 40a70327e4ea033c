// What kferry must know about a custom kind to queue and dispatch it (docs/reference/job-kinds.md).
// Its paths are those of path.h, and begin at the object unless it is said otherwise.
#pragma once

#include "common/api/meta.h"
#include "common/api/quantity.h"

namespace kferry {

// Holds if all of its parts that are given do.
struct FieldTest {
  // From paths to values as text. A field that is missing or empty reads as "".
  using Values = std::map<std::string, std::vector<std::string>>;

  std::string condition;
  std::string unless_condition;
  Values is;
  Values is_not;
  std::vector<std::string> sum;
  Json at_least;  // A number, or a path to numbers.

  bool holds(const Json& object) const;
  // Edits the status so that `condition` and `is` hold.
  void bring_about(Json& object, std::string_view message, WallTime now) const;
  bool operator==(const FieldTest&) const = default;
};

// Holds if any of its tests does.
using FieldRule = std::vector<FieldTest>;

const FieldTest* first_to_hold(const FieldRule& rule, const Json& object);
inline bool holds(const FieldRule& rule, const Json& object) {
  return first_to_hold(rule, object) != nullptr;
}

struct Objection {
  FieldRule when;  // Empty for always.
  std::string because;

  bool operator==(const Objection&) const = default;
};

// The reason of the first that applies, or nothing.
std::string first_objection(const std::vector<Objection>& objections, const Json& object);

struct FieldOverride {
  std::string path;  // `*` is every item of a list.
  Json value;
  FieldRule when;  // Empty for always.

  bool operator==(const FieldOverride&) const = default;
};

// A container that the kind's controller adds.
struct Sidecar {
  FieldRule when;  // Empty for always.
  Json container;
  std::string resources_from;  // If the object has this path, the resources are those.

  bool operator==(const Sidecar&) const = default;
};

struct PodSetDescription {
  FieldRule when;  // Empty for always.
  // A list or a map with a pod set for each entry, at which the paths below then begin.
  std::string each;
  std::vector<std::string> keys;  // A map's, in the order of the pod sets. Empty for all.
  std::string name;
  std::string name_from;
  std::string pod_template;
  // For an object without one. A text that begins with `$` stands for the value at that path.
  Json default_template;
  std::string replicas;
  std::string min_replicas;  // Counts instead, if it is more.
  // The least of these counts. The first is 1 if it is missing.
  std::vector<std::string> pods_per_replica;
  std::string pod_index_label;
  std::string replica_index_label;
  std::vector<Sidecar> sidecars;
  // What its first container is charged at the least, for a Pod that will take its place.
  FieldRule least_requests_when;
  Resources least_requests;

  bool operator==(const PodSetDescription&) const = default;
};

// Of a kind whose jobs may change their size while they run.
struct Elasticity {
  std::vector<std::string> fields;  // Those that say the size. One `*` is every item of a list.
  FieldRule autoscaled;             // It changes its size by itself.
  bool in_ray_clusters = false;     // Once it runs, its size is that of the RayClusters it owns.

  bool operator==(const Elasticity&) const = default;
};

struct KindDescription {
  enum class Use {
    Queued,
    // Another controller makes its Workloads, and starts and stops it. We only dispatch it...
    Dispatched,
    // ...or only leave its children alone.
    Owner
  };

  struct FinishedReplicas {
    std::string each;
    std::string name_from;
    std::string count;

    bool operator==(const FinishedReplicas&) const = default;
  };

  std::string name;
  std::string group;
  std::string version;
  std::string plural;
  Use use = Use::Queued;

  std::string suspend;
  std::string managed_by;  // Empty if it can only run where it was created.
  std::string default_manager;
  std::string priority_class;
  std::vector<PodSetDescription> pod_sets;
  FinishedReplicas finished_replicas;
  std::optional<Elasticity> elastic;
  FieldRule active;
  FieldRule ready;
  FieldRule succeeded;
  FieldRule failed;  // Asked only if it has not succeeded.
  std::string message;
  std::string ttl;
  std::vector<std::string> editable;
  std::vector<std::string> omit_from_copies;
  std::vector<FieldOverride> set_in_copies;
  FieldRule ignore;
  std::vector<Objection> refuse;
  std::vector<Objection> no_fallback;

  // Its name in `integrations.frameworks`.
  std::string framework() const;
  bool operator==(const KindDescription&) const = default;
};

// Those of kinds.yaml.
const std::vector<KindDescription>& shipped_kinds();

}  // namespace kferry

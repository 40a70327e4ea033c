#include "common/jobs/pod_template.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/base/path.h"

namespace kferry::jobs {

Json gate_named(std::string_view name) { return Json::object({{"name", name}}); }

void add_once(Json& list, Json item) {
  if (std::ranges::count(list.items(), item) == 0) list.push(std::move(item));
}

void add_node_constraints(Json& pod, const Placement& placement) {
  for (const auto& [key, value] : placement.node_selector) {
    if (pod.at("spec.nodeSelector")[key].is_null())
      pod.edit_at("spec.nodeSelector").edit(key) = value;
  }
  for (const Json& toleration : placement.tolerations) {
    const std::vector<Toleration> present = decode_tolerations(pod.at("spec.tolerations"));
    if (std::ranges::count(present, Toleration::decode(toleration)) == 0) {
      pod.edit_at("spec.tolerations").push(toleration);
    }
  }
}

Result<void> apply_placement(Json& pod, const Placement& placement) {
  if (pod.at("metadata.annotations").is_object())
    pod.edit_at("metadata.annotations").erase(annotation::kSliceName);
  for (const auto& [path, entries] : {std::pair{"metadata.labels", &placement.labels},
                                      {"metadata.annotations", &placement.annotations},
                                      {"spec.nodeSelector", &placement.node_selector}}) {
    for (const auto& [key, value] : *entries) {
      Json& stored = pod.edit_at(path).edit(key);
      // Our own marks are overwritten: a template copied from a started job has stale ones.
      if (!stored.is_null() && stored.str() != value && !key.starts_with("kueue.x-k8s.io/")) {
        return invalid("{} has {}={}, but admission needs {}", path, key, stored.str(), value);
      }
      stored = value;
    }
  }
  add_node_constraints(pod, placement);
  if (placement.elastic) add_once(pod.edit_at("spec.schedulingGates"), gate_named(gate::kElastic));
  if (!placement.gated) return {};
  add_once(pod.edit_at("spec.schedulingGates"), gate_named(gate::kTopology));
  // The annotation is how the Pods are known to be counted by their assignment.
  if (!TopologyRequest::decode(
           topology_request_from(pod.at("metadata.annotations")).value_or(Json()))
           .is_explicit()) {
    pod.edit_at("metadata.annotations").edit(annotation::kUnconstrainedTopology) = "true";
  }
  return {};
}

void undo_placement(Json& pod, const Json& original) {
  for (const char* path :
       {"metadata.labels", "metadata.annotations", "spec.nodeSelector", "spec.tolerations"}) {
    // The template may be part of a list, which a patch replaces whole, nulls and all.
    path::erase(pod, path);
    if (!original.at(path).is_null()) pod.edit_at(path) = original.at(path);
  }
}

void strip_our_marks(Json& pod) {
  if (!pod.at("spec.schedulingGates").empty()) {
    for (const std::string_view name : {gate::kTopology, gate::kElastic})
      std::erase(pod.edit_at("spec.schedulingGates").edit_items(), gate_named(name));
  }
  for (const std::string_view name :
       {label::kPodSet, label::kLocalQueue, label::kClusterQueue, label::kWorkerPod}) {
    if (pod["metadata"]["labels"].is_object()) pod.edit_at("metadata.labels").erase(name);
  }
  if (pod["metadata"]["annotations"].is_object()) {
    pod.edit_at("metadata.annotations").erase(annotation::kWorkload);
    pod.edit_at("metadata.annotations").erase(annotation::kSliceName);
  }
}

}  // namespace kferry::jobs

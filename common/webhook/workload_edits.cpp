// What others may not change in a Workload: once quota is reserved, what it was reserved for.

#include "common/api/names.h"
#include "common/api/workload.h"
#include "common/webhook/rules.h"

namespace kferry::webhook {
namespace {

bool holds_quantities(std::string_view field) {
  return field == "requests" || field == "limits" || field == "overhead" || field == "sizeLimit" ||
         field == "divisor";
}

bool is_zero_value(const Json& value) {
  return value.empty() || value == Json(false) || value == Json(0);
}

// A client with Go's types writes back more than it changed: quantities in their shortest form,
// and zero values left out or filled in. Here, all those forms are one.
Json in_normal_form(const Json& value, bool is_quantity = false) {
  Json normal;
  if (value.is_array()) {
    for (const Json& item : value.items()) normal.push(in_normal_form(item));
  } else if (value.is_object()) {
    for (const auto& [field, member] : value.members()) {
      Json inner = in_normal_form(member, is_quantity || holds_quantities(field));
      if (!is_zero_value(inner)) normal.edit(field) = std::move(inner);
    }
  } else if (is_quantity && Quantity::from_json(value)) {
    // As text, a request of zero is kept. It differs from none, for which a limit would stand in.
    normal = Quantity::from_json(value)->format("");
  } else {
    normal = value;
  }
  return normal;
}

// Where the Pods are placed may change, as a node fails or a worker reports it.
Admission without_topology(Admission admission) {
  for (PodSetAssignment& each : admission.pod_sets) {
    each.topology.reset();
    each.delayed = PodSetAssignment::Delayed::No;
  }
  return admission;
}

// An elastic Workload's counts only ask for quota, which its admission then grants or not.
Json fixed_part_of(const Json& workload, bool is_elastic) {
  Json pod_sets = workload.at("spec.podSets");
  for (Json& each : pod_sets.edit_items()) {
    if (is_elastic) each.erase("count");
  }
  return in_normal_form(pod_sets);
}

}  // namespace

Result<void> check_workload_edit(const Review& review) {
  const Json& before = review.old_object;
  const bool is_reserved = before.at("status.admission").is_object();
  // The API server keeps only the status of a write to that subresource, and all else of any other.
  if (review.subresource.empty()) {
    const bool is_elastic = before.at("metadata.annotations")[annotation::kElastic].str() == "true";
    if (is_reserved &&
        fixed_part_of(before, is_elastic) != fixed_part_of(review.object, is_elastic))
      return invalid("spec.podSets cannot be changed while quota is reserved");
    return check_admission_gates(review.object, before);
  }
  const std::optional<Admission> was = Workload::decode(before).status.admission;
  const std::optional<Admission> is = Workload::decode(review.object).status.admission;
  if (was && is && without_topology(*was) != without_topology(*is))
    return invalid("status.admission can be set or removed, but only its topology can be changed");
  return {};
}

}  // namespace kferry::webhook

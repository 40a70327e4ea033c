#include "common/workload/draft.h"
#include <algorithm>

#include "common/api/names.h"

namespace kferry::workload {
namespace {

// The CRD limits the number of conditions. Those that only inform give way.
Json storable(const WorkloadStatus& status) {
  constexpr size_t kMostConditions = 16;
  Json json = status.encode();
  for (const std::string_view type : {condition::kPodProblem, condition::kLastFailure}) {
    if (json["conditions"].items().size() <= kMostConditions) break;
    std::erase_if(json.edit("conditions").edit_items(),
                  [&](const Json& each) { return each["type"].str() == type; });
  }
  return json;
}

}  // namespace

bool Draft::set(std::string_view type, bool value, std::string_view reason,
                std::string_view message) {
  return status.conditions.set(type, value, reason, message, now, seen.meta.generation);
}

void Draft::set_false(std::string_view type, std::string_view reason) {
  if (const Condition* raised = status.conditions.if_true(type)) {
    set(type, false, reason, "Previously: " + raised->message);
  }
}

void Draft::record_event(Event::Type type, const std::string& reason, const std::string& message,
                         EventTarget target) {
  const bool for_job = job_meta != nullptr && target != EventTarget::Workload;
  if (!for_job || target == EventTarget::Both)
    extras.events.push_back(event(kinds::kWorkload, seen.meta, type, reason, message));
  if (for_job) extras.events.push_back(event(*job_kind, *job_meta, type, reason, message));
}

bool Draft::wait_until(WallTime time) {
  if (time > now) extras.wake_in(time - now);
  return time > now;
}

Plan Draft::plan() const {
  Plan plan = extras;
  Json changes =
      status == seen.status ? Json() : merge_diff(seen.status.encode(), storable(status));
  if (!changes.empty()) {
    plan.actions.push_back(
        patch_status(kinds::kWorkload, seen.meta, std::move(changes), "write the status"));
    return plan;
  }
  plan.events.clear();
  if (!patch.empty()) {
    plan.actions.push_back(kferry::patch(kinds::kWorkload, seen.meta, patch, "update the spec"));
  }
  return plan;
}

}  // namespace kferry::workload

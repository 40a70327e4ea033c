// A gated Pod's status. Whatever its copy does, the hub's Pod must never look Unschedulable, which
// would wake the hub's autoscalers, nor have an IP, which would break Services that select it.
#include <algorithm>

#include "manager/mirror/mirror.h"

namespace kferry::mirror {
namespace {

constexpr std::string_view kPodScheduled = "PodScheduled";
constexpr std::string_view kWorkerScheduled = "kferry.io/WorkerScheduled";

void put_condition(Json& status, Json condition) {
  condition.erase("observedGeneration");
  for (Json& each : status.edit("conditions").edit_items()) {
    if (each["type"] != condition["type"]) continue;
    each = std::move(condition);
    return;
  }
  status.edit("conditions").push(std::move(condition));
}

void mirror_scheduling(Json& status, Json theirs, PodScheduledMirror mode) {
  // Every copy passes through its own gate; that is not worth a write.
  if (theirs["reason"].str() == "SchedulingGated") return;
  const bool scheduled = theirs["status"].str() == "True";
  if (scheduled && mode == PodScheduledMirror::FollowOnceScheduled) put_condition(status, theirs);
  theirs.edit("type") = kWorkerScheduled;
  theirs.edit("reason") = scheduled ? "Scheduled" : "NotScheduled";
  put_condition(status, std::move(theirs));
}

void mirror_containers(Json& status, const Json& spec, const Json& theirs) {
  for (const auto& [field, declared] : {std::pair{"containerStatuses", "containers"},
                                        {"initContainerStatuses", "initContainers"}}) {
    Json::Array statuses = theirs[field].items();
    std::erase_if(statuses, [&](const Json& each) {
      return std::ranges::none_of(spec[declared].items(), [&](const Json& container) {
        return container["name"] == each["name"];
      });
    });
    status.set_nonempty(field, std::move(statuses));
  }
}

void mirror_copy(Json& status, const Json& spec, const Source& source) {
  const Json theirs = source.copy->document()["status"];
  // The end of a deleted copy is written once it is gone, with the cause of the deletion.
  if (source.copy->outcome && !source.copy_has_ended()) return;
  for (const std::string_view field : {"phase", "startTime", "hostIP", "hostIPs"}) {
    status.set_nonempty(field, theirs[field]);
  }
  for (const std::string_view field : {"reason", "message"}) status.edit(field) = theirs[field];
  for (const Json& condition : theirs["conditions"].items()) {
    const std::string& type = condition["type"].str();
    if (type == kPodScheduled) {
      mirror_scheduling(status, condition, source.pod_scheduled);
    } else if (source.copy->outcome || !type.ends_with("Target")) {
      // The hub's own controllers would undo a DisruptionTarget on a Pod that lives on.
      put_condition(status, condition);
    }
  }
  mirror_containers(status, spec, theirs);
}

void end_pod(Json& status, const jobs::Outcome& outcome, WallTime now) {
  status.edit("phase") = outcome.success ? "Succeeded" : "Failed";
  status.edit("reason") = "EndedOnWorker";
  status.edit("message") = outcome.message;
  for (Json& condition : status.edit("conditions").edit_items()) {
    if (!condition["type"].str().ends_with("Ready") || condition["status"].str() != "True")
      continue;
    condition = Json::object({{"lastTransitionTime", format_time(now)},
                              {"reason", outcome.success ? "PodCompleted" : "PodFailed"},
                              {"status", "False"},
                              {"type", condition["type"]}});
  }
  for (const char* field : {"containerStatuses", "initContainerStatuses"}) {
    if (status[field].empty()) continue;
    for (Json& container : status.edit(field).edit_items()) {
      container.edit("ready") = false;
      if (!container.at("state.terminated").is_null()) continue;
      container.edit("started") = false;
      container.edit("state") = Json::object(
          {{"terminated", Json::object({{"exitCode", outcome.success ? 0 : 137},
                                        {"finishedAt", format_time(now)},
                                        {"reason", outcome.success ? "Completed" : "Error"}})}});
    }
  }
}

}  // namespace

Json pod_status(const Json& hub, const Source& source) {
  Json status = hub["status"];
  if (source.end) {
    end_pod(status, *source.end, source.now);
  } else if (source.copy != nullptr) {
    mirror_copy(status, hub["spec"], source);
  } else if (status["conditions"].is_array()) {
    std::erase_if(status.edit("conditions").edit_items(),
                  [](const Json& each) { return each["type"].str() == kWorkerScheduled; });
  }
  return status;
}

Json replica_status(const Json& hub, const Source& source) {
  // An end would make the hub's controller replace a Pod that the worker's is replacing already.
  if (source.copy != nullptr && !source.copy->outcome && !source.copy->meta.deleting) {
    // The Pod before this one may have got further.
    const bool is_new = !source.copy->ran && hub.at("status.phase").str() != "Pending";
    if (!is_new) return pod_status(hub, source);
  }
  const Json& shown = hub["status"];
  if (shown["phase"].str() == "Pending" && shown["conditions"].items().size() <= 1) return shown;
  Json status = Json::object({{"phase", "Pending"}});
  status.set_nonempty("qosClass", shown["qosClass"]);
  status.edit("conditions")
      .push(Json::object({{"message", "Scheduling is blocked due to non-empty scheduling gates"},
                          {"reason", "SchedulingGated"},
                          {"status", "False"},
                          {"type", kPodScheduled}}));
  return status;
}

}  // namespace kferry::mirror

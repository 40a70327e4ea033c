#include "e2e/sandbox/node/kubelet.h"

#include <algorithm>
#include <vector>

namespace kferry::node {
namespace {

struct PodState {
  std::vector<ContainerState> init;
  std::vector<ContainerState> main;
  bool initialized = false;
  bool init_failed = false;
  bool sidecars_ready = true;
  bool any_running = false;
  WallTime next_change = kNever;
};

bool is_terminal(std::string_view phase) { return phase == "Succeeded" || phase == "Failed"; }
bool is_sidecar(const Json& container) { return container["restartPolicy"].str() == "Always"; }

Circumstances circumstances_of(const Json& pod, const PodHistory& history) {
  const std::string& policy = pod.at("spec.restartPolicy").str();
  Circumstances given{
      .restart = Restart::Always,
      .starts = history.started,
      .told_to_finish = history.told_to_finish,
      .told_to_stop = history.deleted,
      .grace = std::chrono::seconds(pod.at("metadata.deletionGracePeriodSeconds").integer())};
  if (policy == "Never") given.restart = Restart::Never;
  if (policy == "OnFailure") given.restart = Restart::OnFailure;
  return given;
}

// Runs the init containers in turn and then the main ones. Sidecars are stopped at `work_ended`.
PodState run_containers(const Json& spec, Circumstances given, WallTime work_ended, WallTime now) {
  PodState state;
  for (const Json& container : spec["initContainers"].items()) {
    Circumstances own = given;
    own.restart =
        is_sidecar(container) ? Restart::Always : std::min(own.restart, Restart::OnFailure);
    if (is_sidecar(container)) own.told_to_stop = std::min(own.told_to_stop, work_ended);
    ContainerState& each = state.init.emplace_back(container_at(container, own, now));
    if (is_sidecar(container)) {
      state.sidecars_ready = state.sidecars_ready && each.ready;
      continue;
    }
    state.init_failed = state.init_failed || each.exit_code != 0;
    given.starts = each.exit_code == 0 ? each.ended : kNever;
    each.status.edit("ready") = given.starts != kNever;
  }
  state.initialized = given.starts != kNever;
  for (const Json& container : spec["containers"].items()) {
    state.main.push_back(container_at(container, given, now));
  }
  for (const auto* group : {&state.init, &state.main}) {
    for (const ContainerState& each : *group) {
      state.any_running = state.any_running || each.running;
      state.next_change = std::min(state.next_change, each.next_change);
    }
  }
  return state;
}

WallTime end_of_work(const PodState& state, WallTime now) {
  if (state.init_failed) return now;
  WallTime last;
  for (const ContainerState& each : state.main) last = std::max(last, each.ended);
  return last;
}

PodState pod_at(const Json& pod, const PodHistory& history, WallTime now) {
  const Circumstances given = circumstances_of(pod, history);
  // Sidecars stop when the other containers have ended, which only a first pass can tell.
  const WallTime work_ended = end_of_work(run_containers(pod["spec"], given, kNever, now), now);
  return run_containers(pod["spec"], given, work_ended, now);
}

std::string_view phase_of(const PodState& state) {
  if (state.any_running || state.next_change != kNever) {
    return state.initialized ? "Running" : "Pending";
  }
  const auto succeeded = [](const ContainerState& each) {
    return each.ended != kNever && each.exit_code == 0;
  };
  return std::ranges::all_of(state.main, succeeded) ? "Succeeded" : "Failed";
}

// Other writers' conditions are kept as they are.
void set_condition(Json& list, std::string_view type, bool status, std::string_view reason,
                   WallTime now) {
  const Json wanted_status = status ? "True" : "False";
  Json::Array& all = list.edit_items();
  auto found = std::ranges::find_if(all, [&](const Json& each) { return each["type"] == type; });
  if (found == all.end()) found = all.insert(all.end(), Json::object({{"type", type}}));
  if ((*found)["status"] != wanted_status) {
    found->edit("status") = wanted_status;
    found->edit("lastTransitionTime") = format_time(now);
    found->erase("message");
  }
  found->erase("reason");
  found->set_nonempty("reason", reason);
}

void set_pod_conditions(Json& list, const PodState& state, std::string_view phase, WallTime now) {
  const bool ready =
      state.sidecars_ready && std::ranges::all_of(state.main, &ContainerState::ready);
  std::string_view why_not = ready ? "" : "ContainersNotReady";
  if (is_terminal(phase)) why_not = phase == "Succeeded" ? "PodCompleted" : "PodFailed";
  set_condition(list, "PodScheduled", true, "", now);
  set_condition(list, "PodReadyToStartContainers", !is_terminal(phase), "", now);
  set_condition(list, "Initialized", state.initialized,
                state.initialized ? "" : "ContainersNotInitialized", now);
  set_condition(list, "ContainersReady", ready, why_not, now);
  set_condition(list, "Ready", ready, why_not, now);
}

Json statuses_of(const std::vector<ContainerState>& containers) {
  Json list;
  for (const ContainerState& each : containers) list.push(each.status);
  return list;
}

Json status_of(Json status, const PodState& state, const PodHistory& history, WallTime now) {
  const std::string_view phase = phase_of(state);
  status.edit("phase") = phase;
  set_pod_conditions(status.edit("conditions"), state, phase, now);
  status.set_nonempty("initContainerStatuses", statuses_of(state.init));
  status.set_nonempty("containerStatuses", statuses_of(state.main));
  if (status["startTime"].empty()) status.edit("startTime") = format_time(history.started);
  for (const auto& [field, ip] :
       {std::pair{"hostIP", history.host_ip}, {"podIP", history.pod_ip}}) {
    status.edit(field) = ip;
    status.edit(fmt::format("{}s", field)) = Json::array({Json::object({{"ip", ip}})});
  }
  return status;
}

Json healthy(Json conditions, WallTime now) {
  set_condition(conditions, "MemoryPressure", false, "KubeletHasSufficientMemory", now);
  set_condition(conditions, "DiskPressure", false, "KubeletHasNoDiskPressure", now);
  set_condition(conditions, "PIDPressure", false, "KubeletHasSufficientPID", now);
  set_condition(conditions, "Ready", true, "KubeletReady", now);
  return conditions;
}

Json failed(Json conditions, WallTime now) {
  set_condition(conditions, "Ready", false, "KubeletNotReady", now);
  return conditions;
}

Json new_node(const std::string& name, WallTime now) {
  const Json size = Json::object({{"cpu", "8"}, {"memory", "32Gi"}, {"pods", "250"}});
  Json node = new_object(kinds::kNode, {.name = name});
  node.edit_at("metadata.labels") =
      Json::object({{"kubernetes.io/hostname", name}, {"kubernetes.io/os", "linux"}});
  node.edit("status") =
      Json::object({{"allocatable", size}, {"capacity", size}, {"conditions", healthy({}, now)}});
  return node;
}

Json lease_spec(const std::string& name, WallTime now) {
  std::string time = format_time(now);
  // A Lease's time must have six decimals.
  time.insert(time.size() - 1, ".000000");
  return Json::object(
      {{"holderIdentity", name}, {"leaseDurationSeconds", 40}, {"renewTime", time}});
}

}  // namespace

bool asks_for_kubelet(const Object& node) {
  return node.meta.annotations.contains(kKubeletAnnotation);
}

bool has_failed(const Object& node) { return node.meta.annotation(kKubeletAnnotation) == "failed"; }

void PodHistory::note(const Object& pod, WallTime now) {
  if (started == kNever) {
    // The Pod has a startTime already if the simulator was restarted.
    started = parse_time(pod.json.at("status.startTime").str()).value_or(now);
  }
  if (pod.meta.deleting) deleted = std::min(deleted, now);
  for (const auto& [key, value] : pod.meta.annotations) {
    if (key.contains("finish") || value.contains("finish")) {
      told_to_finish = std::min(told_to_finish, now);
    }
  }
}

Plan decide_pod(const Object& pod, const PodHistory& history, WallTime now) {
  Plan plan;
  const Json& seen = pod.json["status"];
  if (is_terminal(seen["phase"].str())) {
    if (pod.json.at("metadata.deletionGracePeriodSeconds").integer() > 0) {
      plan.actions.push_back(remove(kinds::kPod, pod.meta, {}, "confirm the deletion"));
      plan.actions.back().body.edit("gracePeriodSeconds") = 0;
    }
    return plan;
  }
  const PodState state = pod_at(pod.json, history, now);
  if (Json changes = merge_diff(seen, status_of(seen, state, history, now)); !changes.empty()) {
    plan.actions.push_back(
        patch_status(kinds::kPod, pod.meta, std::move(changes), "report status"));
  }
  if (state.next_change != kNever) plan.wake_in(state.next_change - now);
  return plan;
}

std::pair<Json, std::vector<Run>> runs_of(const Object& pod, const PodHistory& history,
                                          std::string_view container, WallTime now) {
  const PodState state = pod_at(pod.json, history, now);
  for (const auto& [list, states] :
       {std::pair{"spec.initContainers", &state.init}, {"spec.containers", &state.main}}) {
    for (size_t i = 0; i < states->size(); ++i) {
      const Json& spec = pod.json.at(list).item(i);
      if (spec["name"].str() == container) return {spec, (*states)[i].runs};
    }
  }
  return {};
}

Plan decide_node(const std::string& name, const Object* node, const Object* lease, WallTime now,
                 uint16_t port) {
  Plan plan;
  if (node == nullptr) {
    plan.actions.push_back(create(kinds::kNode, new_node(name, now), "register the node"));
  } else if (const Json& seen = node->json.at("status.conditions"); has_failed(*node)) {
    if (find_condition(seen, "Ready")["status"] != "False") {
      plan.actions.push_back(patch_status(kinds::kNode, node->meta,
                                          Json::object({{"conditions", failed(seen, now)}}),
                                          "report the node not ready"));
    }
  } else if (!condition_is_true(seen, "Ready")) {
    // The node controller does this to a node whose API server was away for long.
    plan.actions.push_back(patch_status(kinds::kNode, node->meta,
                                        Json::object({{"conditions", healthy(seen, now)}}),
                                        "report the node ready"));
  } else if (node->json.at("status.daemonEndpoints.kubeletEndpoint.Port").integer() != port) {
    Json status;
    status.edit("addresses").push(Json::object({{"type", "InternalIP"}, {"address", "127.0.0.1"}}));
    status.edit_at("daemonEndpoints.kubeletEndpoint.Port") = int{port};
    plan.actions.push_back(
        patch_status(kinds::kNode, node->meta, std::move(status), "report the kubelet's address"));
  }
  if (lease == nullptr) {
    Json object = new_object(kinds::kLease, {std::string(kLeaseNamespace), name});
    object.edit("spec") = lease_spec(name, now);
    if (node != nullptr && asks_for_kubelet(*node)) {
      // Such nodes come and go, and their Leases should go with them.
      object.edit_at("metadata.ownerReferences")
          .push(controller_reference(kinds::kNode, node->meta));
    }
    plan.actions.push_back(create(kinds::kLease, std::move(object), "take the Lease"));
    return plan;
  }
  const WallTime due =
      parse_time(lease->json.at("spec.renewTime").str()).value_or(WallTime{}) + kLeaseRenewal;
  if (now < due) {
    plan.wake_in(due - now);
  } else {
    plan.actions.push_back(patch(kinds::kLease, lease->meta,
                                 Json::object({{"spec", lease_spec(name, now)}}),
                                 "renew the Lease"));
  }
  return plan;
}

}  // namespace kferry::node

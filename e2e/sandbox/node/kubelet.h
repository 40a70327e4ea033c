// Decides what a kubelet would write: a Pod's status and deletion, a Node and its Lease.
#pragma once

#include <string>

#include "common/api/plan.h"
#include "e2e/sandbox/node/container.h"

namespace kferry::node {

constexpr std::string_view kLeaseNamespace = "kube-node-lease";
constexpr Duration kLeaseRenewal = 10s;
// On any Node, this asks the simulator to be its kubelet. The value "failed" breaks that kubelet.
constexpr std::string_view kKubeletAnnotation = "sandbox.kferry.io/kubelet";

struct Object {
  Meta meta;
  Json json;

  static Object decode(const Json& json) { return {decode_meta(json), json}; }
};

bool asks_for_kubelet(const Object& node);
// A failed kubelet reports its node not ready, and leaves its Pods as they are.
bool has_failed(const Object& node);

// What the simulator remembers of a Pod, since the API server keeps only whole seconds.
struct PodHistory {
  std::string pod_ip;
  std::string host_ip;
  WallTime started = kNever;
  WallTime told_to_finish = kNever;
  WallTime deleted = kNever;

  // Records whatever this version of the Pod is the first to show.
  void note(const Object& pod, WallTime now);
};

Plan decide_pod(const Object& pod, const PodHistory& history, WallTime now);

// The container's spec and its runs so far. Both are empty if the Pod has none of that name.
std::pair<Json, std::vector<Run>> runs_of(const Object& pod, const PodHistory& history,
                                          std::string_view container, WallTime now);

// `node` and `lease` are null if they do not exist. `port` is where logs are served, on loopback.
Plan decide_node(const std::string& name, const Object* node, const Object* lease, WallTime now,
                 uint16_t port = 0);

}  // namespace kferry::node

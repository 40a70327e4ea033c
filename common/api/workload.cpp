#include "common/api/workload.h"

#include <algorithm>
#include <array>

#include "common/api/archive.h"
#include "common/api/attempts.h"
#include "common/api/difference.h"
#include "common/api/hold.h"
#include "common/api/kueue_takeover.h"
#include "common/api/migration.h"
#include "common/api/names.h"
#include "common/base/text.h"

namespace kferry {
namespace {

using Delayed = PodSetAssignment::Delayed;

// The same whether or not repeated variables were dropped.
Json comparable(Json containers) {
  for (Json& container : containers.edit_items()) drop_repeated_env(container);
  return normalized(std::move(containers));
}

Json comparable(const TopologyRequest& request) {
  Json parts = Json::array({static_cast<int>(request.mode), request.level, request.group});
  for (const auto& [level, size] : request.slices) parts.push(Json::array({level, size}));
  return parts;
}

size_t digest(const Json::Array& parts) {
  std::string text;
  for (const Json& part : parts) text += part.empty() ? "-" : part.dump();
  return std::hash<std::string>{}(text);
}

// Each version of a job, of its Workload and of their copies has the same containers, and they take
// far longer to make comparable than to recognise.
size_t digest_of_containers(const Json& pod_spec) {
  struct Known {
    size_t hash = 0;
    size_t digest = 0;
  };
  thread_local std::array<Known, 1024> recent;
  size_t hash = 1;
  for (const char* part : {"containers", "initContainers", "resources", "resourceClaims"})
    hash = pod_spec[part].hash(hash);
  Known& known = recent[hash % recent.size()];
  if (known.hash == hash) return known.digest;
  known = {hash,
           digest({comparable(pod_spec["containers"]), comparable(pod_spec["initContainers"]),
                   normalized(pod_spec["resources"]),
                   pod_spec["resourceClaims"].empty() ? Json() : pod_spec["resourceClaims"]})};
  return known.digest;
}

WorkloadSpec decode_spec(const Json& json) {
  WorkloadSpec spec{
      .queue_name = json["queueName"].str(),
      .priority = json["priority"].integer(),
      .priority_class_kind = json.at("priorityClassRef.kind").str(),
      .priority_class_name = json.at("priorityClassRef.name").str(),
      .active = json["active"].flag(true),
      .preemption_gates = json["preemptionGates"].strings_under("name"),
      .max_execution_seconds = json["maximumExecutionTimeSeconds"].maybe_integer(),
      .text = json.dump(),
  };
  for (const Json& each : json["podSets"].items()) {
    spec.pod_sets.push_back(PodSet::of(each["name"].str_or("main"), each["count"].integer(1),
                                       each.at("template.spec"),
                                       TopologyRequest::decode(each["topologyRequest"])));
    spec.pod_sets.back().min_count = each["minCount"].maybe_integer();
  }
  return spec;
}

Admission decode_admission(const Json& json, const WorkloadSpec& spec) {
  Admission admission{.cluster_queue = json["clusterQueue"].str()};
  for (const Json& each : json["podSetAssignments"].items()) {
    const std::string name = each["name"].str_or("main");
    const auto asked = std::ranges::find(spec.pod_sets, name, &PodSet::name);
    PodSetAssignment assignment{
        .name = name,
        .flavors = each["flavors"].string_map(),
        .count = each["count"].integer(asked != spec.pod_sets.end() ? asked->count : 0)};
    // An amount that cannot be read is left out; the others still count against quota.
    for (const auto& [resource, value] : each["resourceUsage"].members()) {
      if (const auto amount = Quantity::from_json(value)) assignment.usage[resource] = *amount;
    }
    if (each["topologyAssignment"].is_object()) {
      assignment.topology = TopologyAssignment::decode(each["topologyAssignment"]);
    }
    if (const std::string& delayed = each["delayedTopologyRequest"].str(); !delayed.empty()) {
      assignment.delayed = delayed == "Ready" ? Delayed::Ready : Delayed::Pending;
    }
    admission.pod_sets.push_back(std::move(assignment));
  }
  return admission;
}

Json encode_admission(const Admission& admission) {
  Json assignments = Json::array();
  for (const PodSetAssignment& each : admission.pod_sets) {
    Json json = Json::object({{"count", each.count}, {"name", each.name}});
    json.set_nonempty("flavors", Json::of(each.flavors));
    json.set_nonempty("resourceUsage", encode(each.usage));
    if (each.topology) json.edit("topologyAssignment") = each.topology->encode();
    if (each.delayed != Delayed::No) {
      json.edit("delayedTopologyRequest") = each.delayed == Delayed::Ready ? "Ready" : "Pending";
    }
    assignments.push(std::move(json));
  }
  return Json::object(
      {{"clusterQueue", admission.cluster_queue}, {"podSetAssignments", std::move(assignments)}});
}

CheckState decode_check(const Json& json) {
  return {
      .name = json["name"].str(),
      .state = enum_named<CheckState::State>(json["state"]),
      .message = json["message"].str(),
      .since = parse_time(json["lastTransitionTime"].str()).value_or(WallTime{}),
      .requeue_after_seconds = json["requeueAfterSeconds"].maybe_integer(),
      .retry_count = json["retryCount"].integer(),
      .pod_set_updates = json["podSetUpdates"],
  };
}

Json encode_check(const CheckState& check) {
  Json json = Json::object({{"lastTransitionTime", format_time(check.since)},
                            {"message", check.message},
                            {"name", check.name},
                            {"state", name_of(check.state)}});
  if (check.requeue_after_seconds) json.edit("requeueAfterSeconds") = *check.requeue_after_seconds;
  if (check.retry_count > 0) json.edit("retryCount") = check.retry_count;
  json.set_nonempty("podSetUpdates", check.pod_set_updates);
  return json;
}

WorkloadStatus decode_status(const Json& json, const WorkloadSpec& spec) {
  WorkloadStatus status{
      .conditions = migrated(Conditions::decode(json["conditions"])),
      .checks = json["admissionChecks"].map_items(decode_check),
      .requeue_count = json.at("requeueState.count").integer(),
      .requeue_at = parse_time(json.at("requeueState.requeueAt").str()),
      .resource_requests = json["resourceRequests"].empty() ? "" : json["resourceRequests"].dump(),
      .past_execution_seconds = json["accumulatedPastExecutionTimeSeconds"].integer(),
      .nominated_clusters = json["nominatedClusterNames"].strings(),
      .cluster_name = json["clusterName"].str(),
      .unhealthy_nodes = json["unhealthyNodes"].strings_under("name"),
  };
  if (json["admission"].is_object()) status.admission = decode_admission(json["admission"], spec);
  for (const Json& each : json["reclaimablePods"].items()) {
    status.reclaimable_pods[each["name"].str()] = each["count"].integer();
  }
  for (const Json& each : json.at("schedulingStats.evictions").items()) {
    status.evictions.push_back(
        {each["reason"].str(), each["underlyingCause"].str(), each["count"].integer()});
  }
  if (const Condition* stored = status.conditions.find(condition::kDispatchState)) {
    status.dispatch = DispatchState::decode(stored->message);
    status.conditions.remove(condition::kDispatchState);
  }
  if (std::optional<DispatchState> kueues = state_left_by_kueue(status))
    status.dispatch = std::move(*kueues);
  return status;
}

}  // namespace

void drop_repeated_env(Json& container) {
  if (container["env"].items().size() < 2) return;
  std::map<std::string, size_t> positions;
  Json::Array kept;
  for (const Json& variable : container["env"].items()) {
    const auto [position, is_new] = positions.emplace(variable["name"].str(), kept.size());
    if (is_new) kept.emplace_back();
    kept[position->second] = variable;
  }
  container.edit("env") = std::move(kept);
}

PodSet PodSet::of(std::string name, int64_t count, const Json& pod_spec,
                  const TopologyRequest& topology) {
  return {
      .name = std::move(name),
      .count = count,
      .containers_digest = digest_of_containers(pod_spec),
      .placement_digest =
          digest({pod_spec["nodeSelector"], pod_spec["affinity"], pod_spec["tolerations"],
                  topology.is_explicit() ? comparable(topology) : Json()}),
  };
}

void CheckState::set(State new_state, std::string_view new_message, WallTime now) {
  if (new_state != state) since = whole_seconds(now);
  state = new_state;
  message = bounded(new_message, Conditions::kMaxMessageBytes);
}

bool Admission::has_topology() const {
  return std::ranges::any_of(
      pod_sets, [](const PodSetAssignment& each) { return each.topology.has_value(); });
}

bool Admission::awaits_topology() const {
  return std::ranges::count(pod_sets, Delayed::Pending, &PodSetAssignment::delayed) > 0;
}

const PodSetAssignment* Admission::find(std::string_view pod_set) const {
  const auto found = std::ranges::find(pod_sets, pod_set, &PodSetAssignment::name);
  return found != pod_sets.end() ? &*found : nullptr;
}

int64_t Admission::count_of(std::string_view pod_set) const {
  const PodSetAssignment* found = find(pod_set);
  return found != nullptr ? found->count : 0;
}

bool WorkloadStatus::finished() const { return conditions.is_true(condition::kFinished); }
bool WorkloadStatus::admitted() const { return conditions.is_true(condition::kAdmitted); }
bool WorkloadStatus::evicted() const { return conditions.is_true(condition::kEvicted); }

WallTime WorkloadStatus::reserved_since() const {
  const Condition* reserved = conditions.find(condition::kQuotaReserved);
  return reserved != nullptr ? reserved->since : WallTime{};
}

CheckState* WorkloadStatus::check(std::string_view name) {
  const auto found = std::ranges::find(checks, name, &CheckState::name);
  return found != checks.end() ? &*found : nullptr;
}

Json WorkloadStatus::encode() const {
  Json json = Json::object();
  Conditions stored = conditions;
  if (const Condition* dispatched = conditions.find(condition::kDispatched))
    stored.set_data(condition::kDispatchState, dispatch.encode(), dispatched->since);
  json.set_nonempty("conditions", stored.encode());
  json.set_nonempty("resourceRequests", Json::parse_own(resource_requests));
  json.set_nonempty("clusterName", cluster_name);
  json.set_nonempty("nominatedClusterNames", Json::of(nominated_clusters));
  if (admission) json.edit("admission") = encode_admission(*admission);
  for (const CheckState& each : checks) json.edit("admissionChecks").push(encode_check(each));
  if (requeue_count > 0) json.edit_at("requeueState.count") = requeue_count;
  if (requeue_at) json.edit_at("requeueState.requeueAt") = format_time(*requeue_at);
  if (past_execution_seconds > 0) {
    json.edit("accumulatedPastExecutionTimeSeconds") = past_execution_seconds;
  }
  for (const std::string& name : unhealthy_nodes) {
    json.edit("unhealthyNodes").push(Json::object({{"name", name}}));
  }
  for (const auto& [name, count] : reclaimable_pods) {
    json.edit("reclaimablePods").push(Json::object({{"count", count}, {"name", name}}));
  }
  for (const EvictionCount& each : evictions) {
    json.edit_at("schedulingStats.evictions")
        .push(Json::object(
            {{"count", each.count}, {"reason", each.reason}, {"underlyingCause", each.cause}}));
  }
  return json;
}

Workload Workload::decode(const Json& object) {
  Workload workload{.meta = decode_meta(object), .spec = decode_spec(object["spec"])};
  workload.status = decode_status(object["status"], workload.spec);
  std::vector<std::string> closed = workload.spec.preemption_gates;
  for (const Json& gate : object.at("status.preemptionGates").items()) {
    if (gate["position"].str() == "Open") std::erase(closed, gate["name"].str());
  }
  workload.preemption_gated = !closed.empty();
  for (const Json& owner : object.at("metadata.ownerReferences").items()) {
    if (workload.is_group() && !owner["controller"].flag())
      workload.members.emplace(owner["uid"].str(), Owner::decode(owner));
  }
  return workload;
}

const Archiver& Workload::archiver() { return archive::kOf<Workload>; }

bool Workload::is_idle() const {
  if (status.reserved() || is_copy() || is_elastic() || meta.deleting ||
      meta.annotations.contains(annotation::kAdmissionGatedBy))
    return false;
  if (status.finished() && !meta.finalizers.empty()) return false;
  return std::ranges::none_of(Attempts::of(*this).all,
                              [](const Attempt& each) { return each.meter.has_value(); });
}

const Owner* Workload::owner() const {
  if (meta.controller) return &*meta.controller;
  // Kueue lists a StatefulSet among its Pods.
  for (const auto& [uid, member] : members) {
    if (member.kind != kinds::kPod.name) return &member;
  }
  return members.empty() ? nullptr : &members.begin()->second;
}

bool Workload::is_owned_by(std::string_view uid) const {
  return (meta.controller && meta.controller->uid == uid) || members.contains(uid);
}

bool Workload::is_group() const { return meta.annotation(annotation::kIsGroupWorkload) == "true"; }

bool Workload::is_copy() const { return !meta.label(label::kOrigin).empty(); }

bool Workload::is_kferrys_copy() const {
  return is_copy() && meta.annotations.contains(annotation::kAttempt);
}

bool Workload::awaits_recharge() const {
  return is_copy() && meta.annotations.contains(annotation::kRecharge);
}

WallTime Workload::waiting_since() const {
  const Condition* admitted = status.conditions.find(condition::kAdmitted);
  return admitted != nullptr && !status.evictions.empty() ? admitted->since : meta.created;
}

std::optional<Duration> Workload::time_allowed() const {
  if (!spec.max_execution_seconds) return {};
  return std::chrono::seconds(
      std::max<int64_t>(*spec.max_execution_seconds - status.past_execution_seconds, 0));
}

std::optional<WallTime> Workload::declared_end(WallTime now) const {
  const Condition* admitted = status.conditions.if_true(condition::kAdmitted);
  const std::optional<Duration> allowed = time_allowed();
  if (!allowed) return {};
  return (admitted != nullptr ? admitted->since : now) + *allowed;
}

std::optional<WallTime> Workload::holds_quota_until() const {
  if (is_copy()) return parse_time(meta.annotation(annotation::kHoldUntil));
  const std::optional<Hold> hold = Hold::of(status.conditions);
  return hold && hold->cluster.empty() ? std::optional(hold->until) : std::nullopt;
}

bool Workload::is_elastic() const { return meta.annotation(annotation::kElastic) == "true"; }

bool Workload::outgrows(const Admission& admission) const {
  return is_elastic() && std::ranges::any_of(spec.pod_sets, [&](const PodSet& each) {
           return each.count > admission.count_of(each.name);
         });
}

std::optional<Key> Workload::replaces() const {
  const std::string_view named = meta.annotation(annotation::kReplacementFor);
  if (named.empty() || !named.starts_with(meta.key.ns + "/")) return {};
  return Key{meta.key.ns, std::string(named.substr(meta.key.ns.size() + 1))};
}

std::string_view Workload::name_on_pods() const {
  const std::string_view first = meta.annotation(annotation::kSliceName);
  return first.empty() ? std::string_view(meta.key.name) : first;
}

std::string_view workload_named_by(const Meta& pod) {
  const std::string_view first = pod.annotation(annotation::kSliceName);
  return first.empty() ? pod.annotation(annotation::kWorkload) : first;
}

bool Workload::is_copy_or_fallback() const {
  return is_copy() || !meta.annotation(annotation::kFallbackFrom).empty();
}

}  // namespace kferry

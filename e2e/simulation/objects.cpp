#include "e2e/simulation/objects.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/testing/objects.h"
#include "common/base/text.h"

namespace kferry::simulation {
namespace {

Json stored_state_of(const Json& workload) {
  return Json::parse_own(
      find_condition(workload.at("status.conditions"), condition::kDispatchState)["message"].str());
}

}  // namespace

Key in_team(std::string_view name) { return {std::string(testing::kTeam), std::string(name)}; }

Json object_of(const Kind& kind, const Key& key, std::string_view fields) {
  Json object = new_object(kind, key);
  merge_patch(object, Json::parse_own(fields));
  return object;
}

Json kubeconfig_secret(const std::string& worker) {
  Json secret = new_object(kinds::kSecret, {"kueue-system", worker});
  secret.edit_at("data.kubeconfig") = base64_encode(
      fmt::format(R"({{"contexts":[{{"name":"x","context":{{"cluster":"x","user":"x"}}}}],)"
                  R"("clusters":[{{"name":"x","cluster":{{"server":"https://{}"}}}}],)"
                  R"("users":[{{"name":"x","user":{{"token":"{}"}}}}]}})",
                  worker, kToken));
  return secret;
}

const std::string& uid_of(const Json& object) { return object["metadata"]["uid"].str(); }

const Json::Array& owners_of(const Json& object) {
  return object["metadata"]["ownerReferences"].items();
}

const Json& referent_of(const Json& reference, const FakeServer& server) {
  static const Json kGone;
  const Kind* kind = *std::ranges::find(kKindsOfWork, reference["kind"].str(), &Kind::name);
  const Json& owner = server.find(kind->plural, in_team(reference["name"].str()));
  return uid_of(owner) == reference["uid"].str() ? owner : kGone;
}

const std::string& owner_of(const Json& object) {
  return object["metadata"]["ownerReferences"].item(0)["uid"].str();
}

const std::string& label_of(const Json& object, std::string_view name) {
  return object["metadata"]["labels"][name].str();
}

bool is_about_work(const FakeServer::Change& change) {
  return std::ranges::count(kKindsOfWork, change.collection, &Kind::plural) > 0;
}

const std::string& work_of(const Json& object) {
  const Json& spec = object["spec"];
  const Json& pod = (spec["podSets"].is_array() ? spec["podSets"].item(0) : spec)["template"];
  return (pod.is_null() ? spec : pod["spec"])["containers"].item(0)["image"].str();
}

const std::string& unit_of(const Json& object) {
  const std::string& member = label_of(object, kMemberLabel);
  return member.empty() ? work_of(object) : member;
}

int64_t cpu_of(const Json& pod) {
  const Json& requests = pod["spec"]["containers"].item(0)["resources"]["requests"];
  return parse_integer(requests["cpu"].str()).value_or(0);
}

bool is_replica(const Json& pod) { return !label_of(pod, kOrdinalLabel).empty(); }

std::optional<int64_t> index_of(const Json& pod) {
  return parse_integer(label_of(pod, kIndexLabel));
}

bool is_deleting(const Json& object) { return object["metadata"]["deletionTimestamp"].is_string(); }

const Json& condition_of(const Json& object, std::string_view type) {
  return find_condition(object["status"]["conditions"], type);
}

bool has_condition(const Json& object, std::string_view type) {
  return condition_is_true(object["status"]["conditions"], type);
}

bool has_succeeded(const Json& object) {
  return object["status"]["phase"].str() == "Succeeded" || has_condition(object, "Complete");
}

bool has_ended(const Json& object) {
  return has_succeeded(object) || object["status"]["phase"].str() == "Failed" ||
         has_condition(object, "Failed");
}

bool has_outcome(const Json& workload) {
  const std::string& reason = condition_of(workload, condition::kFinished)["reason"].str();
  return reason == "Succeeded" || reason == "Failed";
}

bool holds_quota(const Json& workload) {
  return workload["status"]["admission"].is_object() &&
         !has_condition(workload, condition::kFinished);
}

std::string recorded_worker(const Json& workload) {
  return stored_state_of(workload)["cluster"].str();
}

int64_t recorded_attempt(const Json& workload) {
  return stored_state_of(workload)["attempt"].integer();
}

std::string name_of(const FakeCluster& site, const Json& object) {
  return fmt::format("{} {} on {}", object["kind"].str(), key_of(object).name, site.name);
}

std::string summary_of(const Json& object) {
  if (object.is_null()) return "gone";
  std::string text = is_deleting(object) ? "deleting " : "";
  for (const std::string_view path :
       {"metadata.finalizers", "spec.active", "spec.queueName", "spec.suspend", "spec.nodeName",
        "spec.nodeSelector", "spec.replicas", "spec.preemptionGates", "status.unhealthyNodes",
        "status.phase", "status.active", "status.succeeded", "status.failed",
        "status.completedIndexes", "status.nominatedClusterNames", "status.reclaimablePods"}) {
    if (object.at(path).empty()) continue;
    text += fmt::format("{}={} ", path.substr(path.find('.') + 1), object.at(path).dump());
  }
  if (!object.at("spec.schedulingGates").empty()) text += "gated ";
  for (const Json& owner : owners_of(object)) text += fmt::format("of {} ", owner["name"].str());
  for (const Json& each : object.at("status.admission.podSetAssignments").items()) {
    text += fmt::format("{}x{} ", each["count"].integer(), each.at("flavors.cpu").str());
    for (const Json& slice : each.at("topologyAssignment.slices").items())
      text += slice["valuesPerLevel"].dump() + " ";
  }
  for (const Json& each : object.at("status.conditions").items()) {
    const std::string& type = each["type"].str();
    const bool is_true = each["status"].str() == "True";
    if (type.starts_with("kferry.io/") || is_true == (type == condition::kEvicted)) {
      text += fmt::format("{}{}({}: {}) ", is_true ? "" : "!", type, each["reason"].str(),
                          bounded(each["message"].str(), is_true ? 100 : 200));
    } else if (is_true) {
      text += type + " ";
    }
  }
  return text;
}

}  // namespace kferry::simulation

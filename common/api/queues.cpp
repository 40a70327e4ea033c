#include "common/api/queues.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/provisioning.h"

namespace kferry {
namespace {

Result<Quota> decode_quota(const Json& json) {
  Quota quota;
  std::optional<Quantity> nominal;
  for (const auto& [field, target] : {std::pair{"nominalQuota", &nominal},
                                      {"borrowingLimit", &quota.borrowing_limit},
                                      {"lendingLimit", &quota.lending_limit}}) {
    if (json[field].is_null()) continue;
    const Quantity amount = TRY(within(field, Quantity::from_json(json[field])));
    *target = std::min(amount.rounded_for(json["name"].str()), Quantity::largest());
  }
  quota.nominal = nominal.value_or(Quantity{});
  return quota;
}

std::vector<ResourceGroup> decode_groups(const Json& list, std::string& problem) {
  std::vector<ResourceGroup> groups;
  for (const Json& each : list.items()) {
    ResourceGroup& group = groups.emplace_back(each["coveredResources"].strings());
    for (const Json& flavor : each["flavors"].items()) {
      FlavorQuotas& quotas = group.flavors.emplace_back(flavor["name"].str());
      for (const std::string& resource : group.covered) quotas.resources[resource] = {};
      for (const Json& resource : flavor["resources"].items()) {
        const Result<Quota> quota = decode_quota(resource);
        quotas.resources[resource["name"].str()] = quota.value_or(Quota{});
        if (quota) continue;
        problem = fmt::format("quota for {} in flavor {}: {}", resource["name"].str(),
                              quotas.flavor, quota.error().message);
      }
    }
  }
  return groups;
}

double decode_weight(const Json& spec, std::string& problem) {
  const Json& weight = spec.at("fairSharing.weight");
  if (weight.is_null()) return 1;
  const Result<Factor> factor = Factor::from_json(weight);
  if (!factor) problem = "fairSharing.weight: " + factor.error().message;
  return factor ? factor->approximate() : 1;
}

PreemptionRules decode_preemption(const Json& json) {
  return {enum_named<PreemptionPolicy>(json["withinClusterQueue"]),
          enum_named<PreemptionPolicy>(json["reclaimWithinCohort"]),
          json.at("borrowWithinCohort.policy").str() == "LowerPriority",
          json.at("borrowWithinCohort.maxPriorityThreshold").maybe_integer()};
}

Fungibility decode_fungibility(const Json& json) {
  return {json["whenCanBorrow"].str() != "TryNextFlavor",
          json["whenCanPreempt"].str() == "MayStopSearch",
          json["preference"].str() == "PreemptionOverBorrowing"};
}

// For Kubernetes' own kinds, whose quantities the API server has checked.
Resources checked_resources(const Json& json) {
  return decode_resources(json).value_or(Resources{});
}

}  // namespace

ClusterQueue ClusterQueue::decode(const Json& object) {
  const Json& json = object["spec"];
  ClusterQueueSpec spec{.cohort = json["cohortName"].str(),
                        .preemption = decode_preemption(json["preemption"]),
                        .fungibility = decode_fungibility(json["flavorFungibility"]),
                        .strict_fifo = json["queueingStrategy"].str() == "StrictFIFO",
                        .orders_by_usage = json.at("admissionScope.admissionMode").str() ==
                                           "UsageBasedAdmissionFairSharing",
                        .stop = enum_named<StopPolicy>(json["stopPolicy"])};
  spec.groups = decode_groups(json["resourceGroups"], spec.problem);
  spec.fair_weight = decode_weight(json, spec.problem);
  if (json["namespaceSelector"].is_object()) {
    if (Result<Selector> selector = Selector::decode(json["namespaceSelector"])) {
      spec.namespaces = std::move(*selector);
    } else {
      spec.problem = "namespaceSelector: " + selector.error().message;
    }
  }
  for (const Json& rule : json.at("admissionChecksStrategy.admissionChecks").items()) {
    spec.checks.push_back({rule["name"].str(), rule["onFlavors"].strings()});
  }
  if (const Json& least = object.at("metadata.annotations")[annotation::kMinRunTime];
      !least.empty()) {
    const Result<Duration> time = parse_duration(least.str());
    spec.min_run_time = time.value_or(Duration{});
    if (!time)
      spec.problem =
          fmt::format("annotation {}: {}", annotation::kMinRunTime, time.error().message);
  }
  return {decode_meta(object), std::move(spec), object["status"]};
}

Cohort Cohort::decode(const Json& object) {
  const Json& json = object["spec"];
  CohortSpec spec{.parent = json["parentName"].str()};
  spec.groups = decode_groups(json["resourceGroups"], spec.problem);
  spec.fair_weight = decode_weight(json, spec.problem);
  return {decode_meta(object), std::move(spec),
          object.at("status.fairSharing.weightedShare").maybe_integer()};
}

LimitRange LimitRange::decode(const Json& object) {
  LimitRange range{.meta = decode_meta(object)};
  for (const Json& item : object.at("spec.limits").items()) {
    const std::string& type = item["type"].str();
    if (type != "Container" && type != "Pod") continue;
    Bounds& bounds = type == "Pod" ? range.pod : range.container;
    for (const auto& [name, least] : checked_resources(item["min"])) {
      bounds.min[name] = std::max(bounds.min[name], least);
    }
    for (const auto& [name, most] : checked_resources(item["max"])) {
      Quantity& bound = bounds.max.emplace(name, most).first->second;
      bound = std::min(bound, most);
    }
    range.default_limits.merge(checked_resources(item["default"]));
    range.default_requests.merge(checked_resources(item["defaultRequest"]));
  }
  return range;
}

RuntimeClass RuntimeClass::decode(const Json& object) {
  return {decode_meta(object), checked_resources(object.at("overhead.podFixed")),
          object.at("scheduling.nodeSelector").string_map(),
          decode_tolerations(object.at("scheduling.tolerations"))};
}

Named Named::decode(const Json& object) {
  return {{.key = key_of(object),
           .uid = object.at("metadata.uid").str(),
           .version = version_of(object)}};
}

LocalQueue LocalQueue::decode(const Json& object) {
  std::string problem;  // Only Kueue's CRD lets a bad weight through, and then it counts as 1.
  return {decode_meta(object), object.at("spec.clusterQueue").str(),
          enum_named<StopPolicy>(object.at("spec.stopPolicy")), object["status"],
          decode_weight(object["spec"], problem)};
}

ResourceFlavor ResourceFlavor::decode(const Json& object) {
  const Json& spec = object["spec"];
  return {.meta = decode_meta(object),
          .node_labels = spec["nodeLabels"].string_map(),
          .node_taints = spec["nodeTaints"].map_items(Taint::decode),
          .tolerations = spec["tolerations"],
          .topology = spec["topologyName"].str()};
}

bool ResourceFlavor::is_autoscaled(bool cluster_adds_nodes) const {
  const std::string_view said = meta.annotation(annotation::kAutoscaled);
  // Placement by topology needs the nodes first.
  return said == "true" || (cluster_adds_nodes && said != "false" && topology.empty());
}

AdmissionCheck AdmissionCheck::decode(const Json& object) {
  const Json& parameters = object.at("spec.parameters");
  const auto name_if = [&](const Kind& kind) {
    const bool is_named =
        parameters["apiGroup"].str() == kind.group && parameters["kind"].str() == kind.name;
    return is_named ? parameters["name"].str() : "";
  };
  return {decode_meta(object), object.at("spec.controllerName").str(),
          name_if(kinds::kMultiKueueConfig), Conditions::decode(object.at("status.conditions")),
          name_if(kinds::kProvisioningConfig)};
}

bool AdmissionCheck::is_multikueue() const { return controller == kMultiKueue; }

PriorityClass PriorityClass::decode(const Json& object) {
  return {decode_meta(object), object["value"].integer(), object["globalDefault"].flag()};
}

}  // namespace kferry

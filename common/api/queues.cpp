#include "common/api/queues.h"

#include <algorithm>

#include "common/api/names.h"

namespace kferry {
namespace {

StopPolicy decode_stop_policy(const Json& spec) {
  const std::string& policy = spec["stopPolicy"].str();
  if (policy == "Hold") return StopPolicy::Hold;
  return policy == "HoldAndDrain" ? StopPolicy::HoldAndDrain : StopPolicy::None;
}

Result<Quota> decode_quota(const Json& json) {
  Quota quota;
  std::optional<Quantity> nominal;
  for (const auto& [field, target] : {std::pair{"nominalQuota", &nominal},
                                      {"borrowingLimit", &quota.borrowing_limit},
                                      {"lendingLimit", &quota.lending_limit}}) {
    if (json[field].is_null()) continue;
    const Result<Quantity> amount = Quantity::from_json(json[field]);
    if (!amount) return within(field, amount.error());
    *target = std::min(amount->rounded_for(json["name"].str()), Quantity::largest());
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

}  // namespace

ClusterQueue ClusterQueue::decode(const Json& object) {
  const Json& json = object["spec"];
  ClusterQueueSpec spec{.strict_fifo = json["queueingStrategy"].str() == "StrictFIFO",
                        .stop = decode_stop_policy(json)};
  spec.groups = decode_groups(json["resourceGroups"], spec.problem);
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
  return {decode_meta(object), std::move(spec), object["status"]};
}

LocalQueue LocalQueue::decode(const Json& object) {
  return {decode_meta(object), object.at("spec.clusterQueue").str(),
          decode_stop_policy(object["spec"]), object["status"]};
}

ResourceFlavor ResourceFlavor::decode(const Json& object) {
  const Json& spec = object["spec"];
  ResourceFlavor flavor{.meta = decode_meta(object),
                        .node_labels = spec["nodeLabels"].string_map(),
                        .tolerations = spec["tolerations"],
                        .topology = spec["topologyName"].str()};
  for (const Json& taint : spec["nodeTaints"].items()) {
    flavor.node_taints.push_back(Taint::decode(taint));
  }
  return flavor;
}

AdmissionCheck AdmissionCheck::decode(const Json& object) {
  const Json& parameters = object.at("spec.parameters");
  const bool names_config = parameters["apiGroup"].str() == kinds::kMultiKueueConfig.group &&
                            parameters["kind"].str() == kinds::kMultiKueueConfig.name;
  return {decode_meta(object), object.at("spec.controllerName").str(),
          names_config ? parameters["name"].str() : "",
          Conditions::decode(object.at("status.conditions"))};
}

bool AdmissionCheck::is_multikueue() const { return controller == kMultiKueue; }

PriorityClass PriorityClass::decode(const Json& object) {
  return {decode_meta(object), object["value"].integer(), object["globalDefault"].flag()};
}

}  // namespace kferry

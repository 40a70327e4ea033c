#include "common/api/provisioning.h"

namespace kferry {

ProvisioningConfig ProvisioningConfig::decode(const Json& object) {
  const Json& spec = object["spec"];
  const Json& retry = spec["retryStrategy"];
  ProvisioningConfig config{
      .meta = decode_meta(object),
      .class_name = spec["provisioningClassName"].str(),
      .parameters = spec["parameters"].string_map(),
      .managed_resources = spec["managedResources"].strings(),
      .retries = retry["backoffLimitCount"].integer(3),
      .backoff_base =
          std::chrono::seconds(std::max<int64_t>(retry["backoffBaseSeconds"].integer(60), 0)),
      .backoff_max =
          std::chrono::seconds(std::max<int64_t>(retry["backoffMaxSeconds"].integer(1800), 0)),
      .merge = enum_named<PodSetMerge>(spec["podSetMergePolicy"])};
  for (const Json& each : spec.at("podSetUpdates.nodeSelector").items())
    config.node_selector_details[each["key"].str()] =
        each["valueFromProvisioningClassDetail"].str();
  return config;
}

ProvisioningObject ProvisioningObject::decode(const Json& object) {
  return {decode_meta(object), Conditions::decode(object.at("status.conditions")),
          object.at("status.provisioningClassDetails").string_map()};
}

}  // namespace kferry

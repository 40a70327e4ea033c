#include "common/api/devices.h"

#include <algorithm>

#include "common/base/path.h"
#include "common/base/text.h"

namespace kferry {
namespace {

// Kubernetes allows a claim far fewer, and no sum of these overflows.
constexpr int64_t kMostDevicesAsked = INT32_MAX;

// Of a CEL expression that is `device.driver == "NAME"`, perhaps with more after `&&`.
std::string driver_selected_by(std::string expression) {
  constexpr std::string_view kTest = "device.driver==\"";
  std::erase_if(expression, [](char c) { return c == ' ' || c == '\n' || c == '\t'; });
  std::ranges::replace(expression, '\'', '"');
  const size_t end = expression.find('"', kTest.size());
  if (!expression.starts_with(kTest) || end == std::string::npos) return "";
  const std::string rest = expression.substr(end + 1);
  // These two bind less tightly than `&&`.
  if (!rest.empty() && (!rest.starts_with("&&") || rest.contains("||") || rest.contains('?')))
    return "";
  const std::string driver = expression.substr(kTest.size(), end - kTest.size());
  return is_dns_name(driver) ? driver : "";
}

Meta bare_meta_of(const Json& object) {
  Meta meta = decode_meta(object);
  meta.labels.clear();
  meta.annotations.clear();
  return meta;
}

}  // namespace

ClaimTemplate ClaimTemplate::decode(const Json& object) {
  ClaimTemplate made{.meta = bare_meta_of(object)};
  for (const Json& request : object.at("spec.spec.devices.requests").items()) {
    const Json& exactly = request["exactly"];
    if (exactly["adminAccess"].flag()) continue;
    if (exactly.is_null() || exactly["allocationMode"].str() == "All") {
      made.problem = fmt::format("its request {} has {}, and so no number that could be charged",
                                 request["name"].str(),
                                 exactly.is_null() ? "firstAvailable" : "allocationMode All");
    } else {
      made.devices[exactly["deviceClassName"].str()] +=
          std::clamp<int64_t>(exactly["count"].integer(1), 1, kMostDevicesAsked);
    }
  }
  return made;
}

DeviceClass DeviceClass::decode(const Json& object) {
  DeviceClass made{bare_meta_of(object), object.at("spec.extendedResourceName").str()};
  for (const Json& selector : object.at("spec.selectors").items()) {
    if (made.driver.empty()) made.driver = driver_selected_by(selector.at("cel.expression").str());
  }
  return made;
}

ResourceSlice ResourceSlice::decode(const Json& object) {
  const Json& spec = object["spec"];
  const auto can_be_shared = [](const Json& device) {
    return device["allowMultipleAllocations"].flag();
  };
  return {bare_meta_of(object), spec["driver"].str(), spec["nodeName"].str(),
          std::ssize(spec["devices"].items()),
          spec["nodeName"].empty() || std::ranges::any_of(spec["devices"].items(), can_be_shared)};
}

Result<DeviceCounts> claimed_devices(const Json& pod_spec, const FindClaimTemplate& find) {
  DeviceCounts all;
  for (const Json& claim : pod_spec["resourceClaims"].items()) {
    const std::string& name = claim["resourceClaimTemplateName"].str();
    if (name.empty()) {
      return invalid(
          "resourceClaims: {} names no ResourceClaimTemplate. A ResourceClaim may be shared, and "
          "so "
          "cannot be charged to quota",
          claim["name"].str());
    }
    const std::optional<ClaimTemplate> found = find(name);
    if (!found) return invalid("resourceClaims: ResourceClaimTemplate {} doesn't exist", name);
    if (!found->problem.empty())
      return invalid("resourceClaims: ResourceClaimTemplate {}: {}", name, found->problem);
    for (const auto& [device_class, count] : found->devices) all[device_class] += count;
  }
  return all;
}

std::string encode_claim_templates(const Json& workload_spec, const FindClaimTemplate& find) {
  Json all;
  for (const Json* name : path::find_all(
           workload_spec, "podSets.*.template.spec.resourceClaims.*.resourceClaimTemplateName")) {
    const std::optional<ClaimTemplate> found = find(name->str());
    if (!found || !found->problem.empty()) continue;
    Json& counts = all.edit(name->str()) = Json::object();
    for (const auto& [device_class, count] : found->devices) counts.edit(device_class) = count;
  }
  return all.is_null() ? "" : all.dump();
}

std::optional<ClaimTemplate> announced_claim_template(const Meta& copy, const std::string& name) {
  const Json counts = Json::parse(copy.annotation(kClaimedDevices)).value_or(Json())[name];
  if (!counts.is_object()) return {};
  ClaimTemplate made;
  for (const auto& [device_class, count] : counts.members())
    made.devices[device_class] = std::clamp<int64_t>(count.integer(), 1, kMostDevicesAsked);
  return made;
}

}  // namespace kferry

// Dynamic resource allocation, as far as quota and node fit care.
#pragma once

#include <functional>
#include <vector>

#include "common/api/meta.h"

namespace kferry {

namespace kinds {
constexpr std::string_view kDra = "resource.k8s.io";
inline constexpr Kind kClaimTemplate{kDra, "v1", "ResourceClaimTemplate", "resourceclaimtemplates"};
inline constexpr Kind kDeviceClass{kDra, "v1", "DeviceClass", "deviceclasses"};
inline constexpr Kind kResourceSlice{kDra, "v1", "ResourceSlice", "resourceslices"};
}  // namespace kinds

// By the name of their DeviceClass.
using DeviceCounts = std::map<std::string, int64_t>;

struct ClaimTemplate {
  static constexpr const Kind& kKind = kinds::kClaimTemplate;

  Meta meta;
  // What one claim is given. Admin access takes nothing from anybody.
  DeviceCounts devices;
  // If set, why they cannot be counted.
  std::string problem;

  static ClaimTemplate decode(const Json& object);
};

struct DeviceClass {
  static constexpr const Kind& kKind = kinds::kDeviceClass;

  Meta meta;
  std::string extended_resource;
  // Empty unless its selectors plainly admit only one driver's devices.
  std::string driver;

  static DeviceClass decode(const Json& object);
};

struct ResourceSlice {
  static constexpr const Kind& kKind = kinds::kResourceSlice;

  Meta meta;
  std::string driver;
  std::string node;
  int64_t devices = 0;
  // Its devices are not one node's, or can be given to several claims.
  bool is_shared = false;

  static ResourceSlice decode(const Json& object);
};

// For a Workload's spec as text. It may be wrongly true.
inline bool may_name_claim_template(std::string_view spec) {
  return spec.contains("resourceClaimTemplateName");
}

// Nothing if there is no template of that name.
using FindClaimTemplate = std::function<std::optional<ClaimTemplate>(const std::string&)>;

// What each Pod of this spec is given through its claims. The error names the claim.
Result<DeviceCounts> claimed_devices(const Json& pod_spec, const FindClaimTemplate& find);

// A worker is sent a job's templates only once it has admitted it. Until then they are counted from
// this annotation on the Workload's copy.
constexpr std::string_view kClaimedDevices = "kferry.io/claimed-devices";
// Its value, for a Workload with this spec. Empty if that names no template.
std::string encode_claim_templates(const Json& workload_spec, const FindClaimTemplate& find);
std::optional<ClaimTemplate> announced_claim_template(const Meta& copy, const std::string& name);

}  // namespace kferry

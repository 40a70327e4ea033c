// The objects by which Cluster Autoscaler is asked for a Workload's nodes before it is admitted.
#pragma once

#include "common/api/meta.h"

namespace kferry {

namespace kinds {
inline constexpr Kind kProvisioningConfig{kKueue, "v1beta2", "ProvisioningRequestConfig",
                                          "provisioningrequestconfigs"};
inline constexpr Kind kProvisioningRequest{"autoscaling.x-k8s.io", "v1", "ProvisioningRequest",
                                           "provisioningrequests"};
inline constexpr Kind kPodTemplate{"", "v1", "PodTemplate", "podtemplates"};
}  // namespace kinds

BOOST_DEFINE_ENUM_CLASS(PodSetMerge, Never, IdenticalPodTemplates,
                        IdenticalWorkloadSchedulingRequirements)

struct ProvisioningConfig {
  static constexpr const Kind& kKind = kinds::kProvisioningConfig;
  Meta meta;
  std::string class_name;
  StringMap parameters;
  std::vector<std::string> managed_resources;  // Empty for all.
  int64_t retries = 0;
  Duration backoff_base{};
  Duration backoff_max{};
  // From a node label to the detail of the request's status that has its value.
  StringMap node_selector_details;
  PodSetMerge merge = PodSetMerge::Never;

  static ProvisioningConfig decode(const Json& object);
};

// A ProvisioningRequest, or one of its PodTemplates, which have neither conditions nor details.
struct ProvisioningObject {
  Meta meta;
  Conditions conditions;
  StringMap details;

  static ProvisioningObject decode(const Json& object);
};

}  // namespace kferry

// The objects of its namespace without which a Pod cannot be created or scheduled.
#pragma once

#include <array>
#include <vector>

#include "common/api/devices.h"

namespace kferry {

struct Reference {
  const Kind* kind = nullptr;
  std::string name;

  bool operator==(const Reference&) const = default;
};

struct DataReference {
  Reference object;
  // The Pod starts without it.
  bool optional = false;

  bool operator==(const DataReference&) const = default;
};

// What a policy may have copied to workers.
constexpr std::array kPropagatedKinds{&kinds::kConfigMap, &kinds::kSecret, &kinds::kService,
                                      &kinds::kClaimTemplate};

// Its ServiceAccount and its PersistentVolumeClaims. Every namespace gets the default account.
std::vector<Reference> references_of(const Json& pod_spec);
// Those of them that must exist before the job of this Workload, which creates the others.
std::vector<Reference> references_of(const Json& pod_spec, const Meta& workload);
// The ConfigMaps and Secrets that these Pods mount, read into their environment or pull images
// with, the Service of their subdomain, and their ResourceClaimTemplates. Each is listed once, and
// is optional only if every use of it is.
std::vector<DataReference> data_references_of(std::span<const Json> pod_specs);

}  // namespace kferry

// The objects of its namespace without which a Pod cannot be created or scheduled.
#pragma once

#include <vector>

#include "common/api/meta.h"

namespace kferry {

struct Reference {
  const Kind* kind = nullptr;
  std::string name;

  bool operator==(const Reference&) const = default;
};

// Its ServiceAccount and its PersistentVolumeClaims. Every namespace gets the default account.
std::vector<Reference> references_of(const Json& pod_spec);
// The ConfigMaps and Secrets that it mounts, reads into its environment or pulls images with.
std::vector<Reference> data_references_of(const Json& pod_spec);

}  // namespace kferry

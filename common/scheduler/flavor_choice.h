// Picks the flavor for one pod set's resources of one resource group.
#pragma once

#include "common/scheduler/demand.h"
#include "common/scheduler/quota_probe.h"

namespace kferry::scheduler {

struct FlavorChoice {
  const FlavorQuotas* flavor = nullptr;  // Null if none can fit.
  FlavorFit flavor_fit{FitMode::NoMatchingFlavor};
  int max_borrow_height = 0;  // Of any one of the resources.
  // What is not free in that flavor, with the earlier pod sets' share.
  Usage lacking;
  // What stands in the way in each flavor that was tried. Empty if it fits.
  std::vector<std::string> causes;
  // Where a further search would go on, or 0 if this one reached the end.
  size_t resume_at = 0;
};

struct FlavorRequest {
  const PodSetDemand& pod_set;
  const ResourceGroup& group;
  const Resources& wanted;
  const Usage& earlier_pod_sets;
  size_t first_flavor = 0;
  // If set, flavors whose nodes could never hold this many of the Pods are skipped.
  std::optional<int64_t> pods_to_fit;
};

FlavorChoice choose_flavor(const FlavorRequest& request, const Preemptor& preemptor,
                           const Listers& listers);

}  // namespace kferry::scheduler

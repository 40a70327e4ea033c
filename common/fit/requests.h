// What one Pod requests, as Kubernetes computes it.
#pragma once

#include <vector>

#include "common/api/queues.h"

namespace kferry::fit {

// What the API server would add to a Pod that is yet to be created.
struct Defaults {
  std::vector<const LimitRange*> ranges;
  const RuntimeClass* runtime = nullptr;
};

// Fails, naming the field, if Kubernetes would refuse the Pod.
Result<Resources> requests_of(const Json& pod_spec, const Defaults& defaults = {});

}  // namespace kferry::fit

// Amounts by flavor and resource.
#pragma once

#include <map>

#include "common/api/workload.h"

namespace kferry::admission {

struct FlavorResource {
  std::string flavor;
  std::string resource;

  auto operator<=>(const FlavorResource&) const = default;
};

using Usage = std::map<FlavorResource, Quantity>;

Quantity amount_in(const Usage& usage, const FlavorResource& key);

// What an admission costs, less the Pods that will not be needed again.
Usage usage_of(const Admission& admission, const Workload& workload);

// The Workloads of one queue, counted.
struct Tally {
  int64_t pending = 0;
  int64_t reserving = 0;
  int64_t admitted = 0;
  Usage reserved_usage;
  Usage admitted_usage;

  bool empty() const { return pending == 0 && reserving == 0; }
};

void add(Usage& sum, const Usage& more);
void subtract(Usage& sum, const Usage& less);

}  // namespace kferry::admission

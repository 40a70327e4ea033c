// Amounts by flavor and resource.
#pragma once

#include <boost/container/flat_map.hpp>
#include <boost/container/small_vector.hpp>

#include "common/api/workload.h"

namespace kferry::scheduler {

// A flavor and a resource, as one word. The scheduler compares these all the time, so each pair of
// names is stored once for the life of its thread; only queues and admissions make new pairs.
class FlavorResource {
 public:
  FlavorResource(std::string_view flavor, std::string_view resource);

  const std::string& flavor() const { return names_->first; }
  const std::string& resource() const { return names_->second; }
  // The order means nothing, and no decision depends on it.
  auto operator<=>(const FlavorResource&) const = default;

 private:
  const std::pair<std::string, std::string>* names_;
};

template <typename T>
using ByFlavorResource = boost::container::small_flat_map<FlavorResource, T, 4>;

using Usage = ByFlavorResource<Quantity>;

Quantity amount_in(const Usage& usage, const FlavorResource& key);
// Whether `usage` has some of any flavor and resource that `wanted` names.
bool uses_any(const Usage& usage, const Usage& wanted);

// Whether `room` has all that `usage` needs.
bool covers(const Usage& room, const Usage& usage);
void add(Usage& sum, const Usage& more, int sign = +1);

// What an admission costs, less the Pods that will not be needed again.
Usage usage_of(const Admission& admission, const Workload& workload);

// The Workloads of one queue, counted.
struct QueueUsage {
  int64_t pending = 0;
  int64_t reserving = 0;
  int64_t admitted = 0;
  Usage reserved_usage;
  Usage admitted_usage;

  bool empty() const { return pending == 0 && reserving == 0; }
};

}  // namespace kferry::scheduler

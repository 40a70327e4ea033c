// Keeps a Workload's attempts up to date, in the writes that begin, change and end them.
#pragma once

#include <set>

#include "common/workload/draft.h"

namespace kferry::workload {

// What the hub's totals have to say about a Workload.
struct Metering {
  // The ids of attempts that they have, and whose meters are still on their Workloads.
  const std::set<std::string>* counted = nullptr;
  // Those have become so many that removing a meter is worth a write.
  bool wants_meters_removed = false;
  // If not, as while they cannot be written, nothing waits for them.
  bool is_in_order = true;
  // Of the job, which may be long before the hub hears of it.
  struct End {
    WallTime at;
    bool success = false;
  };
  std::optional<End> ended;
};

// `is_leaving` if nothing else keeps a Workload that is being deleted. Returns whether its
// finalizer must stay until an attempt has been counted.
bool meter(Draft& draft, const Metering& metering, bool is_leaving);

}  // namespace kferry::workload

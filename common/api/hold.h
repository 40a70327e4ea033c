// Quota that is kept for a Workload as it becomes free, so that smaller ones cannot starve it.
#pragma once

#include "common/api/meta.h"

namespace kferry {

struct Hold {
  std::string cluster;  // Empty while it is the hub's own quota that the Workload lacks.
  WallTime since;
  WallTime until;
  // When enough was to be free at the latest, by the time limits that were declared at `since`.
  std::optional<WallTime> free_by;

  static std::optional<Hold> of(const Conditions& conditions);
  void store(Conditions& conditions, WallTime now) const;
  Json encode() const;
  bool operator==(const Hold&) const = default;
};

}  // namespace kferry

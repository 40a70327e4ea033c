// What may still start on quota that is held for another Workload.
#pragma once

#include <optional>
#include <vector>

#include "common/scheduler/usage.h"

namespace kferry::scheduler {

// Quota that comes back by then at the latest.
struct Release {
  WallTime at;
  const Usage* usage = nullptr;
};

struct BackfillWindow {
  // When the holder can start at the latest. Absent if the declared limits do not tell.
  std::optional<WallTime> free_by;
  // Of each resource that the holder needs, what it will leave over then, or else leaves now.
  Usage spare;

  static BackfillWindow of(const Usage& need, const Usage& free, std::vector<Release> releases,
                           WallTime now);
  // Whether a Workload that ends by `end`, or whenever it likes, cannot delay the holder.
  bool admits(const Usage& usage, std::optional<WallTime> end) const;
};

}  // namespace kferry::scheduler

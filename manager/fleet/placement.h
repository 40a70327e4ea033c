// Which workers a job prefers, and which tiers it may use yet.
#pragma once

#include <set>
#include "common/api/federation.h"

namespace kferry::fleet {

// The smaller goes first, and among equals the config's order decides.
struct Preference {
  bool is_new_to_it = true;  // The worker of its last run may have its checkpoint.
  size_t tier = 0;
  bool is_held = false;  // For another job, so that only a short one could start there.
  // Under a policy with tiers: how many times the job would fit. The fullest worker is filled
  // first.
  double fits = 0;

  auto operator<=>(const Preference&) const = default;
};

struct OpenTiers {
  std::vector<bool> is_open;
  std::optional<Duration> next_opens_after;

  // A tier is open once the job has waited for its `after`, or if no earlier one that is open is
  // `usable`, that is, has a worker which might take the job.
  static OpenTiers of(std::span<const Tier> tiers, const std::set<size_t>& usable, Duration waited);
  bool has(size_t tier) const { return is_open.empty() || is_open[tier]; }
};

}  // namespace kferry::fleet

// For how long a job will run: within its declared limit, as its queue's recent jobs did.
#pragma once

#include "common/scheduler/recent_jobs.h"

namespace kferry::fleet {

class RunTimes {
 public:
  explicit RunTimes(const std::deque<scheduler::RecentJobs::Run>& recent);

  // The whole run time of one that has run for `elapsed`, at that quantile. Nothing if it has no
  // limit, and too few recent jobs have run for longer.
  std::optional<Duration> draw(std::optional<Duration> limit, Duration elapsed,
                               double quantile) const;
  size_t size() const { return seconds_.size(); }

 private:
  // Both are sorted.
  std::vector<double> seconds_;
  std::vector<double> parts_of_limit_;
};

}  // namespace kferry::fleet

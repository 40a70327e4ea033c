// The jobs that have finished lately, by which run times and arrivals are forecast.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "common/api/workload.h"

namespace kferry::scheduler {

struct RecentJobs {
  static constexpr size_t kRunsPerQueue = 200;
  static constexpr size_t kWorkloads = 500;

  struct Run {
    Duration took{};
    Duration limit{};  // Zero if it declared none.
  };

  // For a Workload that is first seen finished.
  void add(const std::shared_ptr<const Workload>& workload);

  std::map<std::string, std::deque<Run>> runs;  // By ClusterQueue.
  std::deque<std::shared_ptr<const Workload>> workloads;
};

}  // namespace kferry::scheduler

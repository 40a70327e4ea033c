// Finds the class that each active queue has next, and passes over those whose try would fail as
// their last one did. Such a class becomes inadmissible in the same cycle as if it had been tried,
// so no decision changes.
#pragma once

#include <cstddef>
#include <vector>

#include "common/scheduler/cache.h"

namespace kferry::scheduler {

struct Head {
  ClusterQueueState* queue = nullptr;
  PendingQueue::Place* place = nullptr;
};

struct Heads {
  std::vector<Head> to_try;
  // They would fail too, but only a try tells how much quota they hold back from borrowers.
  std::vector<Head> holding_back;
  size_t passed_over = 0;
};

// Starts a cycle for this root.
Heads take_heads(RootCohort& root, const Config& config, const Listers& listers,
                 SchedulerCache& cache);
void pass_over(const Head& head, ActiveQueues& active);

}  // namespace kferry::scheduler

// Tells the scheduler of each change in the caches, runs it, and passes on what it has decided.
#pragma once

#include <functional>

#include "common/core/caches.h"
#include "common/scheduler/scheduler.h"

namespace kferry::core {

class SchedulerLoop {
 public:
  using Listener = std::function<void(const scheduler::Changes&)>;

  SchedulerLoop(Caches& caches, scheduler::Scheduler& scheduler, Listener on_changes);

  // Runs the scheduler on the event loop's next turn.
  void wake();

 private:
  void run();

  kube::Cluster& cluster_;
  scheduler::Scheduler& scheduler_;
  Listener on_changes_;
  kube::Handle turn_;
  std::optional<WallTime> retry_at_;
  kube::Handle retry_;
};

}  // namespace kferry::core

// Passes tasks from one loop to another that runs on another thread. Waking that one costs more
// than most tasks do, so those of one round of the loop go together.
#pragma once

#include <functional>
#include <vector>

#include "common/kube/loop/loop.h"

namespace kferry::kube {

class Outbox {
 public:
  // So that neither loop waits long for the other.
  static constexpr size_t kMostTasks = 32;

  Outbox(Loop& from, Loop& to) : from_(from), to_(to) {}

  // The tasks run in order, and are destroyed, on the other loop.
  void add(std::function<void()> task);
  void flush();

 private:
  Loop& from_;
  Loop& to_;
  std::vector<std::function<void()>> tasks_;
  Handle flushing_;
};

}  // namespace kferry::kube

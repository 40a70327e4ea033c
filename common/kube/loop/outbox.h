// Passes tasks from one loop to another that runs on another thread. Waking that one costs more
// than most tasks do, so those of a few rounds of the loop go together.
#pragma once

#include <functional>
#include <vector>

#include "common/kube/loop/inbox.h"

namespace kferry::kube {

class Outbox {
 public:
  // So that neither loop waits long for the other.
  static constexpr size_t kMostTasks = 32;

  // It has an Inbox on `to`; see there for where it may be made and destroyed.
  Outbox(Loop& from, Loop& to) : from_(from), to_(to) {}

  // The tasks run in order, and are destroyed, on the other loop.
  void add(std::function<void()> task);
  void flush();

 private:
  void flush_after(int rounds);

  Loop& from_;
  Inbox to_;
  std::vector<std::function<void()>> tasks_;
  Handle flushing_;
};

}  // namespace kferry::kube

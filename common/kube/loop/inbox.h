// Takes tasks for a loop from other threads. Asio's own post() wakes the loop while it holds that
// loop's lock, so on a busy machine the two threads go back and forth three times for each task.
#pragma once

#include <functional>
#include <memory>

#include "common/kube/loop/loop.h"

namespace kferry::kube {

// It is made and destroyed on the loop's thread, or while the loop does not run.
class Inbox {
 public:
  explicit Inbox(Loop& loop);

  // On any thread. The tasks run in order, each as a turn of its own.
  void post(std::function<void()> task);

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace kferry::kube

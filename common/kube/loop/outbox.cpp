#include "common/kube/loop/outbox.h"

#include <utility>

namespace kferry::kube {

void Outbox::add(std::function<void()> task) {
  tasks_.push_back(std::move(task));
  if (tasks_.size() == kMostTasks) return flush();
  // The rounds that an event takes to lead to a write, by way of the scheduler and a controller.
  constexpr int kRounds = 4;
  if (!flushing_) flush_after(kRounds);
}

void Outbox::flush_after(int rounds) {
  flushing_ = from_.after({}, [this, rounds] { rounds > 1 ? flush_after(rounds - 1) : flush(); });
}

void Outbox::flush() {
  flushing_.reset();
  if (tasks_.empty()) return;
  to_.post([tasks = std::exchange(tasks_, {})]() mutable {
    for (std::function<void()>& each : tasks) std::exchange(each, nullptr)();
  });
}

}  // namespace kferry::kube

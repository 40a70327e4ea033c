#include "common/kube/loop/outbox.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <utility>

namespace kferry::kube {

void Outbox::add(std::function<void()> task) {
  tasks_.push_back(std::move(task));
  if (tasks_.size() == kMostTasks) return flush();
  if (!flushing_) flushing_ = from_.after({}, [this] { flush(); });
}

void Outbox::flush() {
  flushing_.reset();
  if (tasks_.empty()) return;
  boost::asio::post(to_.context(), [tasks = std::exchange(tasks_, {})]() mutable {
    for (std::function<void()>& each : tasks) std::exchange(each, nullptr)();
  });
}

}  // namespace kferry::kube

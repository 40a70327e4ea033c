#include "common/kube/loop/inbox.h"

#include <sys/eventfd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <mutex>
#include <utility>
#include <vector>

namespace kferry::kube {

struct Inbox::State : std::enable_shared_from_this<State> {
  explicit State(Loop& its_loop) : loop(its_loop), event(loop.context(), eventfd(0, EFD_CLOEXEC)) {}

  void listen() {
    event.async_read_some(
        boost::asio::buffer(&count, sizeof count),
        [weak = weak_from_this()](boost::system::error_code /*error*/, size_t /*bytes*/) {
          if (const std::shared_ptr<State> self = weak.lock()) self->take_tasks();
        });
  }

  void take_tasks() {
    std::unique_lock lock(mutex);
    std::vector<std::function<void()>> taken = std::exchange(tasks, {});
    lock.unlock();
    for (std::function<void()>& each : taken) boost::asio::post(loop.context(), std::move(each));
    listen();
  }

  Loop& loop;
  boost::asio::posix::stream_descriptor event;
  eventfd_t count = 0;
  std::mutex mutex;
  std::vector<std::function<void()>> tasks;
};

Inbox::Inbox(Loop& loop) : state_(std::make_shared<State>(loop)) { state_->listen(); }

void Inbox::post(std::function<void()> task) {
  std::unique_lock lock(state_->mutex);
  state_->tasks.push_back(std::move(task));
  const bool is_first = state_->tasks.size() == 1;
  lock.unlock();
  if (is_first) eventfd_write(state_->event.native_handle(), 1);
}

}  // namespace kferry::kube

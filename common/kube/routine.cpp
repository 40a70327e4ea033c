#include "common/kube/routine.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

namespace kferry::kube {

void Routine::start(Task<void> body) {
  // Spawned from inside the loop, a coroutine runs at once up to its first wait. So there is no
  // moment at which it is queued and `pending_` does not hold it.
  pending_ = loop_.after({}, [this, held = std::make_shared<Task<void>>(std::move(body))] {
    boost::asio::co_spawn(loop_.context(), std::move(*held), [](const std::exception_ptr& bug) {
      if (bug) std::rethrow_exception(bug);
    });
  });
}

Task<bool> Routine::sleep(Duration delay) {
  return await<bool>([this, delay](std::function<void(bool)> done) {
    return loop_.after(delay, [done = std::move(done)] { done(true); });
  });
}

}  // namespace kferry::kube

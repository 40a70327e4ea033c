// Runs the page's calls to the hub on other threads, so that a slow one delays no other.
#pragma once

#include <future>

#include "manager/kubectl/cli/session.h"

namespace boost::asio {
class thread_pool;
}

namespace kferry::kubectl::console {

class CallPool {
 public:
  using Call = std::function<Result<Json>(Session&)>;
  using Outcome = std::shared_ptr<std::future<Result<Json>>>;

  explicit CallPool(Options options);
  ~CallPool();

  // A call that has not begun when its outcome is dropped is not made.
  Outcome start(Call call);

 private:
  Result<Json> make(const Call& call) const;

  const Options options_;
  std::unique_ptr<boost::asio::thread_pool> threads_;
};

}  // namespace kferry::kubectl::console

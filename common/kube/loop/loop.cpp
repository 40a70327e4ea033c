#include "common/kube/loop/loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>

#include "common/kube/loop/callback.h"
#include "common/kube/loop/io_thread.h"

namespace kferry::kube {
namespace {

namespace asio = boost::asio;

template <typename Source>
struct Waiting : Callback {
  template <typename... Args>
  explicit Waiting(std::function<void()> callback, Args&&... args)
      : Callback(std::move(callback)), source(std::forward<Args>(args)...) {
    source.async_wait(handler());
  }

  Source source;
};

}  // namespace

Loop::Loop() : context_(std::make_unique<asio::io_context>(1)) { std::signal(SIGPIPE, SIG_IGN); }

// NOLINTNEXTLINE(bugprone-exception-escape): only a bug throws, and ending the program is right.
Loop::~Loop() {
  poll();
  io_thread_.reset();
}

void Loop::start_io_thread() { io_thread_ = std::make_unique<IoThread>(*this); }

Now Loop::now() const {
  return {std::chrono::floor<Duration>(std::chrono::system_clock::now()),
          std::chrono::floor<Duration>(std::chrono::steady_clock::now())};
}

Handle Loop::after(Duration delay, std::function<void()> callback) {
  if (delay > Duration{}) {
    // Asio counts in nanoseconds, which a delay taken from an object could overflow.
    const Duration capped = std::min<Duration>(delay, 24h * 365 * 100);
    return std::make_unique<Waiting<asio::steady_timer>>(std::move(callback), *context_, capped);
  }
  auto posted = std::make_unique<Callback>(std::move(callback));
  asio::post(*context_, posted->handler());
  return posted;
}

std::unique_ptr<Transport> Loop::connect(Credentials credentials) {
  if (credentials.exec) return make_exec_transport(*this, std::move(credentials));
  if (io_thread_) return io_thread_->connect(std::move(credentials));
  return make_curl_transport(*this, std::move(credentials));
}

Handle Loop::on_termination(std::function<void()> callback) {
  return std::make_unique<Waiting<asio::signal_set>>(std::move(callback), *context_, SIGTERM,
                                                     SIGINT);
}

void Loop::run_until(const std::function<bool()>& done) {
  const auto work = asio::make_work_guard(*context_);
  context_->restart();
  while (!done()) context_->run_one();
}

void Loop::poll() {
  context_->restart();
  context_->poll();
}

}  // namespace kferry::kube

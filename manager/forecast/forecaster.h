// Gathers snapshots, on any replica, and runs forecasts on a thread that does nothing else.
#pragma once

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "manager/fleet/forecast.h"
#include "manager/proxy/workers.h"

namespace kferry::core {
class Controllers;
}

namespace kferry::forecast {

using kube::Task;

// The daemon's own loop, and its controllers, which are null until its caches are complete.
struct Daemon {
  kube::Loop& loop;
  std::function<core::Controllers*()> controllers;
};

class Forecaster {
 public:
  using Starts = fleet::ExpectedStarts;

  Forecaster(kube::Loop& loop, Daemon daemon, const Config& config, proxy::Workers& workers)
      : loop_(loop), daemon_(std::move(daemon)), config_(config), workers_(workers) {}

  WallTime now() const { return daemon_.loop.now().wall; }
  Task<std::shared_ptr<const fleet::Snapshot>> snapshot(kube::Client* hub);
  Task<std::shared_ptr<const Starts>> starts(kube::Client* hub);

  // `work` must own all that it uses, since the caller may be gone before it ends.
  template <typename T>
  Task<T> compute(std::function<T()> work) {
    if (is_computing_.exchange(true))
      throw aggregated::Refusal(429, "the manager is still busy with an earlier forecast");
    co_return co_await run_on<T>(
        [this](auto task) {
          boost::asio::post(thread_, std::move(task));
          return kube::Handle();
        },
        [this, work] {
          const std::shared_ptr<void> busy(nullptr,
                                           [this](void* /*none*/) { is_computing_ = false; });
          return work();
        });
  }
  template <typename T>
  Task<T> with_controllers(std::function<T(core::Controllers&)> work) {
    std::optional<T> result = co_await run_on<std::optional<T>>(
        [this](auto task) { return daemon_.loop.after({}, std::move(task)); },
        [this, work] {
          core::Controllers* core = daemon_.controllers();
          return core != nullptr ? std::optional(work(*core)) : std::nullopt;
        });
    if (!result) throw aggregated::Refusal(503, "the manager has yet to list the hub's objects");
    co_return std::move(*result);
  }

  // One caller at a time works, and a few may wait. It lasts until the result is dropped.
  Task<std::shared_ptr<void>> take_turn();

 private:
  template <typename T>
  Task<T> run_on(std::function<kube::Handle(std::function<void()>)> send, std::function<T()> work) {
    Result<T> result = co_await kube::await<T>([&](const auto& done) {
      return send([this, work, done = done] {
        std::optional<Result<T>> value;
        try {
          value = work();
        } catch (const std::exception& error) {
          value = invalid("{}", error.what());
        }
        boost::asio::post(loop_.context(), [done = done, value = std::move(*value)]() mutable {
          done(std::move(value));
        });
      });
    });
    if (!result) throw aggregated::Refusal(503, "the forecast: " + result.error().message);
    co_return std::move(*result);
  }

  Task<> read_workers(kube::Client* hub, fleet::Snapshot* snapshot);

  kube::Loop& loop_;
  Daemon daemon_;
  const Config& config_;
  proxy::Workers& workers_;
  std::shared_ptr<const fleet::Snapshot> snapshot_;
  std::shared_ptr<const Starts> starts_;
  SteadyTime taken_at_;
  SteadyTime starts_good_until_;
  SteadyTime rested_at_;
  kube::Handle expiry_;
  std::deque<uint64_t> turns_;
  uint64_t last_turn_ = 0;
  std::atomic<bool> is_computing_ = false;
  boost::asio::thread_pool thread_{1};
};

}  // namespace kferry::forecast

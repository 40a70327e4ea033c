// Plays the user on the hub and the Job controller on the workers, and times each Job's life.
#pragma once

#include <cstdlib>

#include "e2e/bench/sandbox.h"

namespace kferry::bench {

using Instant = std::chrono::steady_clock::time_point;
inline Instant instant() { return std::chrono::steady_clock::now(); }
inline double milliseconds(Instant from, Instant to) {
  return std::chrono::duration<double, std::milli>(to - from).count();
}

class Traffic {
 public:
  // A span begins before the benchmark's write is sent, and ends when a watch shows the effect.
  struct Life {
    Instant submitted;
    std::optional<Instant> started;
    std::optional<Instant> finished;
    std::optional<Instant> complete;
    // It is complete, and no worker has its Job or Workload.
    std::optional<Instant> cleaned;
    int copies = 0;
  };

  explicit Traffic(Sandbox& sandbox);

  void submit(int64_t jobs);
  // Completes that many more Jobs, each as soon as it has started.
  void finish(int64_t jobs);
  // Does both, and waits until as many are cleaned up.
  void run(int64_t jobs);
  void await_finished();

  // In the order of submission.
  const std::deque<Life>& lives() const { return lives_; }
  int64_t submitted() const { return std::ssize(lives_); }
  int64_t started() const { return started_; }
  int64_t cleaned() const { return cleaned_; }
  // The benchmark's own writes, named as the meter names them.
  const std::map<std::string, double>& own_writes() const { return own_writes_; }

  std::function<void(const std::string& job)> on_cleaned;

 private:
  struct Seen {
    static Seen decode(const Json& object);

    Meta meta;
    bool suspended = false;
    bool complete = false;
  };
  using Change = kube::Cache<Seen>::Change;

  std::optional<size_t> index_of(std::string_view object) const;
  void follow(Sandbox::Site& site, const Kind& kind);
  void notice(Sandbox::Site& site, const Kind& kind, const Change& change);
  void finish_running();

  Sandbox& sandbox_;
  // Then Jobs end by themselves. See e2e/bench/prepare.
  const bool has_job_controllers_ = std::getenv("KFERRY_BENCH_JOB_CONTROLLERS") != nullptr;
  std::list<kube::Cache<Seen>> caches_;
  std::deque<Life> lives_;
  std::deque<std::pair<Sandbox::Site*, size_t>> running_;
  std::map<std::string, double> own_writes_;
  int64_t started_ = 0;
  int64_t finished_ = 0;
  int64_t to_finish_ = 0;
  int64_t cleaned_ = 0;
};

}  // namespace kferry::bench

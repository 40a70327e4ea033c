// Keys that want attention. A key is queued once however often it is added, is never handed out
// twice at a time, and comes back with growing delay after a failure.
//
// Work that is under way goes before new work, so that in a burst a job which has ended is not
// kept waiting by a thousand that have yet to begin.
#pragma once

#include <deque>
#include <optional>

#include "common/api/large_key_map.h"
#include "common/kube/loop/clock.h"

namespace kferry::kube {

class WorkQueue {
 public:
  // Long enough for the watch to bring the version that a conflict was about, which queues the key.
  static constexpr Duration kFirstRetry = 100ms;
  static constexpr Duration kLongestRetry = 30s;

  // `on_ready` is called whenever a key becomes available.
  WorkQueue(Clock& clock, std::function<void()> on_ready)
      : clock_(clock), on_ready_(std::move(on_ready)) {}

  void add(const Key& key, bool is_under_way = false);
  // Of several delays for one key, the shortest wins.
  void add_after(const Key& key, Duration delay);

  // Taking a key drops its timer: whoever handles it says when to come back.
  std::optional<Key> take();
  void succeeded(const Key& key, std::optional<Duration> again_after);
  void failed(const Key& key, Duration at_least);

  bool has_ready() const { return waiting_ > 0; }
  size_t tracked() const { return states_.size(); }

 private:
  struct State {
    bool wanted = false;
    bool taken = false;
    bool is_under_way = false;
    int64_t failures = 0;
    SteadyTime due;
    Handle timer;
  };

  void release(const Key& key, std::optional<Duration> again_after);

  Clock& clock_;
  std::function<void()> on_ready_;
  LargeKeyMap<State> states_;
  // A key that has moved from the first to the second is in both.
  std::deque<Key> new_;
  std::deque<Key> under_way_;
  size_t waiting_ = 0;
  size_t takes_ = 0;
};

}  // namespace kferry::kube

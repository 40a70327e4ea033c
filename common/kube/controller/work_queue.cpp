#include "common/kube/controller/work_queue.h"

#include <utility>

namespace kferry::kube {

void WorkQueue::add(const Key& key, bool is_under_way) {
  State& state = states_[key];
  const bool was_wanted = std::exchange(state.wanted, true);
  const bool moves_up = is_under_way && !std::exchange(state.is_under_way, true);
  if (state.taken || (was_wanted && !moves_up)) return;
  (is_under_way ? under_way_ : new_).push_back(key);
  if (was_wanted) return;
  ++waiting_;
  on_ready_();
}

void WorkQueue::add_after(const Key& key, Duration delay) {
  State& state = states_[key];
  const SteadyTime due = clock_.now().steady + delay;
  if (state.timer && state.due <= due) return;
  state.due = due;
  state.timer = clock_.after(delay, [this, key] {
    states_[key].timer.reset();
    add(key);
  });
}

std::optional<Key> WorkQueue::take() {
  // So that new work never waits for ever.
  constexpr size_t kOneNewIn = 16;
  while (waiting_ > 0) {
    const bool takes_new = under_way_.empty() || (!new_.empty() && ++takes_ % kOneNewIn == 0);
    std::deque<Key>& keys = takes_new ? new_ : under_way_;
    Key key = std::move(keys.front());
    keys.pop_front();
    const auto found = states_.find(key);
    if (found == states_.end()) continue;
    State& state = found->second;
    if (!state.wanted || state.taken || state.is_under_way == takes_new) continue;
    state.wanted = state.is_under_way = false;
    state.taken = true;
    state.timer.reset();
    if (--waiting_ == 0) new_.clear();
    return key;
  }
  return {};
}

void WorkQueue::succeeded(const Key& key, std::optional<Duration> again_after) {
  states_[key].failures = 0;
  release(key, again_after);
}

void WorkQueue::failed(const Key& key, Duration at_least) {
  release(key, std::max(at_least, backoff(kFirstRetry, kLongestRetry, ++states_[key].failures)));
}

void WorkQueue::release(const Key& key, std::optional<Duration> again_after) {
  State& state = states_[key];
  state.taken = false;
  if (std::exchange(state.wanted, false)) {
    add(key, std::exchange(state.is_under_way, false));
  } else if (again_after) {
    add_after(key, *again_after);
  } else if (!state.timer) {
    states_.erase(key);
  }
}

}  // namespace kferry::kube

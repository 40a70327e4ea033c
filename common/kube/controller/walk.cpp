#include "common/kube/controller/walk.h"

#include <utility>

namespace kferry::kube {

Walk::Walk(Clock& clock, const std::set<Key>& keys, std::function<void(const Key&)> visit)
    : Walk(clock, kKeysPerWalkingTurn,
           [&keys, visit = std::move(visit)](const Key& last) -> std::optional<Key> {
             const auto next = keys.upper_bound(last);
             if (next == keys.end()) return {};
             Key key = *next;
             visit(key);
             return key;
           }) {}

void Walk::start() {
  if (turn_) {
    starts_again_ = true;
  } else {
    turn_ = clock_.after({}, [this] { advance(); });
  }
}

void Walk::advance() {
  if (last_ == Key{}) starts_again_ = false;
  for (size_t i = 0; i < steps_per_turn_; ++i) {
    std::optional<Key> next = step_(last_);
    last_ = std::move(next).value_or(Key{});
    if (last_ != Key{}) continue;
    if (starts_again_) break;
    turn_.reset();
    return;
  }
  turn_ = clock_.after({}, [this] { advance(); });
}

}  // namespace kferry::kube

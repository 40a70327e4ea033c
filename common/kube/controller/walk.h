// Visits the keys of an ordered collection, a few in each turn of the loop, however many it has.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "common/api/meta.h"
#include "common/kube/loop/clock.h"

namespace kferry::kube {

class Walk {
 public:
  // Deals with the key that follows this one, and returns it. The empty key precedes all.
  using Step = std::function<std::optional<Key>(const Key& last)>;

  Walk(Clock& clock, size_t steps_per_turn, Step step)
      : clock_(clock), steps_per_turn_(steps_per_turn), step_(std::move(step)) {}
  // The set may change meanwhile.
  Walk(Clock& clock, const std::set<Key>& keys, std::function<void(const Key&)> visit);

  // Every key is visited after this. A walk that is under way ends first.
  void start();

 private:
  void advance();

  Clock& clock_;
  size_t steps_per_turn_;
  Step step_;
  Key last_;
  bool starts_again_ = false;
  Handle turn_;
};

constexpr size_t kKeysPerWalkingTurn = 128;

}  // namespace kferry::kube

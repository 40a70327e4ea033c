// The one timer for all connections whose bytes gather (see read_pace.h). With a timer for each,
// they would end a moment apart, and each would wake both threads.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "common/kube/loop/clock.h"

namespace kferry::kube {

class ReadTimer {
 public:
  // The order of reads. Events come after the answers that they repeat; see ObjectReader.
  enum class Turn { Answers, Events };

  explicit ReadTimer(Clock& clock) : clock_(clock) {}

  // Calls back after `wait`, or together with those who are waiting already.
  [[nodiscard]] Handle add(Duration wait, Turn turn, std::function<void()> read);

 private:
  void read_all();

  Clock& clock_;
  std::array<std::vector<std::function<void()>>, 2> waiting_;
  Handle timer_;
};

}  // namespace kferry::kube

// Decides how long bytes from the API servers may gather before they are read.
//
// Waking up and entering libcurl costs more than the event that is read. While a program's writes
// queue in the servers, a wait that is shorter than theirs delays little and lets one read take
// many events. Servers that are idle, or merely far away, are read at once.
#pragma once

#include "common/base/time.h"

namespace kferry::kube {

class ReadPace {
 public:
  // `queued` is how much longer the write took than its server's fastest.
  void write_answered(Duration queued, SteadyTime now);

  // The time from one read to the next. It is rounded down to a power of two, so that it falls
  // quickly once the servers are idle.
  Duration wait(SteadyTime now) const;

 private:
  std::chrono::duration<double, std::milli> usually_queued_{};
  SteadyTime last_answer_;
};

}  // namespace kferry::kube

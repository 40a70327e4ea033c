// Decides how long bytes from the API servers may gather before they are read.
//
// Waking up and entering libcurl costs more than the event that is read. While a program's writes
// queue in the servers, a wait of about that length delays little and lets one read take
// many events. Servers that are idle, or merely far away, are read at once.
#pragma once

#include "common/base/time.h"

namespace kferry::kube {

class ReadPace {
 public:
  // `queued` is how much longer the write took than its server's fastest.
  void write_answered(Duration queued, SteadyTime now);

  // The time from one read to the next. Our own wait counts in a write's time, so it is rounded
  // down to a power of two: unrounded, it would outlast the servers' queues for much longer.
  Duration wait(SteadyTime now) const;

 private:
  std::chrono::duration<double, std::milli> usually_queued_{};
  SteadyTime last_answer_;
};

}  // namespace kferry::kube

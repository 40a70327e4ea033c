// Decides how long bytes from one API server may gather before they are read.
//
// Waking up and entering libcurl costs more than the event that is read. While writes queue in the
// server, a wait that is short beside theirs delays little and lets one read take many events. A
// server that is idle, or merely far away, is read at once.
#pragma once

#include "common/api/time.h"

namespace kferry::kube {

class ReadPace {
 public:
  void write_answered(Duration took, SteadyTime now);

  // The time to the next read. Reads fall on multiples of a power of two, so that one wake-up
  // serves every connection to every busy server.
  Duration wait(SteadyTime now) const;

 private:
  Duration fastest_ = Duration::max();
  std::chrono::duration<double, std::milli> usual_{};
  SteadyTime last_answer_;
};

}  // namespace kferry::kube

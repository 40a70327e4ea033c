// The manager's share of a process that also holds its servers and agents.
#pragma once

#include <cstdint>

namespace kferry::bench {

struct Account {
  // While one exists, this thread's time and allocations are the manager's.
  class Charge {
   public:
    Charge();
    ~Charge();
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;

   private:
    int64_t began_;
  };

  int64_t cpu_nanoseconds = 0;
  int64_t longest_turn_nanoseconds = 0;
  // What came from operator new, rounded as jemalloc rounds it.
  int64_t heap_bytes = 0;
  int64_t peak_heap_bytes = 0;
};

const Account& manager_account();
// Begins the longest turn and the peak anew.
void forget_extremes();

}  // namespace kferry::bench

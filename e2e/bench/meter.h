// What work costs: writes as the API servers count them, and CPU and memory as the kernel does.
#pragma once

#include "e2e/bench/figures.h"
#include "e2e/bench/traffic.h"

namespace kferry::bench {

using Counts = std::map<std::string, double>;

// Without those that have not changed.
Counts difference(Counts later, const Counts& earlier);

struct Cost {
  Cost operator-(const Cost& earlier) const;
  double all_writes() const;
  // The status of queues and workers, which is written by the clock and not by the Job.
  double timed_writes() const;
  // In all three clusters.
  double cpu_of(std::string_view program) const;
  // Adds the writes and the CPU, itemised, in sections of their own.
  void itemise(Figures& figures, std::string_view title, int64_t jobs) const;

  // By "CLUSTER RESOURCE VERB CODE". Refused ones count; Leases and the benchmark's own do not.
  Counts writes;
  // In milliseconds, by "CLUSTER PROGRAM". kferry and Kueue are both "daemon".
  Counts cpu;
};

struct Memory {
  double resident_mib = 0;
  double peak_mib = 0;
};

class Meter {
 public:
  // Longer than the second by which queue status and Kueue's batches trail.
  static constexpr Duration kQuiet = 2s;

  Meter(Sandbox& sandbox, const Traffic& traffic) : sandbox_(sandbox), traffic_(traffic) {}

  // Since the processes started, once writes have ceased.
  Cost settled();
  Counts cpu() const;
  Memory memory_of_daemon(const std::string& cluster) const;

 private:
  Counts writes();

  Sandbox& sandbox_;
  const Traffic& traffic_;
};

}  // namespace kferry::bench

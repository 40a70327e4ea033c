// What became of the jobs of a replay. Times count from its first job.
#pragma once

#include <map>

#include "e2e/bench/figures.h"
#include "e2e/bench/trace.h"

namespace kferry::bench {

struct Outcome {
  struct Run {
    Duration start;
    Duration end;
  };
  struct Forecast {
    Duration made;
    std::optional<Duration> earliest;
    std::optional<Duration> latest;
  };

  Trace::Job job;
  std::vector<Run> runs;  // All but the last were evicted.
  std::optional<Forecast> forecast;
};

inline std::string section_of(const Fleet& fleet) { return std::string(row::kReplay) + fleet.name; }

// Holds the hub's GPU-hours, by namespace, against those that the workers have run.
void add_metering(Figures& figures, const Fleet& fleet, const std::vector<Outcome>& outcomes,
                  const std::map<std::string, double>& metered);

Figures figures_of(const std::vector<Outcome>& outcomes, const Fleet& fleet,
                   const std::string& contender);

}  // namespace kferry::bench

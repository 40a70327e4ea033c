#include "e2e/bench/sizes.h"

#include <algorithm>
#include <array>

#include "common/api/meta.h"
#include "common/base/text.h"

namespace kferry::bench {
namespace {

struct Knob {
  std::string_view name;
  int64_t Sizes::* member;
  int64_t least;
  std::string_view meaning;
};

constexpr int64_t kGreatestSize = 100'000'000;
constexpr std::array kKnobs{
    Knob{"samples", &Sizes::samples, 1, "latency: Jobs, one at a time"},
    Knob{"burst", &Sizes::burst, 1, "burst, distance: Jobs"},
    Knob{"side-burst", &Sizes::side_burst, 1, "burst: the most Jobs for kferry on Kueue's CRDs"},
    Knob{"rounds", &Sizes::rounds, 1, "burst: how often"},
    Knob{"pending", &Sizes::pending, 1, "pending: Jobs"},
    Knob{"backlog", &Sizes::backlog, 10, "growth, restart: pending Jobs"},
    Knob{"through", &Sizes::through, 1,
         "growth, workers, streams, pods: Jobs that run for each measurement"},
    Knob{"group", &Sizes::group, 20, "groups: Pods in the large one"},
    Knob{"streams", &Sizes::streams, 1, "streams: logs that are followed"},
    Knob{"workers", &Sizes::workers, 3, "workers: how many"},
    Knob{"idle-seconds", &Sizes::idle_seconds, 1, "workers: how long the idle manager is watched"},
    Knob{"churn-seconds", &Sizes::churn_seconds, 10, "churn: how long"},
    Knob{"simulated-workers", &Sizes::simulated_workers, 1, "simulation: workers"},
    Knob{"simulated-jobs", &Sizes::simulated_jobs, 10, "simulation: Jobs in all"},
    Knob{"simulated-active", &Sizes::simulated_active, 1, "simulation: Jobs that exist at once"},
    Knob{"fleet", &Sizes::fleet, 20, "fleet: workers, each with 100 Workloads"},
    Knob{"days", &Sizes::days, 1, "trace: the most days of it that are replayed"},
    Knob{"seed", &Sizes::seed, 1, "trace: for time limits, priorities and crashes"},
    Knob{"limits", &Sizes::limits, 0, "trace: percent of jobs that declare a time limit"},
    Knob{"urgent", &Sizes::urgent, 0, "trace: percent of jobs that may preempt the others"},
    Knob{"crash-hours", &Sizes::crash_hours, 0, "trace: mean time between daemons' crashes, or 0"},
};

}  // namespace

Result<Sizes> Sizes::parse(std::span<const std::string> words) {
  Sizes sizes;
  for (const std::string_view word : words) {
    const std::string_view name = word.substr(0, word.find('='));
    const auto* knob = std::ranges::find(kKnobs, name, &Knob::name);
    if (knob == kKnobs.end()) return invalid("there is no size \"{}\"", printable(name));
    const int64_t value =
        parse_integer(word.substr(std::min(word.size(), name.size() + 1))).value_or(0);
    if (value < knob->least || value > kGreatestSize) {
      return invalid("{} must be a whole number from {} to {}", name, knob->least, kGreatestSize);
    }
    sizes.*knob->member = value;
  }
  return sizes;
}

std::string Sizes::help() {
  std::string text;
  for (const Knob& knob : kKnobs) {
    text += fmt::format("  {:<25}{}\n", fmt::format("{}={}", knob.name, Sizes{}.*knob.member),
                        knob.meaning);
  }
  return text;
}

}  // namespace kferry::bench

// A Workload's runs: where and when each was, and what it used. They are stored with its status.
#pragma once

#include <array>
#include "common/api/workload.h"

namespace kferry {

namespace condition {
constexpr std::string_view kAttempts = "kferry.io/Attempts";
}  // namespace condition

// Days are those of UTC, such as 2026-03-01.
std::string day_of(WallTime time);
// Bytes count in GiB.
bool is_metered_in_gib(std::string_view resource);

// The quota that an attempt holds, over time.
struct Meter {
  // By flavor and resource.
  using Rates = std::map<std::pair<std::string, std::string>, double>;
  // By day, flavor and resource.
  using Seconds = std::map<std::array<std::string, 3>, double>;

  std::string queue;
  std::string cluster_queue;
  WallTime since;
  Rates rates;
  Seconds earlier;  // Before `since`, if the rates have changed.

  Seconds until(WallTime end) const;
  bool operator==(const Meter&) const = default;
};

struct Attempt {
  enum class Outcome { Succeeded, Failed, Evicted, Running };
  BOOST_DESCRIBE_NESTED_ENUM(Outcome, Succeeded, Failed, Evicted, Running)

  int64_t number = 0;
  std::string cluster;
  WallTime start;
  std::optional<WallTime> end;
  Outcome outcome = Outcome::Running;
  std::string reason;
  // It may go once the hub's totals have the attempt.
  std::optional<Meter> meter;

  // Short, and unlike that of any other Workload's.
  std::string id(const Meta& workload) const;
  // Without the meter.
  Json encode() const;
  bool operator==(const Attempt&) const = default;
};

struct Attempts {
  std::vector<Attempt> all;
  // The Workload had its finalizer when this was stored. That goes only after all are counted,
  // which saves the write that would say so.
  bool had_finalizer = false;

  static Attempts of(const Conditions& conditions);
  // The same, without the meters that the finalizer's absence shows to be counted.
  static Attempts of(const Workload& workload);
  void store(Conditions& conditions, WallTime now) const;
  // Null unless the last has not ended.
  Attempt* running() { return !all.empty() && !all.back().end ? &all.back() : nullptr; }
  bool operator==(const Attempts&) const = default;
};

// The last ten.
std::vector<Attempt> timeline_of(const WorkloadStatus& status);

// What has ended between two versions of a Workload, with its meter. Null stands for no version.
std::optional<Attempt> attempt_ended(const Workload* before, const Workload* after, WallTime now);

}  // namespace kferry

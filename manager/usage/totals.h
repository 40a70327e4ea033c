// Resource-seconds, by all that they can be told apart by.
#pragma once

#include "common/api/attempts.h"

namespace kferry::usage {

// The places in a Row.
constexpr size_t kDay = 0;
constexpr size_t kNamespace = 1;
constexpr size_t kSubmitter = 2;
constexpr size_t kQueue = 3;
constexpr size_t kClusterQueue = 4;
constexpr size_t kCluster = 5;
constexpr size_t kFlavor = 6;
constexpr size_t kResource = 7;
constexpr std::array<std::string_view, 8> kDimensions{
    "day", "namespace", "submitter", "queue", "clusterQueue", "cluster", "flavor", "resource"};
// In the order of Attempt::Outcome.
constexpr std::array<std::string_view, 4> kOutcomes{"succeeded", "failed", "lost", "running"};

using Row = std::array<std::string, kDimensions.size()>;
using ByOutcome = std::array<double, kOutcomes.size()>;

struct Totals {
  std::map<Row, ByOutcome> rows;

  // One that runs is counted until `now`. It must have its meter.
  static Totals of(const Workload& workload, const Attempt& attempt, WallTime now);
  static Totals decode(const Json& json);
  // Without what runs, which is never stored.
  Json encode() const;

  void add(const Row& row, const ByOutcome& seconds);
  void add(const Totals& more);
  // These added to what encode() has given, of which only the rows that change are decoded.
  Json added_to(Json encoded) const;
  // Gives up telling the submitters apart, and then more, until its text has at most this size.
  std::string text_within(size_t bytes);
};

double hours_in(const ByOutcome& seconds);

// For the log: one line of JSON.
std::string describe_end(const Workload& workload, const Attempt& attempt);

}  // namespace kferry::usage

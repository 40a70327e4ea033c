// Reads back the clusters' verdicts that dispatch::describe() put into a Workload's record.
#pragma once

#include <string>
#include <vector>

namespace kferry::kubectl {

struct ClusterVerdict {
  std::string cluster;
  std::string answer;
  std::string words;

  bool operator==(const ClusterVerdict&) const = default;
};

struct Verdicts {
  std::string preamble;  // What comes before the first verdict.
  std::vector<ClusterVerdict> all;

  static Verdicts parse(std::string_view detail);
  // Without their words, such as "worker-1: full; worker-2: rejected".
  std::string brief() const;
  bool operator==(const Verdicts&) const = default;
};

}  // namespace kferry::kubectl

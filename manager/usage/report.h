// What `kubectl kferry usage` shows, and what budgets are held against.
#pragma once

#include "common/api/budget.h"
#include "manager/usage/ledger.h"

namespace kferry::usage {

struct Prices {
  // One whose annotation cannot be read is left out, and named in `problems`.
  void add(const ResourceFlavor& flavor);
  std::optional<double> cost_of(const Row& row, double hours) const;

  std::map<std::string, Amounts> by_flavor;
  StringMap problems;  // By flavor.
};

// The records, and what the Workloads show that these lack. The records must not be the older.
Totals all_usage(std::span<const Record* const> records, std::span<const Workload* const> workloads,
                 const std::string& since, WallTime now);

struct Query {
  // Times are dates, such as 2026-03-01, or a number of days that ends today, such as 30d.
  static Result<Query> parse(std::string_view since, std::string_view until, std::string_view by,
                             WallTime now);

  // Both are included.
  std::string since;
  std::string until;
  std::vector<size_t> by;  // Without the resource, which always counts.
};

// Its members since, until, by and rows.
Json report_of(const Totals& totals, const Query& query, const Prices& prices);

struct BudgetVerdict {
  bool admits = true;
  std::string reason;
  std::string message;
};

// `spent` is in the budget's own terms. The queue must have the annotation.
BudgetVerdict judge_budget(const ClusterQueue& queue, const Amounts& spent, const Prices& prices,
                           WallTime now);
// By ClusterQueue.
std::map<std::string, Amounts> spending_in(const Totals& totals, const Prices& prices);

}  // namespace kferry::usage

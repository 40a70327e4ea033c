// The ConfigMaps that hold the hub's totals.
//
// An attempt that has ended is added to the journal together with its id, in one write, and the id
// stays for as long as the Workload shows the attempt's meter. So whoever leads next can tell what
// has been counted. A journal that is full is never added to again: its rows are moved into one
// record for each day, which notes the journal's number, and it then begins anew with the next.
#pragma once

#include <functional>
#include <set>

#include "common/api/plan.h"
#include "manager/usage/totals.h"

namespace kferry::usage {

// Its value is "journal", or the month of a day's record.
constexpr std::string_view kLabel = "kferry.io/usage";
constexpr std::string_view kJournalName = "kferry-usage";
constexpr Duration kRetention = std::chrono::days(400);
constexpr size_t kJournalBytes = 64 << 10;
constexpr size_t kDayBytes = 512 << 10;

struct Record {
  static constexpr const Kind& kKind = kinds::kConfigMap;

  Meta meta;
  bool is_readable = false;
  // The journal's own, or that of the last journal which a day has taken its rows from.
  int64_t number = 0;
  std::string day;  // Empty for the journal.
  std::set<std::string> counted;
  std::string rows;  // As text, which takes the least memory.

  static Record decode(const Json& config_map);
  Totals totals() const;
};

// The sum of the records, from that day on. They must be of one moment.
Totals totals_in(std::span<const Record* const> records, const std::string& since);

// An attempt that has ended, and that the journal may lack.
struct Uncounted {
  Key workload;
  Totals totals;
};

struct Ledger {
  std::string ns;
  std::vector<const Record*> records;
  WallTime now;

  const Record* journal() const;
  // The writes that count these, by their ids, or the first steps towards that. Of the ids that are
  // counted already, those stay for which `is_on_a_workload`.
  Result<std::vector<Action>> count(
      const std::map<std::string, Uncounted>& attempts,
      const std::function<bool(const std::string& id)>& is_on_a_workload) const;
  // The removal of the days that are past the retention.
  std::vector<Action> expire() const;
};

}  // namespace kferry::usage

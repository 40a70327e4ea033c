#include "manager/usage/report.h"
#include <algorithm>

#include <boost/algorithm/string.hpp>
#include <cmath>

#include "common/base/text.h"

namespace kferry::usage {
namespace {

constexpr double kNearing = 0.8;

Result<std::string> parse_day(std::string_view name, std::string_view text, WallTime now) {
  std::string given = boost::trim_copy(std::string(text));
  if (const std::optional<int64_t> days =
          given.ends_with('d') ? parse_integer(given.substr(0, given.size() - 1)) : std::nullopt;
      days > 0 && days < 10'000)
    return day_of(now - std::chrono::days(*days - 1));
  const std::optional<WallTime> time = parse_time(given + "T00:00:00Z");
  if (time && day_of(*time) == given) return given;
  return invalid("{} must be a date such as 2026-03-01, or days such as 30d, not {}", name,
                 Json(bounded(given, 40)).dump());
}

double to_millionths(double value) { return std::round(value * 1e6) / 1e6; }

// Empty if a budget can be held against its usage.
std::string why_unusable(const ClusterQueue& queue, const Amounts& budget, const Prices& prices) {
  for (const ResourceGroup& group : queue.spec.groups) {
    for (const FlavorQuotas& each : group.flavors) {
      if (budget.contains(kCost) && prices.problems.contains(each.flavor))
        return prices.problems.at(each.flavor);
    }
  }
  for (const auto& [name, amount] : budget) {
    const auto counts = [&](const ResourceGroup& group) {
      if (name != kCost) return std::ranges::count(group.covered, name) > 0;
      return std::ranges::any_of(group.flavors, [&](const FlavorQuotas& each) {
        return prices.by_flavor.contains(each.flavor);
      });
    };
    if (std::ranges::any_of(queue.spec.groups, counts)) continue;
    if (name != kCost) return fmt::format("its budget names {}, which it has no quota for", name);
    return fmt::format("its budget is for cost, and none of its flavors has a valid annotation {}",
                       annotation::kHourlyPrice);
  }
  return "";
}

}  // namespace

void Prices::add(const ResourceFlavor& flavor) {
  Result<Amounts> amounts = amounts_in(flavor.meta, annotation::kHourlyPrice);
  if (!amounts) {
    problems[flavor.meta.key.name] =
        fmt::format("ResourceFlavor {}: {}", flavor.meta.key.name, amounts.error().message);
  } else if (!amounts->empty()) {
    by_flavor[flavor.meta.key.name] = std::move(*amounts);
  }
}

std::optional<double> Prices::cost_of(const Row& row, double hours) const {
  const auto flavor = by_flavor.find(row[kFlavor]);
  if (flavor == by_flavor.end() || !flavor->second.contains(row[kResource])) return {};
  return hours * flavor->second.at(row[kResource]);
}

Totals all_usage(std::span<const Record* const> records, std::span<const Workload* const> workloads,
                 const std::string& since, WallTime now) {
  Totals totals = totals_in(records, since);
  const Record* journal = Ledger{.records = {records.begin(), records.end()}}.journal();
  for (const Workload* workload : workloads) {
    for (const Attempt& each : Attempts::of(*workload).all) {
      if (each.meter && (journal == nullptr || !journal->counted.contains(each.id(workload->meta))))
        totals.add(Totals::of(*workload, each, now));
    }
  }
  std::erase_if(totals.rows, [&](const auto& each) { return each.first[kDay] < since; });
  return totals;
}

Result<Query> Query::parse(std::string_view since, std::string_view until, std::string_view by,
                           WallTime now) {
  Query query{TRY(parse_day("since", since.empty() ? "30d" : since, now)),
              TRY(parse_day("until", until.empty() ? "1d" : until, now))};
  if (query.since > query.until) return invalid("{} is after {}", query.since, query.until);
  query.since = std::max(query.since, day_of(now - kRetention));
  std::vector<std::string> names;
  boost::split(names, std::string(by), boost::is_any_of(", "));
  for (const std::string& name : names) {
    const auto* found = std::ranges::find_if(
        kDimensions, [&](std::string_view each) { return boost::iequals(each, name); });
    const auto place = static_cast<size_t>(found - kDimensions.begin());
    if (name.empty() || place == kResource || std::ranges::count(query.by, place) > 0) continue;
    if (found == kDimensions.end())
      return invalid("usage cannot be split by {}, only by {}", Json(bounded(name, 40)).dump(),
                     fmt::join(kDimensions, ", "));
    query.by.push_back(place);
  }
  return query;
}

Json report_of(const Totals& totals, const Query& query, const Prices& prices) {
  std::vector<size_t> columns = query.by;
  columns.push_back(kResource);
  std::map<std::vector<std::string>, std::pair<ByOutcome, std::optional<double>>> groups;
  for (const auto& [row, seconds] : totals.rows) {
    if (row[kDay] > query.until) continue;
    std::vector<std::string> key;
    key.reserve(columns.size());
    for (const size_t column : columns) key.push_back(row[column]);
    auto& [sum, cost] = groups[key];
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += seconds[i];
    if (const std::optional<double> its = prices.cost_of(row, hours_in(seconds)))
      cost = cost.value_or(0) + *its;
  }
  Json report = Json::object({{"since", query.since},
                              {"until", query.until},
                              {"by", Json::array()},
                              {"rows", Json::array()}});
  for (const size_t column : query.by) report.edit("by").push(kDimensions[column]);
  for (const auto& [key, group] : groups) {
    const auto& [sum, cost] = group;
    Json row = Json::object({{"unit", is_metered_in_gib(key.back()) ? "GiB-hours" : "hours"},
                             {"total", to_millionths(hours_in(sum))}});
    for (size_t i = 0; i < key.size(); ++i) row.edit(kDimensions[columns[i]]) = key[i];
    for (size_t i = 0; i < sum.size(); ++i) row.edit(kOutcomes[i]) = to_millionths(sum[i] / 3600);
    if (cost) row.edit(kCost) = to_millionths(*cost);
    report.edit("rows").push(std::move(row));
  }
  return report;
}

std::map<std::string, Amounts> spending_in(const Totals& totals, const Prices& prices) {
  std::map<std::string, Amounts> all;
  for (const auto& [row, seconds] : totals.rows) {
    Amounts& spent = all[row[kClusterQueue]];
    spent[row[kResource]] += hours_in(seconds);
    spent[std::string(kCost)] += prices.cost_of(row, hours_in(seconds)).value_or(0);
  }
  return all;
}

BudgetVerdict judge_budget(const ClusterQueue& queue, const Amounts& spent, const Prices& prices,
                           WallTime now) {
  const Result<Amounts> budget = amounts_in(queue.meta, annotation::kMonthlyBudget);
  // A mistake must not lift the limit.
  if (!budget) return {false, "InvalidBudget", budget.error().message};
  if (std::string why = why_unusable(queue, *budget, prices); !why.empty())
    return {false, "InvalidBudget", std::move(why)};
  const std::string month = day_of(now).substr(0, 7);
  BudgetVerdict verdict{true, "WithinBudget", "It is within its budget for " + month};
  for (const auto& [name, amount] : *budget) {
    const double used = spent.contains(name) ? spent.at(name) : 0;
    const std::string what = name == kCost
                                 ? fmt::format("its budget of {} for {}", amount, month)
                                 : fmt::format("its budget of {} {}hours of {} for {}", amount,
                                               is_metered_in_gib(name) ? "GiB-" : "", name, month);
    if (used >= amount)
      return {false, "Exhausted",
              fmt::format("it has used up {}. Jobs wait for the next month, or for a larger {}",
                          what, annotation::kMonthlyBudget)};
    if (used >= kNearing * amount) verdict = {true, "Nearing", "It has used over 80% of " + what};
  }
  return verdict;
}

}  // namespace kferry::usage

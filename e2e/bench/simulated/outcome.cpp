#include "e2e/bench/simulated/outcome.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "e2e/bench/simulated/gpu_fleet.h"

namespace kferry::bench {
namespace {

constexpr int64_t kLarge = 32;
constexpr Duration kDay = std::chrono::days(1);

using Add = std::function<void(std::string_view name, double value)>;

double hours(Duration time) {
  return std::chrono::duration<double, std::ratio<3600>>(time).count();
}

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

void add_waits(const std::vector<Outcome>& outcomes, const Add& add) {
  std::vector<double> large;
  std::vector<double> others;
  std::map<uint64_t, std::vector<double>> by_size;
  for (const Outcome& each : outcomes) {
    const double wait = hours(each.runs.front().start - each.job.submitted);
    (each.job.gpus >= kLarge ? large : others).push_back(wait);
    by_size[std::bit_ceil(static_cast<uint64_t>(each.job.gpus))].push_back(wait);
  }
  if (!large.empty()) {
    std::ranges::sort(large);
    add(row::kLargeMean, mean_of(large));
    add(row::kLargeP95, large[(large.size() * 95 + 99) / 100 - 1]);
  }
  if (!others.empty()) add(row::kOthersMean, mean_of(others));
  for (const auto& [size, waits] : by_size)
    add(fmt::format("{}{} GPU{} (h)", row::kMeanBySize, size, size == 1 ? "" : "s"),
        mean_of(waits));
}

void add_use(const std::vector<Outcome>& outcomes, const Fleet& fleet, const Add& add) {
  std::vector<double> by_day(static_cast<size_t>(outcomes.back().job.submitted / kDay) + 1);
  double lost = 0;
  for (const Outcome& each : outcomes) {
    const auto gpus = static_cast<double>(each.job.gpus);
    for (const Outcome::Run& run : each.runs) {
      if (&run != &each.runs.back()) lost += gpus * hours(run.end - run.start);
      for (int64_t day = run.start / kDay; day * kDay < run.end && day < std::ssize(by_day); ++day)
        by_day[static_cast<size_t>(day)] +=
            gpus * hours(std::min(run.end, (day + 1) * kDay) - std::max(run.start, day * kDay));
    }
  }
  const auto gpus = static_cast<double>(std::reduce(fleet.gpus.begin(), fleet.gpus.end()));
  for (const double used : by_day) add(row::kDailyUse, 100 * used / (gpus * hours(kDay)));
  add(row::kWorkLost, lost);
}

}  // namespace

void add_metering(Figures& figures, const Fleet& fleet, const std::vector<Outcome>& outcomes,
                  const std::map<std::string, double>& metered) {
  std::map<std::string, double> ran;
  for (const Outcome& each : outcomes) {
    for (const Outcome::Run& run : each.runs)
      ran[GpuFleet::namespace_of(each.job.tenant)] +=
          static_cast<double>(each.job.gpus) * hours(run.end - run.start);
  }
  double all_ran = 0;
  double all_metered = 0;
  double worst = 0;
  for (const auto& [ns, amount] : ran) {
    const double counted = metered.contains(ns) ? metered.at(ns) : 0;
    all_ran += amount;
    all_metered += counted;
    if (amount > 0) worst = std::max(worst, std::abs(counted - amount) / amount);
  }
  const std::string section = section_of(fleet);
  figures.add(section, "GPU-hours that ran", all_ran);
  figures.add(section, "GPU-hours in the hub's totals", all_metered);
  figures.add(section, "Greatest error in a tenant's total (parts per million)", 1e6 * worst, 1000);
}

Figures figures_of(const std::vector<Outcome>& outcomes, const Fleet& fleet,
                   const std::string& contender) {
  Figures figures(contender);
  const std::string section = section_of(fleet);
  const Add add = [&](std::string_view name, double value) { figures.add(section, name, value); };
  add("Jobs", static_cast<double>(outcomes.size()));
  add_waits(outcomes, add);
  add_use(outcomes, fleet, add);
  double judged = 0;
  double early = 0;
  double late = 0;
  double open = 0;
  for (const Outcome& each : outcomes) {
    if (!each.forecast) continue;
    const auto& [made, earliest, latest] = *each.forecast;
    const Duration start = each.runs.front().start;
    ++judged;
    add("Wait that was left at the forecast (h)", hours(start - made));
    if (!earliest || !latest) {
      ++open;
      continue;
    }
    early += start < *earliest ? 1 : 0;
    late += start > *latest ? 1 : 0;
    add("Width of a forecast (h)", hours(*latest - *earliest));
  }
  if (judged == 0) return figures;
  add("Waiting jobs that were given a forecast", judged);
  figures.add(section, row::kForecastMisses, 100 * (early + late + open) / judged, 20);
  add("Waiting jobs that start before it (%)", 100 * early / judged);
  add("Waiting jobs that start after it (%)", 100 * late / judged);
  add("Waiting jobs that get no range (%)", 100 * open / judged);
  return figures;
}

}  // namespace kferry::bench

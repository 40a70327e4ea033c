#include "manager/fleet/run_times.h"

#include <algorithm>

namespace kferry::fleet {
namespace {

constexpr ptrdiff_t kFewestSamples = 3;

double in_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

std::optional<double> quantile_above(const std::vector<double>& sorted, double least,
                                     double quantile) {
  const auto first = std::ranges::lower_bound(sorted, least);
  const ptrdiff_t count = sorted.end() - first;
  if (count < kFewestSamples) return {};
  return first[std::min(static_cast<ptrdiff_t>(quantile * static_cast<double>(count)), count - 1)];
}

}  // namespace

RunTimes::RunTimes(const std::deque<scheduler::RecentJobs::Run>& recent) {
  for (const auto& [took, limit] : recent) {
    seconds_.push_back(in_seconds(took));
    if (limit > Duration{})
      parts_of_limit_.push_back(std::min(seconds_.back() / in_seconds(limit), 1.0));
  }
  std::ranges::sort(seconds_);
  std::ranges::sort(parts_of_limit_);
}

std::optional<Duration> RunTimes::draw(std::optional<Duration> limit, Duration elapsed,
                                       double quantile) const {
  std::optional<double> seconds;
  if (!limit) {
    seconds = quantile_above(seconds_, in_seconds(elapsed), quantile);
  } else if (*limit <= elapsed) {
    return elapsed;
  } else {
    const double used = in_seconds(elapsed) / in_seconds(*limit);
    seconds =
        in_seconds(*limit) *
        quantile_above(parts_of_limit_, used, quantile).value_or(used + (1 - used) * quantile);
  }
  if (!seconds) return {};
  return std::chrono::round<Duration>(std::chrono::duration<double>(*seconds));
}

}  // namespace kferry::fleet

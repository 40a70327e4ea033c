#include "manager/metrics/usage_metrics.h"
#include <algorithm>

namespace kferry::metrics {
namespace {

constexpr Metric kResourceHours{"usage_resource_hours_total",
                                "Resource-hours of the attempts that have ended. Bytes are in GiB.",
                                {"flavor", "resource", "outcome"}};

void add_to(usage::Totals& sum, const usage::Totals& more, double factor) {
  for (const auto& [whole, all] : more.rows) {
    usage::Row row = whole;
    usage::ByOutcome seconds = all;
    row[usage::kDay] = row[usage::kSubmitter] = row[usage::kQueue] = "";
    for (double& each : seconds) each *= factor;
    sum.add(row, seconds);
  }
}

}  // namespace

void UsageMetrics::observe(const Workload* before, const Workload* after, WallTime now) {
  if (const std::optional<Attempt> ended = attempt_ended(before, after, now))
    add_to(totals_, usage::Totals::of(*before, *ended, now), 1);
  if (after == nullptr || !after->status.admitted() || after->status.finished() ||
      (before != nullptr && before->status.admitted()))
    return;
  // The series begin with the attempt, without which increase() would miss their first step.
  Attempts attempts = Attempts::of(*after);
  if (const Attempt* running = attempts.running(); running != nullptr && running->meter)
    add_to(totals_, usage::Totals::of(*after, *running, running->meter->since + 1s), 0);
}

void UsageMetrics::forget(size_t dimension, const std::string& name) {
  std::erase_if(totals_.rows, [&](const auto& each) { return each.first[dimension] == name; });
}

void UsageMetrics::collect(const Scrape::Section& section) const {
  for (const auto& [row, seconds] : totals_.rows) {
    const Scrape::Section its = section.with("namespace", row[usage::kNamespace])
                                    .with("cluster_queue", row[usage::kClusterQueue])
                                    .with("cluster", row[usage::kCluster]);
    for (size_t i = 0; i < static_cast<size_t>(Attempt::Outcome::Running); ++i) {
      its.add(kResourceHours, {row[usage::kFlavor], row[usage::kResource], usage::kOutcomes[i]},
              prometheus::MetricType::Counter, {.counter = {seconds[i] / 3600}});
    }
  }
}

}  // namespace kferry::metrics

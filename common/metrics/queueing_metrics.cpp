#include "common/metrics/queueing_metrics.h"

#include "common/metrics/queue_gauges.h"

namespace kferry::metrics {
namespace {

constexpr Metric kAttempts{
    "admission_attempts_total",
    "The scheduler's passes: a success if it reserved quota for any Workload.",
    {"result"}};
constexpr Metric kAttemptTime{"admission_attempt_duration_seconds",
                              "Time that a pass of the scheduler took.",
                              {"result"},
                              kUsualBuckets};
constexpr std::string_view kSuccess = "success";
constexpr std::string_view kInadmissible = "inadmissible";

}  // namespace

Page::Section as_leader(Page& page, std::string_view prefix, const Config& config) {
  return {page, prefix, {{"replica_role", config.election.enabled ? "leader" : "standalone"}}};
}

QueueingMetrics::QueueingMetrics(const kube::Clock& clock, queueing::Queueing& queueing,
                                 const Config& config)
    : PassObserver(queueing.catalog()),
      clock_(clock),
      catalog_(queueing.catalog()),
      config_(config),
      milestones_(catalog_, config.metrics) {
  for (const std::string_view result : {kSuccess, kInadmissible})
    passes_.count(kAttempts, {result}, 0);
  queueing.workloads().on_change([this](const auto& change) { note(change); });
  queueing.cluster_queues().on_change([this](const auto& change) {
    if (!change.after) milestones_.forget_cluster_queue(change.key().name);
  });
  queueing.local_queues().on_change([this](const auto& change) {
    if (!change.after || !is_measured(*change.after, config_.metrics))
      milestones_.forget_local_queue(change.key());
  });
}

void QueueingMetrics::note(const kube::Cache<Workload>::Change& change) {
  const auto entry = booked_.try_emplace(change.key()).first;
  const std::shared_ptr<const Workload> before = std::exchange(entry->second, change.after);
  if (change.after) census_.book(*change.after, +1);
  if (before) {
    census_.book(*before, -1);
    milestones_.note(*before, change.either(), clock_.now().wall);
  }
  if (!change.after) booked_.erase(entry);
}

void QueueingMetrics::pass_begins() { pass_began_ = std::chrono::steady_clock::now(); }

void QueueingMetrics::pass_ends(bool admitted_some) {
  const Labels result{admitted_some ? kSuccess : kInadmissible};
  passes_.count(kAttempts, result);
  passes_.observe(kAttemptTime, result, std::chrono::steady_clock::now() - pass_began_);
}

void QueueingMetrics::collect(Page& page) {
  const Page::Section all = as_leader(page, "kueue_", config_);
  passes_.collect(all);
  milestones_.collect_preemptions(all);
  for (const auto& [key, cohort] : catalog_.cohorts.all())
    describe(*cohort, catalog_, all.with("cohort", key.name));
  std::map<std::string, Census::Counts> counts = census_.by_cluster_queue(catalog_);
  for (const auto& [key, queue] : catalog_.cluster_queues.all()) {
    const Page::Section section = all.with("cluster_queue", key.name);
    describe(*queue, catalog_, config_.metrics, section);
    counts[key.name].collect(section);
    counts[key.name].collect_unadmitted(section);
    milestones_.collect(*queue, section);
  }
  const Page::Section locals = as_leader(page, "kueue_local_queue_", config_);
  for (const auto& [key, queue] : catalog_.local_queues.all()) {
    if (!is_measured(*queue, config_.metrics)) continue;
    const Page::Section section = locals.with("name", key.name).with("namespace", key.ns);
    describe(*queue, section);
    const Census::Counts its_counts = census_.of_local_queue(key);
    its_counts.collect(section);
    its_counts.collect_unadmitted(section.with("cluster_queue", queue->cluster_queue));
    milestones_.collect(*queue, section);
  }
}

}  // namespace kferry::metrics

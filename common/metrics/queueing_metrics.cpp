#include "common/metrics/queueing_metrics.h"

#include <algorithm>
#include <set>

#include "common/api/names.h"
#include "common/jobs/progress.h"
#include "common/metrics/metric_set.h"
#include "common/metrics/queue_gauges.h"

namespace kferry::metrics {
namespace {

// Prometheus' usual buckets, in seconds.
constexpr std::array kDefaultBuckets{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0};
constexpr Metric kAttempts{
    "admission_attempts_total",
    "The scheduler's passes: a success if it reserved quota for any Workload.",
    {"result"}};
constexpr Metric kAttemptTime{"admission_attempt_duration_seconds",
                              "Time that a pass of the scheduler took.",
                              {"result"},
                              kDefaultBuckets};
constexpr std::string_view kSuccess = "success";
constexpr std::string_view kInadmissible = "inadmissible";

// Kueue's. Most of its histograms end two buckets early.
constexpr std::array kLongWaits{1.0,   2.5,   5.0,    10.0,   20.0,   40.0,    80.0,    160.0,
                                320.0, 640.0, 1280.0, 2560.0, 5120.0, 10240.0, 20480.0, 40960.0};
constexpr std::span kWaits = std::span(kLongWaits).first(14);

constexpr Labels kByClass{"priority_class"};
constexpr Labels kByCause{"reason", "underlying_cause", "priority_class"};

constexpr Metric kReserved{"quota_reserved_workloads_total", "Reservations of quota.", kByClass};
constexpr Metric kReservedWait{"quota_reserved_wait_time_seconds",
                               "Time from creation or requeuing to the reservation.", kByClass,
                               kWaits};
constexpr Metric kAdmitted{"admitted_workloads_total", "Admissions.", kByClass};
constexpr Metric kAdmittedWait{"admission_wait_time_seconds",
                               "Time from creation or requeuing to admission.", kByClass,
                               kLongWaits};
constexpr Metric kLocalAdmittedWait{kAdmittedWait.name, kAdmittedWait.help, kByClass, kWaits};
constexpr Metric kChecksWait{"admission_checks_wait_time_seconds",
                             "Time from the reservation to admission, where there are checks.",
                             kByClass, kWaits};
constexpr Metric kReadyWait{"ready_wait_time_seconds",
                            "Time from creation or requeuing until the Pods are ready.", kByClass,
                            kWaits};
constexpr Metric kStartWait{"admitted_until_ready_wait_time_seconds",
                            "Time from admission until the Pods are ready.", kByClass, kWaits};
constexpr Metric kFinished{"finished_workloads_total", "Workloads that finished.", kByClass};
constexpr Metric kExecution{"execution_time_seconds",
                            "Time that a finished Workload was admitted for, in all.", kByClass,
                            kLongWaits};
constexpr Metric kEvicted{"evicted_workloads_total", "Evictions.", kByCause};
constexpr Metric kEvictedOnce{"evicted_workloads_once_total",
                              "Workloads that were evicted, once for each reason and cause.",
                              kByCause};
constexpr Metric kPreempted{"preempted_workloads_total", "Preemptions.", {"reason"}};

// The condition, if it has become true. A new list may skip the versions in which it was not.
const Condition* newly_true(const Workload& before, const Workload& after, std::string_view type) {
  const Condition* is = after.status.conditions.if_true(type);
  const Condition* was = is != nullptr ? before.status.conditions.if_true(type) : nullptr;
  return was != nullptr && was->since == is->since ? nullptr : is;
}

WallTime queued_at(const Workload& workload) {
  const Condition* requeued = workload.status.conditions.find(condition::kRequeued);
  return requeued != nullptr ? requeued->since : workload.meta.created;
}

int64_t times_evicted(const Workload& workload, const EvictionCount& like) {
  const std::vector<EvictionCount>& all = workload.status.evictions;
  const auto found = std::ranges::find_if(all, [&](const EvictionCount& each) {
    return each.reason == like.reason && each.cause == like.cause;
  });
  return found != all.end() ? found->count : 0;
}

// Either is null if there is no such queue, so that no series is made up.
struct QueueSets {
  void count(const Metric& metric, const Labels& values, int64_t times = 1) const {
    for (MetricSet* each : {cluster_queue, local_queue}) {
      if (each != nullptr) each->count(metric, values, times);
    }
  }

  void observe(const Metric& metric, Duration time) const {
    if (cluster_queue != nullptr) cluster_queue->observe(metric, {priority_class}, time);
    const Metric& local = &metric == &kAdmittedWait ? kLocalAdmittedWait : metric;
    if (local_queue != nullptr) local_queue->observe(local, {priority_class}, time);
  }

  MetricSet* cluster_queue = nullptr;
  MetricSet* local_queue = nullptr;
  std::string_view priority_class;
};

class QueueingMetrics final : public Source, scheduler::PassObserver {
 public:
  QueueingMetrics(const kube::Clock& clock, core::Controllers& core, const Config& config)
      : clock_(clock), listers_(core.listers()), jobs_(core.jobs()), config_(config) {
    for (const std::string_view result : {kSuccess, kInadmissible})
      passes_.count(kAttempts, {result}, 0);
    core.set_pass_observer(*this);
    core.workloads().on_change([this](const auto& change) { on_workload_event(change); });
    core.cluster_queues().on_change([this](const auto& change) {
      if (!change.after) cluster_queues_.erase(change.key().name);
    });
    core.local_queues().on_change([this](const auto& change) {
      if (!change.after || !is_measured(*change.after, config_.metrics))
        local_queues_.erase(change.key());
    });
  }

  void collect(Scrape& scrape) override {
    const Scrape::Section all = as_leader(scrape, "kueue_", config_);
    const Scrape::Section locals = as_leader(scrape, "kueue_local_queue_", config_);
    passes_.collect(all);
    gauges_.collect(listers_, config_, all, locals);
    for (const auto& [name, sets] : cluster_queues_) {
      sets.own.collect(all.with("cluster_queue", name));
      sets.preemptions.collect(all.with("preempting_cluster_queue", name));
    }
    for (const auto& [key, set] : local_queues_)
      set.collect(locals.with("name", key.name).with("namespace", key.ns));
  }

 private:
  struct OfClusterQueue {
    MetricSet own;
    MetricSet preemptions;
  };

  void pass_begins() override { pass_began_ = std::chrono::steady_clock::now(); }

  void pass_ends(bool admitted_some) override {
    const Labels result{admitted_some ? kSuccess : kInadmissible};
    passes_.count(kAttempts, result);
    passes_.observe(kAttemptTime, result, std::chrono::steady_clock::now() - pass_began_);
  }

  // The stored Workload has no field for the preemptor's ClusterQueue, so the scheduler names it.
  void preemption_decided(const Key& victim,
                          const scheduler::PendingPreemption& preemption) override {
    preemptor_queues_[victim] = preemption.preemptor_queue;
  }

  void on_workload_event(const kube::Cache<Workload>::Change& change) {
    const Workload* before = change.replaced.get();
    if (change.after) gauges_.add(*change.after, +1);
    if (before != nullptr) {
      gauges_.add(*before, -1);
      record(*before, change.either());
    }
    if (change.after) return;
    if (const jobs::Job* job = jobs_.owner_of(*change.before);
        job != nullptr && !change.before->status.finished() &&
        jobs::is_ended_by_hub(*change.before, *job))
      record_finish(*change.before, {.since = *job->ended_at});
    preemptor_queues_.erase(change.key());
  }

  void record(const Workload& before, const Workload& after) {
    record_start(before, after, clock_.now().wall);
    if (before.status.evictions != after.status.evictions) record_evictions(before, after);
    if (const Condition* finished = newly_true(before, after, condition::kFinished))
      record_finish(after, *finished);
  }

  std::string_view bounded_label(const std::string& value) {
    if (value.empty()) return value;
    if (unknown_values_.size() < kMaxUnknownLabelValues) unknown_values_.insert(value);
    return unknown_values_.contains(value) ? std::string_view(value) : "other";
  }

  QueueSets sets_of(const Workload& workload) {
    const std::string& name = workload.spec.priority_class_name;
    const bool is_known = listers_.workload_priority_classes.named(name) != nullptr ||
                          listers_.pod_priority_classes.named(name) != nullptr;
    QueueSets sets{.priority_class = is_known ? name : bounded_label(name)};
    if (const ClusterQueue* queue = listers_.queue_of(workload))
      sets.cluster_queue = &cluster_queues_[queue->meta.key.name].own;
    const LocalQueue* local =
        listers_.local_queues.find({workload.meta.key.ns, workload.spec.queue_name});
    if (local != nullptr && is_measured(*local, config_.metrics))
      sets.local_queue = &local_queues_[local->meta.key];
    return sets;
  }

  void record_start(const Workload& before, const Workload& after, WallTime now) {
    const bool is_reserved = newly_true(before, after, condition::kQuotaReserved) != nullptr;
    const bool is_admitted = newly_true(before, after, condition::kAdmitted) != nullptr;
    const Condition* ready = newly_true(before, after, condition::kPodsReady);
    const bool has_started = ready != nullptr && ready->reason == "Started";
    if (!is_reserved && !is_admitted && !has_started) return;
    const QueueSets sets = sets_of(after);
    const Duration waited = now - queued_at(after);
    if (is_reserved) {
      sets.count(kReserved, {sets.priority_class});
      sets.observe(kReservedWait, waited);
    }
    if (is_admitted) {
      sets.count(kAdmitted, {sets.priority_class});
      sets.observe(kAdmittedWait, waited);
      if (!after.status.checks.empty())
        sets.observe(kChecksWait, is_reserved ? Duration{} : now - after.status.reserved_since());
    }
    const Condition* admitted = after.status.conditions.if_true(condition::kAdmitted);
    if (has_started && admitted != nullptr) {
      sets.observe(kReadyWait, waited);
      sets.observe(kStartWait, ready->since - admitted->since);
    }
  }

  void record_finish(const Workload& workload, const Condition& finished) {
    const QueueSets sets = sets_of(workload);
    sets.count(kFinished, {sets.priority_class});
    const Duration earlier = std::chrono::seconds(
        std::clamp<int64_t>(workload.status.past_execution_seconds, 0, INT32_MAX));
    if (const Condition* admitted = workload.status.conditions.if_true(condition::kAdmitted)) {
      sets.observe(kExecution, earlier + (finished.since - admitted->since));
    } else if (earlier > Duration{}) {
      sets.observe(kExecution, earlier);
    }
  }

  void record_evictions(const Workload& before, const Workload& after) {
    // One write may both evict it and take away the admission that says where from.
    const QueueSets sets = sets_of(before.status.admission ? before : after);
    for (const EvictionCount& each : after.status.evictions) {
      const int64_t earlier = std::max<int64_t>(times_evicted(before, each), 0);
      if (each.count <= earlier) continue;
      const Labels why{bounded_label(each.reason), bounded_label(each.cause), sets.priority_class};
      sets.count(kEvicted, why, each.count - earlier);
      if (earlier == 0 && sets.cluster_queue != nullptr)
        sets.cluster_queue->count(kEvictedOnce, why);
      const Condition* preempted = after.status.conditions.if_true(condition::kPreempted);
      if (each.reason == "Preempted" && preempted != nullptr)
        record_preemption(after.meta.key, *preempted);
    }
  }

  void record_preemption(const Key& victim, const Condition& preempted) {
    const auto queue = preemptor_queues_.extract(victim);
    if (queue.empty() || listers_.cluster_queues.named(queue.mapped()) == nullptr) return;
    cluster_queues_[queue.mapped()].preemptions.count(kPreempted,
                                                      {bounded_label(preempted.reason)});
  }

  const kube::Clock& clock_;
  const scheduler::Listers& listers_;
  const core::JobCaches& jobs_;
  const Config& config_;
  QueueGauges gauges_;
  // Only of queues that exist and are measured.
  std::map<std::string, OfClusterQueue> cluster_queues_;
  std::map<Key, MetricSet> local_queues_;
  std::map<Key, std::string> preemptor_queues_;
  std::set<std::string> unknown_values_;
  MetricSet passes_;
  // Finer than the loop's clock, as most passes take less than a millisecond.
  std::chrono::steady_clock::time_point pass_began_;
};

}  // namespace

Scrape::Section as_leader(Scrape& scrape, std::string_view prefix, const Config& config) {
  return {scrape, prefix, {{"replica_role", config.election.enabled ? "leader" : "standalone"}}};
}

std::shared_ptr<Source> measure_queueing(kube::Cluster& cluster, core::Controllers& core,
                                         const Config& config) {
  return std::make_shared<QueueingMetrics>(cluster.loop(), core, config);
}

}  // namespace kferry::metrics

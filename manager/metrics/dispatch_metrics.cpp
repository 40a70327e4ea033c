#include "manager/metrics/dispatch_metrics.h"

#include <algorithm>

#include "common/api/federation.h"
#include "common/api/large_key_map.h"
#include "common/api/names.h"
#include "common/metrics/metric_set.h"
#include "common/metrics/queueing_metrics.h"
#include "manager/metrics/usage_metrics.h"

namespace kferry::metrics {
namespace {

constexpr Metric kOffered{"workloads_dispatched_total", "Offers made to a worker.", {"cluster"}};
constexpr Metric kPlaced{"workloads_admitted_total", "Offers that a worker won.", {"cluster"}};

constexpr std::array kLatencyBuckets{0.025, 0.05, 0.1,  0.25,  0.5,   1.0,   2.5,
                                     5.0,   15.0, 60.0, 300.0, 900.0, 3600.0};
constexpr Metric kLatency{"dispatch_latency_seconds",
                          "Time from the hub's reservation to its choice of a worker.",
                          {"cluster"},
                          kLatencyBuckets};
constexpr Metric kFallbacks{
    "fallbacks_total", "Workloads that fell back and got quota on the hub.", {"reason"}};
constexpr Metric kPlaces{"dispatch_workloads",
                         "Unfinished Workloads by the reason of their condition Dispatched.",
                         {"state", "cluster"}};
constexpr Metric kRejections{
    "worker_rejections_total", "Offers that a worker rejected.", {"reason"}};
constexpr Metric kDisconnects{"worker_disconnects_total", "Times that the connection was lost."};
constexpr Metric kConnected{"worker_connected", "1 if the hub is connected to the worker."};
constexpr Metric kCordoned{"worker_cordoned", "1 if the worker is cordoned or being drained."};
constexpr Metric kSweepHeld{"worker_sweep_held", "1 if a sweep of the worker awaits confirmation."};
constexpr Metric kStranded{"worker_lost_workloads",
                           "Workloads that wait on the worker, which is lost."};

constexpr std::string_view kAllRejected = "Rejected";
constexpr std::string_view kTimedOut = "Timeout";

bool is_connected(const MultiKueueCluster& cluster) {
  return cluster.conditions.is_true(condition::kActive);
}

class DispatchMetrics final : public Source {
 public:
  DispatchMetrics(kube::Cluster& hub, core::Controllers& core, const Config& config)
      : hub_(hub), listers_(core.listers()), config_(config), clusters_(hub) {
    core.workloads().on_change([this](const auto& change) { on_event(change); });
    core.workloads().on_change([this](const auto& change) {
      usage_.observe(change.before.get(), change.after.get(), hub_.now().wall);
    });
    core.namespaces().on_change([this](const auto& change) {
      if (!change.after) usage_.forget(usage::kNamespace, change.key().name);
    });
    clusters_.on_change([this](const auto& change) { on_event(change); });
    core.cluster_queues().on_change([this](const auto& change) {
      if (change.after) return;
      queues_.erase(change.key().name);
      usage_.forget(usage::kClusterQueue, change.key().name);
    });
  }

  void collect(Scrape& scrape) override {
    const Scrape::Section all{scrape, "kferry_"};
    collect_workers(all);
    usage_.collect(all);
    std::map<Place, int64_t> places = places_;
    for (const std::string_view state : {"Waiting", "Rejected", "OnHub"})
      places.try_emplace({state, ""});
    for (const auto& [worker, unused] : workers_) {
      for (const std::string_view state : {"OnWorker", "WorkerLost"})
        places.try_emplace({state, worker});
    }
    for (const auto& [place, count] : places) {
      const auto& [state, worker] = place;
      all.gauge(kPlaces, {state, worker}, static_cast<double>(count));
      // Also of a worker whose MultiKueueCluster has been deleted.
      if (state == "WorkerLost" && !worker.empty())
        all.with("cluster", worker).gauge(kStranded, {}, static_cast<double>(count));
    }
    for (const auto& [key, queue] : listers_.cluster_queues.all()) {
      if (listers_.multikueue_check(queue->spec) == nullptr) continue;
      for (const std::string_view reason : {kAllRejected, kTimedOut})
        queues_[key.name].own.count(kFallbacks, {reason}, 0);
    }
    const Scrape::Section multikueue = as_leader(scrape, "multikueue_", config_);
    for (const auto& [name, metrics] : queues_) {
      metrics.multikueue.collect(multikueue.with("cluster_queue", name));
      const Scrape::Section section = all.with("cluster_queue", name);
      metrics.by_worker.collect(section);
      metrics.own.collect(section);
    }
  }

 private:
  // The reason of the condition kferry.io/Dispatched, and the cluster.
  using Place = std::pair<std::string_view, std::string>;

  // What is remembered of an unfinished Workload that has a DispatchState.
  struct Tracked {
    Place place;
    // When its reservation was seen, which is finer than what is stored.
    std::optional<SteadyTime> reserved_at;
    // A worker's refusal is repeated in each attempt under one reservation, and counts once.
    std::vector<std::string> rejected_by;
    bool reservation_ended = false;
  };

  // The first label of all their series is the worker, except in `own`.
  struct OfQueue {
    MetricSet multikueue;
    MetricSet by_worker;
    MetricSet own;
  };

  void on_event(const kube::Cache<MultiKueueCluster>::Change& change) {
    const std::string& name = change.key().name;
    if (!change.after) {
      workers_.erase(name);
      usage_.forget(usage::kCluster, name);
      for (auto& [queue, metrics] : queues_) {
        metrics.multikueue.forget(name);
        metrics.by_worker.forget(name);
      }
    } else if (!change.before) {
      workers_[name].count(kDisconnects, {}, 0);
      boost::mp11::mp_for_each<boost::describe::describe_enumerators<RejectionReason>>(
          [&](auto reason) { workers_[name].count(kRejections, {reason.name}, 0); });
    } else if (is_connected(*change.before) && !is_connected(*change.after)) {
      workers_[name].count(kDisconnects);
    }
  }

  void on_event(const kube::Cache<Workload>::Change& change) {
    if (const auto known = tracked_.find(change.key()); known != tracked_.end())
      count_at(known->second.place, -1);
    if (!change.after || change.after->status.dispatch.phase == DispatchPhase::None) {
      tracked_.erase(change.key());
      return;
    }
    const Workload& after = *change.after;
    const DispatchState& state = after.status.dispatch;
    Tracked& tracked = tracked_[change.key()];
    if (change.before) {
      const Workload& before = *change.before;
      const DispatchState& was = before.status.dispatch;
      if (was.attempt != state.attempt || was.verdicts != state.verdicts) {
        // These may be from an earlier term.
        count_rejections(was, tracked, false);
        if (was.attempt != state.attempt && std::exchange(tracked.reservation_ended, false))
          tracked.rejected_by.clear();
        count_rejections(state, tracked, true);
      }
      count_offers(before.status, after);
      count_placement(before.status, after, tracked);
      if (state.phase == DispatchPhase::OnHub && was.phase != DispatchPhase::OnHub)
        count_fallback(after);
    }
    if (!after.status.reserved() || after.status.evicted() || state.phase == DispatchPhase::OnHub)
      tracked.reservation_ended = true;
    if (after.status.finished()) {
      tracked_.erase(change.key());
      return;
    }
    tracked.place = {state.reason(), state.cluster};
    count_at(tracked.place, +1);
  }

  void count_at(const Place& place, int64_t more) {
    places_[place] += more;
    if (places_[place] == 0) places_.erase(place);
  }

  // Null unless both exist.
  OfQueue* metrics_of(const Workload& workload, const std::string& worker) {
    const ClusterQueue* queue = listers_.queue_of(workload);
    return queue != nullptr && workers_.contains(worker) ? &queues_[queue->meta.key.name] : nullptr;
  }

  void count_offers(const WorkloadStatus& before, const Workload& after) {
    for (const std::string& worker : after.status.nominated_clusters) {
      if (before.dispatch.attempt == after.status.dispatch.attempt &&
          std::ranges::count(before.nominated_clusters, worker) > 0)
        continue;
      if (OfQueue* metrics = metrics_of(after, worker))
        metrics->multikueue.count(kOffered, {worker});
    }
  }

  void count_placement(const WorkloadStatus& before, const Workload& after, Tracked& tracked) {
    const Now now = hub_.now();
    const WorkloadStatus& status = after.status;
    if (!status.admission) tracked.reserved_at.reset();
    if (status.admission && !before.admission) tracked.reserved_at = now.steady;
    const std::string& worker = status.dispatch.cluster;
    const bool same_attempt = status.dispatch.attempt == before.dispatch.attempt;
    if (worker.empty() || (worker == before.dispatch.cluster && same_attempt)) return;
    OfQueue* metrics = metrics_of(after, worker);
    if (metrics == nullptr) return;
    metrics->multikueue.count(kPlaced, {worker});
    if (!status.admission) return;
    metrics->by_worker.observe(kLatency, {worker},
                               tracked.reserved_at ? now.steady - *tracked.reserved_at
                                                   : now.wall - status.reserved_since());
  }

  void count_fallback(const Workload& workload) {
    const Meta& meta = workload.meta;
    const ClusterQueue* origin = listers_.queue_behind(
        {meta.key.ns, std::string(meta.annotation(annotation::kFallbackFrom))});
    if (origin == nullptr) return;
    const bool timed_out = workload.status.dispatch.cause == DispatchCause::Timeout;
    queues_[origin->meta.key.name].own.count(kFallbacks, {timed_out ? kTimedOut : kAllRejected});
  }

  void count_rejections(const DispatchState& state, Tracked& tracked, bool is_news) {
    for (const Verdict& verdict : state.verdicts) {
      const auto worker = workers_.find(verdict.cluster);
      if (verdict.answer != Answer::Rejected || worker == workers_.end()) continue;
      if (std::ranges::count(tracked.rejected_by, verdict.cluster) > 0) continue;
      tracked.rejected_by.push_back(verdict.cluster);
      if (is_news) worker->second.count(kRejections, {std::string(name_of(verdict.reason))});
    }
  }

  void collect_workers(const Scrape::Section& all) {
    for (const MultiKueueCluster* cluster : clusters_.all()) {
      const std::string& name = cluster->meta.key.name;
      const Scrape::Section section = all.with("cluster", name);
      section.gauge(kConnected, {}, is_connected(*cluster) ? 1 : 0);
      section.gauge(kCordoned, {}, cluster->is_cordoned() ? 1 : 0);
      section.gauge(kSweepHeld, {}, cluster->conditions.is_true(condition::kSweepHeld) ? 1 : 0);
      workers_[name].collect(section);
    }
  }

  kube::Cluster& hub_;
  const scheduler::Listers& listers_;
  const Config& config_;
  kube::Cache<MultiKueueCluster> clusters_;
  LargeKeyMap<Tracked> tracked_;
  std::map<Place, int64_t> places_;
  std::map<std::string, OfQueue> queues_;
  std::map<std::string, MetricSet> workers_;
  UsageMetrics usage_;
};

}  // namespace

std::shared_ptr<Source> measure_dispatch(kube::Cluster& hub, core::Controllers& core,
                                         const Config& config) {
  return std::make_shared<DispatchMetrics>(hub, core, config);
}

}  // namespace kferry::metrics

// Submits a trace's jobs at their times, and plays the Job controllers of the workers.
#include <numeric>

#include "common/base/text.h"
#include "common/kube/credentials/url.h"
#include "e2e/bench/manifests.h"
#include "e2e/bench/simulated/gpu_fleet.h"
#include "e2e/bench/simulated/outcome.h"
#include "e2e/bench/simulated/scenarios.h"
#include "manager/forecast/snapshot.h"
#include "manager/usage/ledger.h"

namespace kferry::bench {
namespace {

// A job is judged by the first forecast that finds it waiting.
constexpr Duration kForecastEvery = 5min;
// So that a job which declares exactly its run time is not stopped as it ends.
constexpr Duration kLimitMargin = 1min;

template <typename T>
std::map<Key, T> all_on(Server& server) {
  const kube::Response list = server.handle({.path = kube::path_of(T::kKind, {})});
  return forecast::decode_all<T>(Json::parse_own(list.body)["items"].items());
}

size_t number_in(std::string_view job) {
  return static_cast<size_t>(parse_integer(job.substr(job.find('-') + 1)).value());
}

class Replay {
 public:
  Replay(const Trace& trace, const GpuFleet& fleet, const Sizes& sizes)
      : sizes_(sizes), forecasts_(!fleet.is_baseline), random_(static_cast<uint64_t>(sizes.seed)) {
    for (const Trace::Job& job : trace.jobs) {
      if (job.gpus > std::ranges::max(fleet.fleet.gpus))
        throw std::runtime_error(fmt::format("no worker could run a job of {} GPUs", job.gpus));
      if (job.submitted < std::chrono::days(sizes.days)) outcomes.push_back({job});
    }
    clusters_.on_start = std::bind_front(&Replay::start, this);
    clusters_.on_stop = std::bind_front(&Replay::stop, this);
    clusters_.on_done = [this] { ++done_; };
    fleet.set_up(clusters_);
    began_ = clusters_.timeline.elapsed();
  }

  void run() {
    submit(0);
    if (forecasts_) forecast();
    while (done_ < outcomes.size()) {
      clusters_.timeline.step();
      if (running_.empty() && !waiting_.empty() && now() > last_start_ + std::chrono::days(30))
        throw std::runtime_error(fmt::format("job-{} never starts", *waiting_.begin()));
    }
    clusters_.check_that_nothing_is_left();
  }

  // By namespace, from the hub's stored totals.
  std::map<std::string, double> metered_hours() {
    const std::map<Key, usage::Record> stored = all_on<usage::Record>(clusters_.hub());
    std::vector<const usage::Record*> records;
    records.reserve(stored.size());
    for (const auto& [key, each] : stored) records.push_back(&each);
    std::map<std::string, double> hours;
    for (const auto& [row, seconds] : usage::totals_in(records, "").rows)
      hours[row[usage::kNamespace]] += usage::hours_in(seconds);
    return hours;
  }

  std::vector<Outcome> outcomes;
  int64_t crashes = 0;

 private:
  Duration now() const { return clusters_.timeline.elapsed() - began_; }
  double chance() { return static_cast<double>(random_() % 1'000'000) / 1e6; }

  void submit(size_t number) {
    if (clusters_.manager().core() == nullptr) {
      clusters_.timeline.in(100ms, [this, number] { submit(number); });
      return;
    }
    const Trace::Job& job = outcomes[number].job;
    const auto limit = std::chrono::duration_cast<Duration>(job.runs_for * (1 + 2 * chance()));
    const bool has_limit = 100 * chance() < static_cast<double>(sizes_.limits);
    const bool is_urgent = 100 * chance() < static_cast<double>(sizes_.urgent);
    apply_all(clusters_.hub(),
              {submit_gpu_job(
                  {GpuFleet::namespace_of(job.tenant), fmt::format("job-{}", number)}, job.gpus,
                  has_limit ? std::optional(limit + kLimitMargin) : std::nullopt, is_urgent)});
    waiting_.insert(number);
    if (number + 1 < outcomes.size())
      clusters_.timeline.in(outcomes[number + 1].job.submitted - now(),
                            [this, number] { submit(number + 1); });
  }

  void start(Server& worker, const Json& job) {
    const Key key = key_of(job);
    const size_t number = number_in(key.name);
    Outcome& outcome = outcomes[number];
    outcome.runs.push_back({now(), now() + outcome.job.runs_for});
    waiting_.erase(number);
    last_start_ = now();
    running_[number] = clusters_.timeline.after(outcome.job.runs_for, [this, &worker, key, number] {
      apply_all(worker, {complete_job(key, clusters_.timeline.now().wall)});
      crash_if_due();
      running_.erase(number);
    });
  }

  // It has no checkpoint, so it will start again from the beginning.
  void stop(const Json& job) {
    const size_t number = number_in(key_of(job).name);
    outcomes[number].runs.back().end = now();
    running_.erase(number);
  }

  void forecast() {
    clusters_.timeline.in(kForecastEvery, [this] { forecast(); });
    const auto is_due = [&](size_t number) {
      return !outcomes[number].forecast && now() > outcomes[number].job.submitted + 10s;
    };
    if (std::ranges::none_of(waiting_, is_due) || clusters_.manager().core() == nullptr) return;
    const Host& manager = clusters_.manager();
    fleet::Snapshot snapshot =
        forecast::snapshot_of(*manager.core(), manager.config(), clusters_.timeline.now().wall)
            .open();
    snapshot.configs = all_on<MultiKueueConfig>(clusters_.hub());
    snapshot.policies = all_on<DispatchPolicy>(clusters_.hub());
    for (auto& [key, cluster] : all_on<MultiKueueCluster>(clusters_.hub())) {
      Server& worker = clusters_.servers.at(key.name);
      snapshot.workers[key] = {std::move(cluster), all_on<LocalQueue>(worker),
                               all_on<ClusterQueue>(worker)};
    }
    const fleet::ExpectedStarts starts = fleet::forecast_starts(snapshot);
    for (const auto& workload : snapshot.workloads) {
      const size_t number = number_in(workload->owner()->name);
      if (!waiting_.contains(number) || !is_due(number) || workload->status.admitted()) continue;
      const Key& key = workload->meta.key;
      const fleet::ExpectedStart& start = starts.at({key.ns, kName}).at(key.name);
      const auto on_our_clock = [&](std::optional<WallTime> time) {
        return time ? std::optional(now() + (*time - snapshot.now)) : std::nullopt;
      };
      outcomes[number].forecast = {now(), on_our_clock(start.earliest), on_our_clock(start.latest)};
    }
  }

  // Half of the crashes are the manager's. Each comes within seconds of a job's end, where it does
  // the most harm. The daemon is back at once, and Jobs are submitted again until it answers.
  void crash_if_due() {
    if (sizes_.crash_hours == 0 || now() < next_crash_) return;
    const auto part_of = [&](Duration time) {
      return std::chrono::duration_cast<Duration>(time * static_cast<double>(faults_() % 1000) /
                                                  1e3);
    };
    next_crash_ = now() + 1min + part_of(2 * std::chrono::hours(sizes_.crash_hours));
    clusters_.timeline.in(part_of(faults_() % 2 == 0 ? 50ms : 2s), [this] {
      const uint64_t victim = faults_() % 2 == 0 ? 0 : faults_() % clusters_.hosts.size();
      std::next(clusters_.hosts.begin(), static_cast<int64_t>(victim))->restart();
      ++crashes;
    });
  }

  const Sizes sizes_;
  bool forecasts_;
  std::mt19937_64 random_;
  std::mt19937_64 faults_{random_()};
  Duration next_crash_{};
  Clusters clusters_{Purpose::Replay};
  Duration began_{};
  Duration last_start_{};
  std::set<size_t> waiting_;
  std::map<size_t, kube::Handle> running_;
  size_t done_ = 0;
};

}  // namespace

Figures replay(const Trace& trace, const Fleet& fleet, const std::string& contender,
               const Sizes& sizes) {
  Replay replay(trace, {fleet, trace.tenants.size(), contender == "allatonce", sizes.urgent > 0},
                sizes);
  replay.run();
  Figures figures = figures_of(replay.outcomes, fleet, contender);
  add_metering(figures, fleet, replay.outcomes, replay.metered_hours());
  if (replay.crashes > 0)
    figures.add(section_of(fleet), "Crashes of daemons", static_cast<double>(replay.crashes));
  return figures;
}

}  // namespace kferry::bench

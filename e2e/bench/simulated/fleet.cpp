// What the manager spends in a large fleet against a small one. Both have 100 Workloads for each
// worker, of which half are pending, and links that keep failing.
#include <random>

#include "common/kube/loop/log.h"
#include "e2e/bench/manifests.h"
#include "e2e/bench/simulated/account.h"
#include "e2e/bench/simulated/clusters.h"
#include "e2e/bench/simulated/scenarios.h"

namespace kferry::bench {
namespace {

constexpr int64_t kSmallFleet = 10;
constexpr int64_t kWorkloadsPerWorker = 100;
constexpr int64_t kFlappingLinks = 10;
constexpr int64_t kJobsMeasured = 10'000;
constexpr Duration kFilling = 1min;
constexpr Duration kMeanRun = 5min;
constexpr Duration kLinkWorksFor = 27s;
constexpr Duration kLinkFailsFor = 3s;

struct Spent {
  double cpu_ms = 0;
  double longest_turn_ms = 0;
  double peak_mib = 0;
  double writes = 0;
};

class FullFleet {
 public:
  explicit FullFleet(int64_t workers) : workloads_(workers * kWorkloadsPerWorker) {
    clusters_.on_start = [this](Server& worker, const Json& job) {
      const auto run = Duration(static_cast<int64_t>(random_()) % (2 * kMeanRun).count());
      clusters_.timeline.in(run, [this, &worker, key = key_of(job)] {
        apply_all(worker, {complete_job(key, clusters_.timeline.now().wall)});
      });
    };
    clusters_.on_done = [this] {
      ++done_;
      submit();
    };
    Server& hub = clusters_.add("hub");
    for (int64_t i = 0; i < workers; ++i) {
      Server& worker = clusters_.add(fmt::format("worker-{:04}", i));
      // From 40 to 76, for the 50 that run on average.
      const int64_t quota = 40 + (i % 10 * 4);
      apply_all(worker, {add_simulated_node(quota)});
      apply_all(worker, worker_set_up(quota));
      if (i >= kFlappingLinks) continue;
      // As an API server's watch cache does.
      worker.history = 75s;
      clusters_.timeline.in(kFilling + (i * kLinkFailsFor), [this, &worker] { flap(worker); });
    }
    apply_all(hub, hub_set_up({"worker-0000"}, workloads_ / 2));
    Action policy = add_policy(Dispatcher::BestFit);
    policy.body.edit_at("spec.workerSelector") = Json::object();
    apply_all(hub, {policy});
    clusters_.run_for(30s);
  }

  // Each Job that ends is replaced, so the figures are for whole lives.
  Spent measure() {
    for (int64_t i = 0; i < workloads_; ++i)
      clusters_.timeline.in(kFilling * i / workloads_, [this] { submit(); });
    clusters_.run_for(kFilling + 5s);
    forget_extremes();
    const Account before = manager_account();
    const int64_t writes = clusters_.writes();
    // At least as long as it takes for all that is done by the minute to come round.
    const int64_t done_before = done_;
    clusters_.run_for(1min);
    const Duration limit = clusters_.timeline.elapsed() + 24h;
    while (done_ - done_before < kJobsMeasured) {
      clusters_.timeline.step();
      if (clusters_.timeline.elapsed() > limit) throw std::runtime_error("the Jobs have stalled");
    }
    const Account& after = manager_account();
    const auto jobs = static_cast<double>(done_ - done_before);
    return {static_cast<double>(after.cpu_nanoseconds - before.cpu_nanoseconds) / 1e6 / jobs,
            static_cast<double>(after.longest_turn_nanoseconds) / 1e6,
            static_cast<double>(after.peak_heap_bytes) / (1 << 20),
            static_cast<double>(clusters_.writes() - writes) / jobs};
  }

 private:
  void submit() {
    apply_all(clusters_.hub(), {submit_job(fmt::format("run-{:07}", submitted_++))});
  }

  void flap(const Server& worker) {
    clusters_.manager().cut_link(worker);
    clusters_.timeline.in(kLinkFailsFor, [this, &worker] {
      clusters_.manager().restore_link(worker);
      clusters_.timeline.in(kLinkWorksFor, [this, &worker] { flap(worker); });
    });
  }

  Clusters clusters_{Purpose::Cost};
  const int64_t workloads_;
  std::minstd_rand random_{static_cast<uint32_t>(workloads_)};
  int64_t submitted_ = 0;
  int64_t done_ = 0;
};

}  // namespace

Figures measure_fleet(const Sizes& sizes) {
  constexpr double kMostMib = 1024;
  // Each failure of a link is logged as an error.
  log::configure(log::Level::Off, log::Format::Text);
  Figures figures("bestfit");
  std::vector<Spent> spent;
  std::string section;
  for (const int64_t workers : {kSmallFleet, sizes.fleet}) {
    section = fmt::format("{} simulated workers and {} Workloads", workers,
                          workers * kWorkloadsPerWorker);
    fmt::print(stderr, "bench: fleet: {}\n", section);
    const Spent& its = spent.emplace_back(FullFleet(workers).measure());
    figures.add(section, "Decision thread's CPU per Job (ms)", its.cpu_ms);
    figures.add(section, "Longest turn of the loop (ms)", its.longest_turn_ms);
    figures.add(section, "Manager's peak heap (MiB)", its.peak_mib, kMostMib);
    figures.add(section, "Writes per Job", its.writes);
  }
  figures.add(section, row::kFleetCpu, spent[1].cpu_ms / spent[0].cpu_ms);
  figures.add(section, row::kFleetTurn, spent[1].longest_turn_ms / spent[0].longest_turn_ms);
  return figures;
}

}  // namespace kferry::bench

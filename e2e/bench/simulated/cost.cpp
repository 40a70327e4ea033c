// Passes Jobs through the manager and agents, with BestFit, and tells what the manager spent.
#include "e2e/bench/manifests.h"
#include "e2e/bench/simulated/account.h"
#include "e2e/bench/simulated/clusters.h"
#include "e2e/bench/simulated/scenarios.h"

namespace kferry::bench {
namespace {

constexpr Duration kJobRunsFor = 30s;
constexpr Duration kLongestStall = 10min;

// The hub's quota is half of the Jobs that exist at once, so the other half are pending.
class World {
 public:
  explicit World(const Sizes& sizes) : sizes_(sizes) {
    clusters.on_start = [this](Server& worker, const Json& job) {
      clusters.timeline.in(kJobRunsFor, [this, &worker, key = key_of(job)] {
        apply_all(worker, {complete_job(key, clusters.timeline.now().wall)});
      });
    };
    clusters.on_done = [this] {
      ++done_;
      last_done_ = clusters.timeline.elapsed();
      submit();
    };
    const int64_t share = sizes.simulated_active / sizes.simulated_workers + 1;
    std::vector<std::string> workers;
    Server& hub = clusters.add("hub");
    for (int64_t i = 1; i <= sizes.simulated_workers; ++i) {
      Server& worker = clusters.add(workers.emplace_back(fmt::format("worker-{}", i)));
      apply_all(worker, {add_simulated_node(share)});
      apply_all(worker, worker_set_up(share));
    }
    apply_all(hub, hub_set_up(workers, (sizes.simulated_active + 1) / 2));
    apply_all(hub, {add_policy(Dispatcher::BestFit)});
    clusters.run_for(30s);
  }

  void start() {
    const int64_t jobs = std::min(sizes_.simulated_active, sizes_.simulated_jobs);
    for (int64_t i = 0; i < jobs; ++i)
      clusters.timeline.in(2 * kJobRunsFor * i / jobs, [this] { submit(); });
  }

  void run_until_done(int64_t jobs) {
    while (done_ < jobs) {
      clusters.timeline.step();
      if (clusters.timeline.elapsed() - last_done_ > kLongestStall)
        throw std::runtime_error(fmt::format("no Job has ended since the first {}", done_));
    }
  }

  Clusters clusters{Purpose::Cost};

 private:
  void submit() {
    if (submitted_ == sizes_.simulated_jobs) return;
    apply_all(clusters.hub(), {submit_job(fmt::format("run-{:07}", submitted_++))});
  }

  const Sizes sizes_;
  int64_t submitted_ = 0;
  int64_t done_ = 0;
  Duration last_done_{};
};

}  // namespace

Figures measure_cost(const Sizes& sizes) {
  constexpr int64_t kReadings = 10;
  const Account& account = manager_account();
  const auto mib = [](int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
  const auto per_job = [&](int64_t amount) {
    return static_cast<double>(amount) / static_cast<double>(sizes.simulated_jobs);
  };
  Figures figures("bestfit");
  const std::string section =
      fmt::format("Simulation of {} workers and {} Jobs, {} at once", sizes.simulated_workers,
                  sizes.simulated_jobs, sizes.simulated_active);

  World world(sizes);
  const Account idle = account;
  const int64_t idle_writes = world.clusters.writes();
  world.start();
  for (int64_t i = 1; i <= kReadings; ++i) {
    const int64_t jobs = sizes.simulated_jobs * i / kReadings;
    world.run_until_done(jobs);
    fmt::print(stderr,
               "bench: simulation: after {} Jobs the manager has used {} s and holds {} MiB\n",
               jobs, rounded(static_cast<double>(account.cpu_nanoseconds) / 1e9),
               rounded(mib(account.heap_bytes)));
  }
  world.clusters.check_that_nothing_is_left();
  figures.add(section, "Manager's CPU per Job (ms)",
              per_job(account.cpu_nanoseconds - idle.cpu_nanoseconds) / 1e6);
  figures.add(section, "Manager's heap before (MiB)", mib(idle.heap_bytes));
  figures.add(section, "Manager's peak heap (MiB)", mib(account.peak_heap_bytes));
  figures.add(section, "Manager's heap afterwards (MiB)", mib(account.heap_bytes));
  figures.add(section, "Writes per Job", per_job(world.clusters.writes() - idle_writes));
  return figures;
}

}  // namespace kferry::bench

// How kferry's cost grows with Jobs, workers and time.
#include <algorithm>
#include <cmath>

#include "e2e/bench/exposition.h"
#include "e2e/bench/manifests.h"
#include "e2e/bench/trial.h"
#include "manager/clusters/summary.h"

namespace kferry::bench {
namespace {

const std::string kManager = "hub daemon";

double per(double amount, int64_t count) { return amount / static_cast<double>(count); }

Cost cost_of_running(Trial& trial, int64_t jobs) {
  const Cost before = trial.meter.settled();
  trial.traffic.run(jobs);
  return trial.meter.settled() - before;
}

// A worker's summary trails for longer than the meter waits, and must not be charged to what is
// next.
Cost settled_with_summaries(Trial& trial) {
  trial.meter.settled();
  trial.sandbox.pause(clusters::Summary::kInterval);
  return trial.meter.settled();
}

// By resource.
Counts seconds_spent_listing(Sandbox& sandbox) {
  Counts seconds;
  for (const Sample& each : samples_of(sandbox.scrape(sandbox.hub().credentials),
                                       "apiserver_request_duration_seconds_sum")) {
    if (each.label("verb") == "LIST") seconds[std::string(each.label("resource"))] += each.value;
  }
  return seconds;
}

// Its file, with the history that is not yet compacted.
double etcd_mib(Sandbox& sandbox) {
  const std::vector<Sample> sizes =
      samples_of(sandbox.scrape(sandbox.hub().credentials), "apiserver_storage_size_bytes");
  if (sizes.empty()) throw std::runtime_error("the API server does not tell the size of etcd");
  return sizes.front().value / (1 << 20);
}

// The further ones are other names for the sandbox's two.
void widen_to(Trial& trial, int64_t count) {
  Sandbox::Site& hub = trial.sandbox.hub();
  std::vector<std::string> workers{kClusters[1], kClusters[2]};
  while (std::ssize(workers) < count) {
    const std::string kubeconfig =
        trial.sandbox.read(kClusters[1 + workers.size() % 2] + "/hub.kubeconfig");
    workers.push_back(fmt::format("worker-{}", workers.size() + 1));
    hub.call_each(add_worker(workers.back(), kubeconfig));
  }
  hub.call(set_workers(workers));
  for (const std::string& name : workers) {
    trial.await_active(hub, kinds::kMultiKueueCluster, {.name = name});
  }
}

}  // namespace

// For each Job that leaves another is submitted, so the cost is that of a whole life, in a queue
// whose length stays the same.
void measure_growth(Trial& trial) {
  constexpr std::string_view kSection = "Growth";
  const Sizes& sizes = trial.sizes;
  trial.fill_backlog(0);
  const double empty_mib = trial.meter.memory_of_daemon("hub").resident_mib;
  std::vector<double> cpu;
  std::vector<double> mib;
  for (const int64_t pending : {sizes.backlog / 10, sizes.backlog}) {
    const auto add = [&](std::string_view name, double value, std::optional<double> limit = {}) {
      trial.figures.add(kSection, fmt::format("With {} pending: {}", pending, name), value, limit);
    };
    trial.fill_backlog(pending);
    const Cost cost = cost_of_running(trial, sizes.through);
    cpu.push_back(per(cost.cpu.at(kManager), sizes.through));
    mib.push_back(trial.meter.memory_of_daemon("hub").resident_mib);
    add("manager's CPU per Job (ms)", cpu.back());
    add("writes per Job", per(cost.all_writes(), sizes.through));
    add("manager's memory (MiB)", mib.back());
    add("memory per pending Job (KiB)", per((mib.back() - empty_mib) * 1024, pending), 8);
    add("hub's etcd (MiB)", etcd_mib(trial.sandbox));
  }
  trial.figures.add(kSection, "Growth of CPU per Job (%)", (cpu[1] / cpu[0] - 1) * 100, 30);
  trial.figures.add(kSection, "Growth of memory (times)", mib[1] / mib[0], 10);
}

void measure_restart(Trial& trial) {
  const std::string section = fmt::format("Restart with {} pending Jobs", trial.sizes.backlog);
  trial.fill_backlog(trial.sizes.backlog);
  const Cost before = settled_with_summaries(trial);
  trial.sandbox.control({"daemon", "hub", "stop"});
  const Counts listed = seconds_spent_listing(trial.sandbox);
  const Instant began = instant();
  trial.sandbox.control({"daemon", "hub", "start"});
  const double seconds = milliseconds(began, instant()) / 1000;
  // The pages of one list come in turn, so the lists took at least as long as the slowest.
  double listing = 0;
  for (const auto& [resource, spent] : difference(seconds_spent_listing(trial.sandbox), listed)) {
    listing = std::max(listing, spent);
  }

  // A manager that has not yet looked at every Job writes nothing either.
  for (double used = 0; std::exchange(used, trial.meter.cpu().at(kManager)) + 50 < used;) {
    trial.sandbox.pause(Meter::kQuiet);
  }
  const Cost after = settled_with_summaries(trial);
  Figures& figures = trial.figures;
  figures.add(section, "Start to ready, with the lists (s)", seconds);
  figures.add(section, "API server's time on the slowest list (s)", listing);
  figures.add(section, "Lists' arrival to ready, at most (s)", seconds - listing, 10);
  figures.add(section, "Manager's CPU until it is idle (s)", after.cpu.at(kManager) / 1000);
  figures.add(section, "Manager's peak memory (MiB)", trial.meter.memory_of_daemon("hub").peak_mib);
  const Cost cost = after - before;
  figures.add(section, "Writes", cost.all_writes(), 0);
  for (const auto& [name, count] : cost.writes) figures.add(section, "Writes: " + name, count);
  // Silence proves something only if the new process is at work.
  trial.traffic.run(Trial::kSlots + 1);
}

void measure_workers(Trial& trial) {
  const Sizes& sizes = trial.sizes;
  const std::string section = fmt::format("{} workers", sizes.workers);
  Figures& figures = trial.figures;
  const Cost with_two = cost_of_running(trial, sizes.through);

  widen_to(trial, sizes.workers);
  settled_with_summaries(trial);
  const double cpu_before = trial.meter.cpu().at(kManager);
  trial.sandbox.pause(sizes.idle_seconds * 1s);
  const double idle_cpu = trial.meter.cpu().at(kManager) - cpu_before;
  figures.add(section, "Idle manager's CPU (% of a core)", per(idle_cpu / 10, sizes.idle_seconds),
              1);
  figures.add(section, "Idle manager's memory (MiB)",
              trial.meter.memory_of_daemon("hub").resident_mib, 100);

  const Cost cost = cost_of_running(trial, sizes.through);
  // Rounded, because a worker saves a write whenever the hub deletes the Workload first.
  const auto own_writes = [&](const Cost& of) {
    return std::round(per(of.all_writes() - of.timed_writes(), sizes.through));
  };
  figures.add(section, "Writes per Job with two workers",
              per(with_two.all_writes(), sizes.through));
  figures.add(section, "Writes per Job", per(cost.all_writes(), sizes.through));
  figures.add(section, "Writes per Job without timed status", own_writes(cost),
              own_writes(with_two));
  cost.itemise(figures, section, sizes.through);
}

void measure_churn(Trial& trial) {
  constexpr int kReadings = 10;
  const std::string section = fmt::format("Churn for {} s", trial.sizes.churn_seconds);
  Traffic& traffic = trial.traffic;
  const auto start = [&](int64_t jobs) {
    traffic.finish(jobs);
    traffic.submit(jobs);
  };
  const int64_t cleaned_before = traffic.cleaned();
  traffic.on_cleaned = [&](const std::string& job) {
    trial.sandbox.hub().send(delete_job({kName, job}));
    start(1);
  };
  start(Trial::kSlots);
  std::map<std::string, std::vector<double>> mib;
  for (int i = 0; i < kReadings; ++i) {
    const int64_t cleaned = traffic.cleaned();
    trial.sandbox.pause(Duration(trial.sizes.churn_seconds * 1s) / kReadings);
    trial.sandbox.wait_until("Jobs to pass", [&] { return traffic.cleaned() > cleaned; });
    for (const std::string& cluster : kClusters) {
      mib[cluster].push_back(trial.meter.memory_of_daemon(cluster).resident_mib);
    }
  }
  traffic.on_cleaned = nullptr;
  traffic.await_finished();

  Figures& figures = trial.figures;
  figures.add(section, "Jobs", static_cast<double>(traffic.cleaned() - cleaned_before));
  for (const auto& [cluster, readings] : mib) {
    for (const double each : readings) figures.add(section, cluster + ": memory (MiB)", each);
    figures.add(section, cluster + ": growth after the first fifth (%)",
                (readings.back() / readings[1] - 1) * 100, 5);
  }
}

}  // namespace kferry::bench

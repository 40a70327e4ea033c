// The scenarios by which kferry is compared with Kueue.
#include <algorithm>

#include "e2e/bench/trial.h"

namespace kferry::bench {

void measure_latency(Trial& trial) {
  // Lets the last step's writes end, and is no divisor of the second that timers go by.
  constexpr Duration kGap = 230ms;
  Traffic& traffic = trial.traffic;
  const int64_t first = traffic.submitted();
  trial.meter.settled();
  for (int64_t i = 0; i < trial.sizes.samples; ++i) {
    traffic.submit(1);
    trial.sandbox.wait_until("a Job to start",
                             [&] { return traffic.started() == traffic.submitted(); });
    trial.sandbox.pause(kGap);
  }
  trial.meter.settled();
  for (auto life = traffic.lives().begin() + first; life != traffic.lives().end(); ++life) {
    traffic.finish(1);
    trial.sandbox.wait_until("a Job to complete", [&] { return life->complete.has_value(); });
    trial.sandbox.pause(kGap);
    trial.figures.add(row::kSection, row::kStart, milliseconds(life->submitted, *life->started));
    trial.figures.add(row::kSection, row::kFinish, milliseconds(*life->finished, *life->complete));
  }
  traffic.await_finished();
}

void measure_burst(Trial& trial) {
  const Sizes& sizes = trial.sizes;
  const int64_t jobs = trial.contender.ends_with("-kueue-crds")
                           ? std::min(sizes.burst, sizes.side_burst)
                           : sizes.burst;
  const auto count = static_cast<double>(jobs);
  const auto add = [&](std::string_view name, double value) {
    trial.figures.add(row::kSection, name, value);
  };
  add("Jobs in a burst", count);
  const Cost first = trial.meter.settled();
  Cost last = first;
  for (int64_t round = 0; round < sizes.rounds; ++round) {
    const Instant began = instant();
    trial.traffic.run(jobs);
    add(row::kThroughput, count * 1000 / milliseconds(began, instant()));
    const Cost before = std::exchange(last, trial.meter.settled());
    const Cost cost = last - before;
    add(row::kWrites, cost.all_writes() / count);
    add(row::kCpu, cost.cpu_of("daemon") / count);
    add("CPU of the three API servers per Job (ms)", cost.cpu_of("kube-apiserver") / count);
    const auto& lives = trial.traffic.lives();
    for (auto life = lives.end() - jobs; life != lives.end(); ++life) {
      add("Burst's start to a Job's clean-up (s)", milliseconds(began, *life->cleaned) / 1000);
    }
  }
  (last - first).itemise(trial.figures, "Burst", jobs * sizes.rounds);
}

void measure_pending(Trial& trial) {
  trial.fill_backlog(0);
  const Cost before = trial.meter.settled();
  trial.fill_backlog(trial.sizes.pending);
  const Cost cost = trial.meter.settled() - before;
  trial.figures.add(row::kSection, "Pending Jobs", static_cast<double>(trial.sizes.pending));
  trial.figures.add(row::kSection, row::kMemory, trial.meter.memory_of_daemon("hub").peak_mib);
  cost.itemise(trial.figures, "Pending", trial.sizes.pending);
}

}  // namespace kferry::bench

#include "e2e/simulation/simulation.h"

#include <algorithm>

#include "e2e/simulation/faults.h"
#include "e2e/simulation/leftovers.h"
#include "e2e/simulation/tries.h"

namespace kferry::simulation {
namespace {

constexpr Duration kLookEvery = 10s;
// Longer than a call's deadline, a retry's longest delay and the interval of the sweep.
constexpr Duration kQuiet = 35s;
// Enough for every job to run in turn, after a few of the longest back-offs.
constexpr Duration kPatience = 40min;
// An agent whose term ends as it rejects a job cannot take that back, and the hub asks again in an
// hour.
constexpr Duration kPatienceAfterAgentsTerm = kPatience + 1h;

// Empty once there is nothing.
std::string unsettled(World& world, Users& users) {
  if (std::string awaited = users.tidy_up(); !awaited.empty()) return awaited;
  for (const FakeCluster& site : world.sites) {
    if (std::string left = leftover_in(site); !left.empty()) return left;
  }
  const Duration last =
      std::max(world.invariants.last_write, world.network.last_landing() - kQuiet);
  if (world.timeline.elapsed() > last + kQuiet) return "";
  return "writes do not cease; the last was to " + world.invariants.last_written;
}

}  // namespace

Report simulate(uint64_t seed, bool aloud, bool tries) {
  World world(seed, aloud);
  Timeline& timeline = world.timeline;
  for (Daemon& daemon : world.daemons) daemon.start();
  timeline.run_for(timeline.random.one_of<Duration>({100ms, 500ms, 500ms}));

  Users users(world);
  const Faults faults(world, users);
  while (!timeline.report.violation && timeline.elapsed() <= faults.over_at()) {
    timeline.run_for(kLookEvery);
    if (tries) try_jobs(world);
    if (timeline.elapsed() > Faults::kLastBegins) users.tidy_up();
  }
  if (!timeline.report.violation) timeline.say("* the faults are over");
  while (!timeline.report.violation) {
    const std::string problem = unsettled(world, users);
    if (problem.empty()) break;
    const bool lost_an_agent = std::ranges::any_of(
        world.sites, [](const FakeCluster& site) { return !site.is_hub() && site.terms > 1; });
    if (timeline.elapsed() > (lost_an_agent ? kPatienceAfterAgentsTerm : kPatience))
      timeline.violate("settles", problem);
    timeline.run_for(kLookEvery);
  }
  return timeline.report;
}

}  // namespace kferry::simulation

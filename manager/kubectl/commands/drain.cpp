// `kubectl kferry drain`: asks the manager to move a worker's jobs, and watches it do so.
#include "common/api/names.h"
#include "common/base/text.h"
#include "manager/kubectl/cli/daemon_state.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/drain_progress.h"
#include "manager/kubectl/jobs/worker_service.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

constexpr size_t kLongestList = 500;
// The Workload's status may be from before a change that the manager is about to see.
constexpr Duration kBlockedTimeout = 2s;
constexpr std::string_view kDrainAlternatives =
    "Pass --evict=false to cordon and wait for jobs to end, or --force to evict them anyway";

void print_jobs(const std::vector<std::string>& jobs, std::string_view what,
                const Options& options) {
  if (jobs.empty()) return;
  print(fmt::format("{} {}{}\n", count_of(jobs.size(), "job"), what, options.dry_run_remark()));
  for (const std::string& job : jobs) print_indented(job);
}

Result<DrainMode> drain_mode_of(const Options& options) {
  if (options.force && !options.evict) return invalid("give --force or --evict=false, not both");
  if (options.force) return DrainMode::Force;
  return options.evict ? DrainMode::Move : DrainMode::Wait;
}

Result<void> annotate_for_drain(Session& session, const MultiKueueCluster& worker, DrainMode mode) {
  TRY(begin_drain(session, worker, mode));
  const std::string& name = worker.meta.key.name;
  print(fmt::format("{} cordoned{}\n", name, session.options.dry_run_remark()));
  if (!worker.conditions.is_true(condition::kActive)) {
    print_stderr(fmt::format(
        "Warning: the hub is not connected to {}, and its jobs stay until it is. If it is dead, "
        "run `{}`.",
        name, report::abandon_command(name)));
  }
  return {};
}

Result<void> await_drained(Session& session, DrainProgress& progress,
                           const Listing<Workload>& workloads, Duration limit) {
  const SteadyTime deadline = session.loop.now().steady + limit;
  for (SteadyTime blocked_until = SteadyTime::max();;) {
    for (const std::string& line : progress.update(workloads.items)) print_indented(line);
    if (progress.remaining().empty()) return {};
    const SteadyTime now = session.loop.now().steady;
    const std::vector<std::string> blockers = progress.blockers();
    blocked_until =
        blockers.empty() ? SteadyTime::max() : std::min(blocked_until, now + kBlockedTimeout);
    if (now >= blocked_until) {
      return invalid("no other cluster can take {}, so the drain cannot finish for now. {}",
                     bounded(join(blockers, ", "), kLongestList), kDrainAlternatives);
    }
    if (now >= deadline) {
      return invalid("{} left after {}, and the drain goes on: {}",
                     count_of(progress.remaining().size(), "job"), format_duration(limit),
                     bounded(join(progress.remaining(), ", "), kLongestList));
    }
    TRY(within("the drain goes on, unwatched",
               session.hub.await_change(std::min(deadline, blocked_until) - now)));
  }
}

}  // namespace

Result<void> run_drain(Session& session) {
  const Options& options = session.options;
  const Duration limit = TRY(session.timeout());
  const DrainMode mode = TRY(drain_mode_of(options));
  const std::vector<MultiKueueCluster> workers = TRY(session.chosen_workers());
  Listing<Workload> workloads;
  TRY(session.hub.load({&kinds::kWorkload}, workloads, options.waits() ? Watch::Yes : Watch::No));

  std::set<std::string> names;
  for (const MultiKueueCluster& worker : workers) names.insert(worker.meta.key.name);
  DrainProgress progress(names, mode, workloads.items);
  const PlacedJobs placed = PlacedJobs::read(session.hub, workloads.items, names);
  const DrainPlan plan = DrainPlan::of(placed, mode);
  if (plan.is_refused) {
    print_jobs(plan.stranded, "that can run nowhere else", options);
    return invalid("nothing was changed, since {} would stop with nowhere to go. {}",
                   count_of(plan.stranded.size(), "job"), kDrainAlternatives);
  }
  if (mode == DrainMode::Move && placed.read_error) {
    print_stderr("Warning: only the manager can tell whether each job has somewhere to go: " +
                 placed.read_error->message);
  }
  for (const MultiKueueCluster& worker : workers) TRY(annotate_for_drain(session, worker, mode));
  warn_if_idle(read_manager_state(session), session.now());
  print_jobs(plan.moving, "to move", options);
  print_jobs(plan.stranded, "to evict with nowhere else to run", options);
  print_jobs(plan.ending, "left to finish", options);
  if (!options.waits() && !placed.all.empty()) return {};
  TRY(await_drained(session, progress, workloads, limit));
  for (const std::string& name : names)
    print(fmt::format("{} drained{}\n", name, options.dry_run_remark()));
  return {};
}

}  // namespace kferry::kubectl

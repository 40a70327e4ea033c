// `kubectl kferry logs`: a job's output, from wherever it runs.
#include "common/base/text.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/log_follower.h"
#include "manager/kubectl/jobs/log_reading.h"
#include "manager/kubectl/output/terminal.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {
namespace {

Result<std::string> query_of(const Options& options) {
  const std::optional<int64_t> tail = parse_integer(options.tail);
  if (!tail || *tail < -1) return invalid("--tail: expected a number of lines, or -1 for all");
  std::string query = *tail >= 0 ? fmt::format("&tailLines={}", *tail) : "";
  if (options.since.empty()) return query;
  const Duration since = TRY(within("--since", parse_duration(options.since)));
  if (since == Duration{}) return query;
  return query + fmt::format("&sinceSeconds={}", (since + 999ms) / 1s);
}

Result<void> read_log(Session& session, JobPods& job, const Workload& workload,
                      LogReading reading) {
  for (;;) {
    const PodAccess access = job.access_to(workload);
    reading.open(access, access.server->transport());
    session.loop.run_until([&] { return !reading.is_open(); });
    reading.close();
    if (!reading.error()) return {};
    // Other credentials mend neither a mistake of the caller's nor a log that broke off.
    const bool is_mistake = reading.error()->kind == Failure::Rejected && !reading.is_refused();
    if (reading.has_begun() || is_mistake) return std::unexpected(*reading.error());
    TRY(job.try_another_way(workload, *reading.error()));
    TRY(job.pods_of(workload));
  }
}

Result<void> read_logs(Session& session, JobPods& job, const std::string& query) {
  const Options& options = session.options;
  TRY(job.refresh());
  bool has_pods = false;
  bool has_read = false;
  for (const Workload* workload : job.placed()) {
    const std::vector<Document> pods = TRY(job.pods_of(*workload));
    const std::vector<LogSource> sources =
        TRY(choose_sources(pods, options, cause_of_failure(*workload)));
    has_pods = has_pods || !pods.empty();
    if (sources.empty()) continue;
    if (!options.all_pods && pods.size() > 1)
      print_stderr(fmt::format("Found {} Pods on {}, using pod/{}", pods.size(),
                               report::cluster_of(*workload), sources.front().pod));
    const bool has_prefix = options.prefix || options.all_pods || sources.size() > 1;
    for (const LogSource& source : sources)
      TRY(read_log(session, job, *workload, {session, source, query, has_prefix}));
    has_read = true;
    if (!options.all_pods) break;
  }
  if (has_read) return {};
  if (!options.pod.empty() && !has_pods && !job.placed().empty())
    return invalid("{} has no Pod {}; `kubectl kferry pods` lists them", job.target().text(),
                   options.pod);
  return invalid("there is no log yet: {}; -f waits for one", TRY(why_no_log(job, has_pods)));
}

}  // namespace

Result<void> run_logs(Session& session) {
  const Options& options = session.options;
  JobPods job(session, TRY(Target::parse_one(options.arguments)));
  const std::string query = TRY(query_of(options));
  const Duration timeout = TRY(parse_limit("--pod-running-timeout", options.pod_running_timeout));
  return options.follow && !options.previous ? follow_logs(session, job, query, timeout)
                                             : read_logs(session, job, query);
}

}  // namespace kferry::kubectl

// The text of `kubectl kferry explain`.

#include <algorithm>
#include "common/api/names.h"
#include "common/base/text.h"
#include "manager/kubectl/output/render.h"

namespace kferry::kubectl {
namespace {

constexpr size_t kMostEventsShown = 10;

std::string describe_position(const report::Position& position) {
  return fmt::format("{} of {} waiting for quota{}", position.place, position.length,
                     position.behind.empty() ? "" : ", behind " + position.behind);
}

std::string describe_preemptor(const report::Preemptor& it, const report::JobView& job) {
  if (it.job.empty()) return "a job that has gone, or that you may not see";
  return fmt::format("{} in queue {}{}", it.job, it.queue,
                     it.ns == job.workload.ns ? "" : " of namespace " + it.ns);
}

// Whatever a worker does reaches the hub as a retry of the admission check.
std::string cause_of(const EvictionCount& eviction) {
  if (eviction.cause.empty()) return eviction.reason;
  return eviction.reason == "AdmissionCheck"
             ? eviction.cause
             : fmt::format("{} ({})", eviction.reason, eviction.cause);
}

std::string describe_queue(const report::Explanation& it) {
  std::string text = it.job.queue.empty() ? "none" : it.job.queue;
  if (!it.job.cluster_queue.empty())
    text += fmt::format(" (ClusterQueue {})", it.job.cluster_queue);
  if (!it.fell_back_from.empty()) text += ", as the fallback for " + it.fell_back_from;
  return text + fmt::format(", priority {}", it.job.priority);
}

std::string describe_requests(const report::Explanation& it) {
  std::vector<std::string> parts{count_of(static_cast<size_t>(it.pods), "Pod")};
  for (const auto& [name, amount] : it.requests) parts.push_back(amount.format(name) + " " + name);
  return join(parts, ", ");
}

std::string describe_attempts(const report::Explanation& it) {
  std::vector<std::string> evictions;
  evictions.reserve(it.evictions.size());
  for (const EvictionCount& each : it.evictions) {
    evictions.push_back(fmt::format("{} for {}",
                                    each.count == 1 ? "once" : fmt::format("{} times", each.count),
                                    cause_of(each)));
  }
  std::vector<std::string> parts;
  if (it.job.attempts > 0)
    parts.push_back(count_of(static_cast<size_t>(it.job.attempts), "offer") + " to the workers");
  if (!evictions.empty()) parts.push_back("evicted " + join(evictions, ", "));
  return join(parts, "; ");
}

std::string describe_failure(const LastFailure& failure, WallTime now) {
  std::string text = "pod/" + failure.pod;
  if (!failure.container.empty()) text = fmt::format("container {} of {}", failure.container, text);
  text += failure.exit_code ? fmt::format(" exited with code {}", *failure.exit_code) : " failed";
  if (!failure.reason.empty()) text += fmt::format(" ({})", failure.reason);
  return fmt::format("{} on {}, {} ago", text, failure.cluster, age(now - failure.finished_at));
}

std::vector<Row> facts_of(const report::Explanation& it, WallTime now) {
  const report::JobView& job = it.job;
  std::vector<Row> rows;
  const auto fact = [&](const char* name, Cell value) {
    if (!value.text.empty()) rows.push_back({name, std::move(value)});
  };
  fact("Job:", fmt::format("{} in namespace {}, created {} ago", job.job, job.workload.ns,
                           age(now - job.created)));
  fact("Submitter:", job.submitter);
  fact("Workload:", job.workload.name);
  fact("Queue:", describe_queue(it));
  fact("Requests:", describe_requests(it));
  fact("Phase:",
       {job.phase + (job.cluster.empty() ? "" : " on " + job.cluster), tone_of_phase(job.phase)});
  fact("Why:", job.cause);
  if (it.position) fact("Position:", describe_position(*it.position));
  for (const std::string& line : it.shortages)
    fact(&line == it.shortages.data() ? "Short of:" : "", line);
  if (job.hold) fact("Holds:", report::sentence_for(*job.hold, now));
  if (job.expected_start) fact("Starts:", report::sentence_for(*job.expected_start, now));
  fact("Attempts:", describe_attempts(it));
  if (it.preemptor) fact("Preempted by:", describe_preemptor(*it.preemptor, job));
  if (it.last_failure) fact("Last failure:", describe_failure(*it.last_failure, now));
  return rows;
}

Cell answer_cell(Answer answer) {
  Cell cell(std::string(describe(answer)), Tone::Faint);
  if (answer == Answer::Admitted) cell.tone = Tone::Good;
  if (answer == Answer::Full) cell.tone = Tone::Warning;
  if (answer == Answer::Rejected || answer == Answer::Unreachable) cell.tone = Tone::Bad;
  return cell;
}

std::vector<Row> history_rows(const report::Explanation& it, WallTime now) {
  const std::string rejected = fmt::format("EvictedDueTo{}", reason::kRejectedByWorkers);
  std::vector<Row> rows;
  std::optional<size_t> latest;
  for (const report::PastEvent& each :
       std::span(it.history).last(std::min(it.history.size(), kMostEventsShown))) {
    if (each.reason == rejected) latest = rows.size();
    rows.push_back({{age(now - each.at) + " ago", Tone::Faint},
                    each.reason == "EvictedDueToAdmissionCheck" ? "Evicted" : each.reason,
                    each.message});
  }
  // The workers' messages are long, and the latest stand above.
  if (latest && !it.last_rejection.empty()) rows[*latest].back() = it.last_rejection;
  return rows;
}

std::string section(const Style& style, std::string_view title, std::vector<Row> rows) {
  if (rows.empty()) return "";
  return fmt::format("\n{}\n{}", style.paint(Tone::Strong, title),
                     Table(style, 2).render(std::move(rows)));
}

}  // namespace

std::string render(const report::Explanation& it, const Style& style, WallTime now) {
  std::vector<Row> clusters;
  clusters.reserve(it.job.verdicts.size());
  for (const Verdict& each : grouped(it.job.verdicts))
    clusters.push_back({each.cluster, answer_cell(each.answer), each.message});
  std::vector<Row> future{{it.next.text}};
  if (!it.next.command.empty()) future.push_back({command_cell(it.next.command)});
  return Table(style).render(facts_of(it, now)) + section(style, "Clusters:", std::move(clusters)) +
         section(style, "History:", history_rows(it, now)) +
         section(style, "Next:", std::move(future));
}

}  // namespace kferry::kubectl

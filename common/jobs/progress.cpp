#include "common/jobs/progress.h"

#include <algorithm>
#include <ranges>

#include "common/api/names.h"
#include "common/base/text.h"

namespace kferry::jobs {

Indexes Indexes::parse(std::string_view text) {
  Indexes indexes;
  for (const auto piece : std::views::split(text, ',')) {
    const std::string_view range(piece);
    const int64_t first = parse_integer(range.substr(0, range.find('-'))).value_or(-1);
    const int64_t last = parse_integer(range.substr(range.find('-') + 1)).value_or(-1);
    if (0 <= first && first <= last && last <= INT32_MAX) indexes.ranges += Range(first, last + 1);
  }
  return indexes;
}

std::string Indexes::text() const {
  std::string all;
  for (const Range& range : ranges) {
    const int64_t first = range.lower();
    const int64_t last = range.upper() - 1;
    all += fmt::format("{}{}", all.empty() ? "" : ",", first);
    // As the Job controller does, two neighbours are listed and not made a range.
    if (last > first) all += fmt::format("{}{}", last == first + 1 ? ',' : '-', last);
  }
  return all;
}

JobProgress JobProgress::in_status(const Json& status) {
  return {status["succeeded"].integer(), status["failed"].integer(),
          Indexes::parse(status["completedIndexes"].str()),
          Indexes::parse(status["failedIndexes"].str())};
}

JobProgress JobProgress::of(const Job& job) {
  if (!keeps_progress(job)) return {};
  const Json document = job.document();
  return in_status(document["status"]).within(document["spec"]);
}

JobProgress JobProgress::within(const Json& spec) const {
  if (spec["completionMode"].str() != "Indexed") return *this;
  const int64_t completions = spec["completions"].integer();
  const Indexes completed = completed_indexes.below(completions);
  return {completed.size(), failed, completed, failed_indexes.below(completions)};
}

JobProgress JobProgress::with(const JobProgress& other) const {
  const Indexes completed = completed_indexes.with(other.completed_indexes);
  // The API server refuses an index that is in both sets.
  return {std::max({succeeded, other.succeeded, completed.size()}), std::max(failed, other.failed),
          completed, failed_indexes.with(other.failed_indexes).without(completed)};
}

void JobProgress::write_to(Json& status) const {
  // A field that says the same in other words is left as it is.
  const JobProgress stored = in_status(status);
  if (stored.succeeded != succeeded) status.edit("succeeded") = succeeded;
  if (stored.failed != failed) status.edit("failed") = failed;
  if (stored.completed_indexes != completed_indexes)
    status.edit("completedIndexes") = completed_indexes.text();
  if (stored.failed_indexes != failed_indexes) {
    status.erase("failedIndexes");
    status.set_nonempty("failedIndexes", failed_indexes.text());
  }
}

bool keeps_progress(const Job& job) { return &job.kind() == &kinds::kJob; }

int64_t parallelism_for(const Job& job, int64_t admitted) {
  if (job.meta.annotation(annotation::kCompletionsEqualParallelism) != "true") return admitted;
  const JobProgress progress = JobProgress::of(job);
  const Indexes settled = progress.completed_indexes.with(progress.failed_indexes);
  const auto counts = std::views::iota(int64_t{0}, job.pod_sets.front().count + 1);
  return *std::ranges::prev(std::ranges::partition_point(
      counts, [&](int64_t count) { return count - settled.below(count).size() <= admitted; }));
}

std::optional<Action> pass_on_progress(const Job& original, const Job& successor) {
  const JobProgress due = JobProgress::of(original);
  if (due.empty()) return {};
  const Json theirs = successor.document();
  Json status = theirs["status"];
  JobProgress::in_status(status).with(due.within(theirs["spec"])).write_to(status);
  Json changes = merge_diff(theirs["status"], status);
  if (changes.empty()) return {};
  return patch_status(kinds::kJob, successor.meta, std::move(changes),
                      "pass on what earlier attempts finished");
}

bool is_suspended_and_counted(const Job& successor) {
  if (successor.started || successor.active) return false;
  const Json status = successor.document()["status"];
  const Json& uncounted = status["uncountedTerminatedPods"];
  const bool controller_is_behind =
      find_condition(status["conditions"], "Suspended")["status"].str() == "False";
  return !controller_is_behind && uncounted["succeeded"].empty() && uncounted["failed"].empty();
}

bool has_progress_of(const Job& original, const Job& successor) {
  const JobProgress stored = JobProgress::of(original);
  const JobProgress theirs = JobProgress::of(successor).within(original.document()["spec"]);
  return stored.with(theirs) == stored.with({});
}

bool may_be_too_early(const Action& write, const Job& job) {
  return write.kind == &kinds::kJob && write.verb == Action::Verb::Patch &&
         write.body.at("spec.template").is_object() && (!job.shows_suspended || job.active);
}

void show_suspension(Json& status, bool suspended, WallTime now) {
  if (condition_is_true(status["conditions"], "Suspended") == suspended) return;
  std::erase_if(status.edit("conditions").edit_items(),
                [](const Json& each) { return each["type"].str() == "Suspended"; });
  status.edit("conditions")
      .push(Json::object({{"lastProbeTime", format_time(now)},
                          {"lastTransitionTime", format_time(now)},
                          {"message", suspended ? "Job suspended" : "Job resumed"},
                          {"reason", suspended ? "JobSuspended" : "JobResumed"},
                          {"status", suspended ? "True" : "False"},
                          {"type", "Suspended"}}));
}

Action suspend_successor(const Job& successor) {
  Json changes;
  changes.edit_at("spec.suspend") = true;
  return patch(kinds::kJob, successor.meta, std::move(changes), "suspend the job before it goes");
}

bool is_ended_by_hub(const Workload& copy, const Job& job) {
  return &job.kind() == &kinds::kJob && job.outcome && job.outcome->success && job.ended_at &&
         !job.active && !job.terminating && job.owns(copy) && copy.is_kferrys_copy() &&
         copy.status.conditions.is_true(condition::kAgent);
}

}  // namespace kferry::jobs

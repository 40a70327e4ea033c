// What a batch Job has finished, which each of its attempts takes over from those before.
//
// The hub's Job keeps it in its status. A successor, which is a copy on a worker or a stand-in,
// gets it while still suspended, and its Job controller then runs only the remainder. A successor
// that is to stop is suspended first, since a deletion would count its running Pods as ended.
#pragma once

#include <boost/icl/interval_set.hpp>

#include "common/jobs/job.h"

namespace kferry::jobs {

// A set of completion indexes, as a Job's status writes it: "0-2,5".
struct Indexes {
  using Range = boost::icl::right_open_interval<int64_t>;

  boost::icl::interval_set<int64_t, std::less, Range> ranges;

  // Parts that are no index or range are left out.
  static Indexes parse(std::string_view text);
  std::string text() const;
  int64_t size() const { return boost::icl::length(ranges); }

  Indexes with(const Indexes& more) const { return {ranges + more.ranges}; }
  Indexes without(const Indexes& less) const { return {ranges - less.ranges}; }
  Indexes below(int64_t limit) const { return {ranges & Range(0, limit)}; }

  bool operator==(const Indexes&) const = default;
};

struct JobProgress {
  int64_t succeeded = 0;
  int64_t failed = 0;
  Indexes completed_indexes;
  Indexes failed_indexes;

  static JobProgress in_status(const Json& status);
  // Empty for a job of any other kind.
  static JobProgress of(const Job& job);
  // Without the indexes that a Job with this spec lacks: it was scaled down, or admitted in part.
  JobProgress within(const Json& spec) const;
  // What two accounts of one Job show together.
  JobProgress with(const JobProgress& other) const;
  void write_to(Json& status) const;

  bool empty() const { return *this == JobProgress{}; }
  bool operator==(const JobProgress&) const = default;
};

bool keeps_progress(const Job& job);

// The parallelism with which a Job runs no more Pods than were admitted. It is higher than that if
// the completions follow it, since the indexes that have ended are among them.
int64_t parallelism_for(const Job& job, int64_t admitted);

// The write that gives a suspended successor the original's progress, unless it has that.
std::optional<Action> pass_on_progress(const Job& original, const Job& successor);

// Whether it is suspended, and its controller has counted every Pod that ended before that.
bool is_suspended_and_counted(const Job& successor);
// Whether the original's stored status has all that the successor finished.
bool has_progress_of(const Job& original, const Job& successor);
Action suspend_successor(const Job& successor);

// Whether a refusal of this write says nothing yet. The first patch releases of Kubernetes 1.36 let
// a Job's template change only once its controller has seen to the suspension, which then brings
// another try.
bool may_be_too_early(const Action& write, const Job& job);

// Sets the condition Suspended in a Job's status, as the Job controller would.
void show_suspension(Json& status, bool suspended, WallTime now);

// On a worker: whether the job has succeeded, and its hub will delete the Workload as soon as it
// has stored that. Nothing of such a Job runs, and the Workload has nothing more to tell.
bool is_ended_by_hub(const Workload& copy, const Job& job);

}  // namespace kferry::jobs

// What the manager keeps in memory of one job on one worker, from the answers to its writes and
// from watch events. After a restart a refusal is simply met again.
//
// Where history is missing, the safe answer holds: a Pod is taken to have run, unless there is
// proof that it never started.
#pragma once

#include "common/api/references.h"
#include "common/jobs/job.h"

namespace kferry::remote {

// The attempt that a copy was made for, or 0 if it belongs to another Workload of that name.
int64_t attempt_of(const Meta& copy, const Workload& hub);

// What DispatchState::copy holds.
std::string short_uid_of(const Workload& copy);
// A create that timed out may land after the chosen copy has run its job and gone. It bears the
// same marks, and that no job has joined it says nothing.
bool is_late_duplicate(const Workload& copy, const Workload& hub);

// For a group's copy of the hub's attempt: no Pod has joined it, so none of them has been sent.
bool has_no_member_yet(const Workload& copy, const Workload& hub);

// What has been seen of the copies, which no object there still shows.
// `is_last_version` marks the very last version of an object that is gone.
struct CopyHistory {
  // These three hold the attempt of which they are true, or 0.
  int64_t create_unanswered = 0;  // The job's create may land at any time.
  int64_t never_started = 0;
  int64_t adopted = 0;  // A job has owned a copy of the Workload.
  // A job that was deleted unbound proves something only if it was the one that owned the Workload.
  // Any other is a duplicate whose create landed late.
  std::string owner_uid;
  std::string unbound_uid;
  // The copy as it finished, in case it is deleted before the hub has taken that over.
  jobs::JobPtr finished;
  // When the Workload's copy was first seen deactivated.
  std::optional<SteadyTime> deactivated_at;
  // And when the job's copy was first seen being deleted.
  std::optional<SteadyTime> deleted_at;

  void on_job_event(const jobs::JobPtr& copy, int64_t attempt, bool is_last_version);
  void on_workload_event(const Workload& copy, int64_t attempt, bool is_last_version,
                         SteadyTime now);
};

// The same for the Pods of a group, in one attempt. One that is not listed, and has no copy, may
// have run.
class MemberHistory {
 public:
  enum class Copy { Unsent, Unanswered, Sent, DeletedUnbound, Ran };

  std::optional<Copy> copy_of(const jobs::Job& member, int64_t attempt) const;
  void record(const Meta& copy, int64_t attempt, Copy state);
  // Those of the Workload's owners of which nothing is known, and that `before` lacks, are unsent.
  void expect(const Workload& hub, const Workload* before);
  // We may have missed the whole life of a copy whose create went unanswered.
  void on_watch_gap();

 private:
  std::map<std::string, Copy, std::less<>> by_hub_uid_;
  int64_t attempt_ = 0;
};

// A rejection that the Workload's copy does not show, and when the worker is asked again.
struct Refusal {
  Rejection rejection;
  // The worker took the Workload and then would not have the job.
  bool of_job = false;
  int64_t attempt = 0;
  // The hub Workload's requeue count: a refusal ends with the back-off that it caused.
  int64_t requeue_count = 0;
  SteadyTime retry_at;
};

// What is read on the worker before a create.
struct CreateChecks {
  // A create met an object of this kind and the same name, which is yet to be read.
  Reference name_taken;
  // What the job names and the worker has, or will not tell us about. Good for one create.
  std::vector<Reference> found;
};

// `hub` is always the hub's Workload as it is now.
struct RemoteState {
  static constexpr Duration kFirstRetry = 10s;
  static constexpr Duration kLongestRetry = 5min;

  std::string hub_uid;
  std::optional<Refusal> refusal;
  int64_t refusals = 0;
  // The first of a run of failures that are no refusal, such as a webhook that is down. Showing
  // each would write to the hub, which would bring the next try at once.
  std::string last_error;
  CreateChecks checks;
  CopyHistory history;
  MemberHistory members;

  void on_create(const Workload& hub, const Action& create, const Result<Json>& answer,
                 SteadyTime now);
  void on_read(const Workload& hub, const Action& read, const Result<Json>& answer,
               std::string_view origin, SteadyTime now);
  void on_job_event(const Workload& hub, const jobs::JobPtr& copy, bool is_last_version);
  void on_workload_event(const Workload& hub, const Workload& copy, bool is_last_version,
                         SteadyTime now);

  void record_error(const Result<Json>& answer);
  // The job cannot run there in this attempt. Returns whether that is news.
  bool reject_job(const Workload& hub, Rejection rejection, SteadyTime now);

 private:
  void refuse(const Workload& hub, Refusal given, SteadyTime now);
};

}  // namespace kferry::remote

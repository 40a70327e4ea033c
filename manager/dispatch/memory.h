// What the manager has learnt about one job on one worker that no object there can tell it.
//
// None of it is needed for safety. After a restart a refusal is simply met again, and without
// proof that a Pod never started, it is taken to have run.
#pragma once

#include <memory>

#include "common/api/references.h"
#include "common/jobs/job.h"

namespace kferry::dispatch {

struct Refusal {
  std::string words;
  // The worker took the Workload and then would not have the job.
  bool of_job = false;
  int64_t attempt = 0;
  // The hub Workload's requeue count: a refusal lapses with the back-off that it caused.
  int64_t round = 0;
  SteadyTime retry_at;
};

struct Memory {
  static constexpr Duration kFirstRetry = 10s;
  static constexpr Duration kLongestRetry = 5min;

  std::string hub_uid;
  std::optional<Refusal> refusal;
  int64_t refusals = 0;
  // The first of a run of failures that are no refusal, such as a webhook that is down. Showing
  // each would write to the hub, which would bring the next try at once.
  std::string trouble;
  // A create met an object of this kind and the same name, which is yet to be read.
  const Kind* name_taken = nullptr;

  // What the job names and the worker has, or will not tell us about. Good for one create.
  std::vector<Reference> found;

  // These hold the attempt of which they are true, or 0.
  int64_t create_unanswered = 0;  // The job's create may land at any time.
  int64_t never_started = 0;
  // A job that was deleted unbound proves something only if it was the one that owned the Workload.
  // Any other is a duplicate whose create landed late.
  std::string owner_uid;
  std::string unbound_uid;
  // The copy as it finished, in case it is deleted before the hub has taken that over.
  std::shared_ptr<const jobs::Job> finished;

  // `hub` is the hub's Workload as it is now. `confirmed_gone` marks a copy's very last version.
  void note_result(const Workload& hub, const Action& action, const Result<Json>& answer,
                   std::string_view origin, SteadyTime now);
  void note_deletion(const Result<Json>& answer);
  // An earlier hub's job has the name, and the sweep is held. Returns whether that is news.
  bool note_held_namesake(const Workload& hub, const jobs::Job& namesake, SteadyTime now);
  void note_job(const Workload& hub, const std::shared_ptr<const jobs::Job>& job,
                bool confirmed_gone);
  void note_workload(const Workload& hub, const Workload& copy, bool confirmed_gone,
                     SteadyTime now);

 private:
  void note_reference(const Workload& hub, const Action& read, const Result<Json>& answer,
                      SteadyTime now);
  void refuse(const Workload& hub, std::string words, bool of_job, int64_t attempt, SteadyTime now);
};

// The attempt that a copy was made for, or 0 if it belongs to another Workload of that name.
int64_t attempt_of(const Meta& copy, const Workload& hub);

}  // namespace kferry::dispatch

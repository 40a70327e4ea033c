// What one worker has of one job, as plain data.
#pragma once

#include "manager/remote/remote_state.h"

namespace kferry::remote {

struct WorkerView {
  std::string name;
  // If not, nothing below is known, which is not the same as absent.
  bool connected = false;
  // The hub reaches it, but `connected` is false because the job's namespace is closed.
  bool hides_namespace = false;
  Duration lost_for{};
  // A digest of the address that it is reached at, and for how long that has been so.
  std::string_view server;
  Duration at_server_for{};

  // Our copies under the Workload's name, of whichever attempt.
  const Workload* workload = nullptr;
  const jobs::Job* job = nullptr;
  // The Workload's copy is of an early offer that the hub has not kept, and so of no attempt.
  bool has_stale_offer = false;
  // If set, why it shows us no jobs of this kind, and whether that is what it has said just now.
  std::optional<Error> list_error;
  bool list_error_is_fresh = false;
  // If set, another MultiKueueCluster that leads to the same server has the copies there.
  std::string same_as;
  // A write to them is under way.
  bool busy = false;
  const RemoteState* state = &kNoState;

  const Workload* workload_of(const Workload& hub, int64_t attempt) const;
  const jobs::Job* job_of(const Workload& hub, int64_t attempt) const;
  // There may be a copy of the job that we are not allowed to see.
  bool is_blind() const;
  // The refusal, unless it was given before the Workload's last back-off.
  const Refusal* refusal(const Workload& hub) const;
  // Hides copies that another name for the same server has made, which would else be deleted.
  void set_aside_aliased(const Workload& hub);
  void note_stale_offer(const Workload& hub);

  static inline const RemoteState kNoState;
};

// The copies of the attempt that the hub's Workload has stored.
struct Attempt {
  // The worker's refusal of the job in this very attempt, or null.
  const Rejection* refusal() const;
  // No create of the job is under way, or can still land.
  bool is_settled() const {
    return !worker.busy && worker.state->history.create_unanswered != number;
  }

  const Workload& hub;
  const jobs::Job* hub_job;
  const WorkerView& worker;
  int64_t number = hub.status.dispatch.attempt;
  const Workload* workload = worker.workload_of(hub, number);
  const jobs::Job* job = worker.job_of(hub, number);
};

// Whether the hub still wants the job to run somewhere.
bool wants_to_run(const Meta& meta, const WorkloadStatus& status, const jobs::Job* job);

// Whether the hub's job should take its end from this copy of an attempt that was given up on. A
// worker that was lost may have finished the job meanwhile, and then it must not run again.
bool has_finished_after_giving_up(const jobs::Job* copy, const Workload& hub,
                                  const jobs::Job* hub_job);

// Whether the worker runs the job under an attempt that the hub has not reached, which means that
// the hub has lost writes.
bool is_ahead_of_hub(const jobs::Job* copy, const Workload& hub);

}  // namespace kferry::remote

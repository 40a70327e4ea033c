// Gives holds to the jobs that have waited for their policy's reserveAfter: first on the hub's
// quota, if they lack that, and then on a worker. A hold is stored on its Workload, and it is the
// scheduler of the cluster in question that keeps others out.
#pragma once

#include "common/api/hold.h"
#include "manager/controllers/worker_room.h"
#include "manager/fleet/holds.h"

namespace kferry::manager {

class HoldController {
 public:
  HoldController(const Hub& hub, const Workers& workers, const WorkerRoom& room);

  void review_soon();
  // A review that is planned may be as far off as a policy allowed that has changed since.
  void on_rule_change();
  // The last step of dispatch: writes the Workload's hold, or ends one that it cannot use.
  void step(workload::Draft& draft);
  bool is_held_against(const std::string& worker, const Workload& workload) const;

 private:
  struct Granted {
    std::string uid;
    int64_t priority = 0;
    Hold hold;
  };
  // Those that compete for the same holds.
  struct Contest {
    std::vector<fleet::Applicant> applicants;
    size_t most = 1;
  };

  void on_workload_event(const kube::Cache<Workload>::Change& change);
  void review();
  // Nothing unless it has waited long enough, and could use a hold.
  std::optional<fleet::Applicant> applicant_for(const Workload& workload,
                                                const EffectivePolicy& policy,
                                                const scheduler::Usage& need);
  std::vector<fleet::HoldOption> workers_for(const Workload& workload,
                                             const EffectivePolicy& policy,
                                             const scheduler::Usage& need) const;

  const Hub& hub_;
  const Workers& workers_;
  const WorkerRoom& room_;
  std::map<Key, Granted> granted_;
  // After a hold has lasted for maxHold, the others have reserveAfter to themselves.
  std::map<Key, WallTime> resting_until_;
  // During a review, by LocalQueue: the most that one of its workers has of each resource.
  std::map<Key, scheduler::Usage> largest_;
  kube::Handle timer_;
};

}  // namespace kferry::manager

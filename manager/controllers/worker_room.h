// Which of the hub's jobs run on each worker and which wait for one, and from that: when a worker
// will have room, and whose preemption would make some.
#pragma once

#include "common/scheduler/backfill.h"
#include "manager/controllers/workers.h"

namespace kferry::manager {

class WorkerRoom {
 public:
  // For how long after a preemptor has got the hub's quota its worker takes no other job.
  static constexpr Duration kClaimTimeout = 1min;

  WorkerRoom(const Hub& hub, const Workers& workers);

  const std::set<Key>& offered() const { return offered_; }
  // Nothing unless the worker is connected, has the Workload's queue and may be given its job.
  std::optional<fleet::Room> on(const std::string& worker, const Workload& workload,
                                const DispatchPolicy* policy) const;
  // By declared limits.
  std::optional<WallTime> free_by(const std::string& worker, const fleet::Room& room,
                                  const scheduler::Usage& need) const;
  bool is_claimed_against(const std::string& worker, const Workload& workload) const;

  std::function<bool(const std::string& worker, const Workload&)> is_held_against;

 private:
  void on_workload_event(const kube::Cache<Workload>::Change& change);
  void follow_claims();
  std::vector<const Workload*> running_in(const std::string& worker, const fleet::Room& room) const;
  // The quota there of jobs that have ended, been evicted or gone to another worker.
  scheduler::Usage being_released(const std::string& worker, const fleet::Room& room) const;
  std::optional<std::vector<scheduler::WorkerShortfall>> shortfalls(const Workload& workload,
                                                                    const Admission& admission);
  void recheck_at(WallTime time);

  const Hub& hub_;
  const Workers& workers_;
  std::set<Key> offered_;
  std::map<std::string, std::set<Key>> placed_;
  std::map<std::string, Key> claims_;  // By worker.
  kube::Handle claim_timer_;
  WallTime recheck_time_;
  kube::Handle recheck_timer_;
};

}  // namespace kferry::manager

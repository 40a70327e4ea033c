// The controllers that only the manager runs. This class owns them, and tells them when to look.
#pragma once

#include "manager/clusters/queue_sync.h"
#include "manager/clusters/quota_sync.h"
#include "manager/controllers/budget_controller.h"
#include "manager/controllers/dispatch_controller.h"

namespace kferry::manager {

class Manager {
 public:
  Manager(kube::Cluster& hub, core::Controllers& core, const Config& config);

 private:
  bool is_fallback(const LocalQueue& queue) const;
  void set_client(const std::string& worker, clusters::RemoteClient* client);
  void enqueue_all_soon();
  // The same for what has to do with one worker.
  void enqueue_soon(const std::string& worker);
  void enqueue_on(const std::string& worker);
  // Finds the copies that have lost their Workload: now, and after each multiKueue.gcInterval.
  void collect_orphans();
  void collect_orphans_on(const std::string& worker);
  // Of those that a worker's OrphanGuard keeps.
  Plan report_orphans(const Key& worker);

  StandInController stand_ins_;
  clusters::ClusterController clusters_;
  DeletionRecords deletion_records_;
  EarlyOffers early_offers_;
  MoveRequests move_requests_;
  const Hub hub_;
  // After `clusters_`, so that each reconciler goes before the client that it uses.
  Workers workers_;
  RoomIndex room_index_;
  Requeuer requeuer_;
  UsageController usage_;
  BudgetController budgets_;
  DispatchController dispatch_;
  kube::Reconciler orphan_reporter_;
  kube::Walk sweep_;
  kube::Handle sweep_timer_;
  clusters::QuotaSync quota_sync_;
  clusters::QueueSync queue_sync_;
  kube::Handle enqueuing_;
  std::map<std::string, kube::Handle> enqueuing_on_;
};

}  // namespace kferry::manager

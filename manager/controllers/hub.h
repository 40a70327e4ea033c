// What the manager's controllers share, and the policy that a Workload is dispatched under there.
#pragma once

#include "manager/controllers/deletion_records.h"
#include "manager/controllers/early_offers.h"
#include "manager/controllers/move_requests.h"
#include "manager/controllers/stand_in_controller.h"
#include "manager/remote/reconcile.h"

namespace kferry::manager {

struct EffectivePolicy {
  // All are null for a Workload that has nothing to do with a federated queue.
  const AdmissionCheck* check = nullptr;
  const MultiKueueConfig* config = nullptr;
  const DispatchPolicy* policy = nullptr;
  Dispatcher dispatcher = Dispatcher::AllAtOnce;
  Duration worker_lost_timeout{};
};

// Its LocalQueue, or the one that it fell back from.
Key federated_queue_of(const Workload& workload);

struct Hub {
  kube::Cluster& cluster;
  core::Controllers& core;
  const clusters::ClusterController& clusters;
  DeletionRecords& deletion_records;
  const StandInController& stand_ins;
  EarlyOffers& early_offers;
  MoveRequests& move_requests;
  const Config& config;
  WallTime term_began = cluster.now().wall;

  // The UID of the namespace kube-system, which no rebuilt cluster has again.
  std::string id() const;
  EffectivePolicy policy_for(const Workload& workload, const WorkloadStatus& status) const;
  EffectivePolicy policy_of(const AdmissionCheck* check) const;
  // Why the worker must not be given the job, or nothing. The job and the policy may be null.
  std::optional<Rejection> why_excluded(const std::string& worker, const jobs::Job* job,
                                        const DispatchPolicy* policy) const;
  std::string devices_to_announce(const Workload& workload, const EffectivePolicy& policy) const;
  remote::Options options_for(const std::string& worker, const Workload& workload,
                              const jobs::Job* job) const;
  // For a finished job that has no Workload any more.
  Duration retention_for(const jobs::Job& job) const;
  // As dispatch::Observation::first_group.
  std::optional<const Workload*> first_group_of(const jobs::Job* job) const;
};

}  // namespace kferry::manager

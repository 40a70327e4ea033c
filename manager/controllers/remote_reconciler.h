// Keeps our copies on one worker as the hub's Workloads ask, for as long as its client lasts.
#pragma once

#include "manager/clusters/dry_runs.h"
#include "manager/clusters/lease_renewer.h"
#include "manager/clusters/quota_estimate.h"
#include "manager/clusters/rejection_cache.h"
#include "manager/controllers/fleet_index.h"
#include "manager/controllers/hub.h"
#include "manager/controllers/orphan_guard.h"
#include "manager/controllers/propagator.h"

namespace kferry::manager {

// What the manager knows of one worker. It outlives clients, so that a new token forgets nothing.
struct RemoteStates {
  KeyMap<remote::RemoteState> by_workload;
  DeletedWorkloads deleted;
  std::function<void(const Key&)> on_new;

  // That of this very Workload of the hub's, or an empty one.
  const remote::RemoteState& find(const Workload* hub) const;
  // The same, made if there is none.
  remote::RemoteState& of(const Workload& hub);
};

class RemoteReconciler {
 public:
  // `name` is the one that the index knows the worker by.
  RemoteReconciler(const Hub& hub, const std::string& name, clusters::RemoteClient& client,
                   RemoteStates& states, FleetIndex& index, std::function<void()> on_orphan_held);

  void enqueue(const Key& workload) {
    reconciler_.add(workload, client_.workloads.find(workload) != nullptr);
  }
  // The Workloads that its copies are of, or name.
  std::vector<Key> workloads() const;
  // Counts it against the worker's room until its copy has an answer.
  void expect(const Workload& hub, const Admission& admission);
  remote::WorkerView view(const Key& workload) const;
  bool has_job(const Key& workload) const { return !client_.jobs.naming(workload).empty(); }
  // Whether a job of the same name, which the hub has no record of, may be running there.
  bool has_unknown_namesake(const jobs::Job& job);
  bool has_own_namesake(const jobs::Job& job) {
    const jobs::Job* namesake = client_.jobs.find(job.kind(), job.meta.key);
    return namesake != nullptr && !guard_.holds(namesake->workload_key());
  }

  const clusters::OpenNamespaces& open_namespaces() const { return client_.open_namespaces; }
  clusters::QuotaEstimate& quota_estimate() { return quota_estimate_; }
  clusters::RejectionCache& rejections() { return rejections_; }
  clusters::DryRuns& dry_runs() { return dry_runs_; }
  OrphanGuard& guard() { return guard_; }

 private:
  Plan decide(const Key& key);
  remote::Observation observe(const Key& key);
  void note_deletion(const Workload& hub);
  void observe_list_error(const Workload& hub, remote::WorkerView& view) const;
  bool is_reconciled_under_another_name(const Key& key) const;
  void reject_for_held_name(const Workload& hub, const Kind& kind, const Key& key);
  bool has_its_data(const remote::Observation& seen);
  // The hub's Workload, if it is unfinished and its DispatchState names this worker.
  const Workload* placed_here(const Key& key) const;
  bool revoked_jobs_are_stopping() const;

  void on_write_result(const Key& key, const Action& action, const Result<Json>& answer);
  void on_workload_event(const kube::Cache<Workload>::Change& change);
  void on_job_event(const core::JobCaches::Change& change);
  void index_job(const core::JobCaches::Change& change);
  void cache_rejection(const Workload& copy);

  const Hub& hub_;
  core::Controllers& core_;
  clusters::RemoteClient& client_;
  const std::string& name_;
  RemoteStates& states_;
  FleetIndex& index_;
  std::function<void()> on_orphan_held_;
  clusters::QuotaEstimate quota_estimate_;
  clusters::RejectionCache rejections_;
  clusters::DryRuns dry_runs_;
  clusters::LeaseRenewer renewer_;
  OrphanGuard guard_;
  Propagator propagator_;
  kube::Reconciler reconciler_;
};

}  // namespace kferry::manager

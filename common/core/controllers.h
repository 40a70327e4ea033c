// The controllers that both daemons run. This class only owns them, and connects them.
#pragma once

#include <list>

#include "common/core/finalizers.h"
#include "common/core/queue_status.h"
#include "common/core/scheduler_loop.h"
#include "common/core/webhook_handler.h"
#include "common/core/workload_controller.h"
#include "common/scheduler/recent_jobs.h"
#include "common/serve/admission_review.h"

namespace kferry::core {

class Controllers {
 public:
  Controllers(kube::Cluster& cluster, const Config& config);

  void set_dispatch_step(DispatchStep step) {
    workload_controller_.set_dispatch_step(std::move(step));
  }
  // Asks for another reconcile of a Workload, or of each Workload of a job.
  void enqueue(const Key& workload) { workload_controller_.enqueue(workload); }
  // Ahead of new work, as is any that has quota.
  void enqueue_under_way(const Key& workload) { workload_controller_.enqueue_under_way(workload); }
  void enqueue(const jobs::Job& job) { workload_controller_.enqueue(job); }
  std::optional<Result<Json>> mutate(const webhook::Review& review) {
    return webhook_.mutate(review);
  }

  void set_worker_check(scheduler::WorkerCheck check) {
    scheduler_.set_worker_check(std::move(check));
  }
  void recheck_workers() {
    if (scheduler_.recheck_workers()) scheduler_loop_.wake();
  }
  void set_has_autoscaler(bool has_one) {
    scheduler_.set_has_autoscaler(has_one);
    scheduler_loop_.wake();
  }
  void set_scheduler_profiles(const SchedulerProfiles& profiles);
  void set_pass_observer(scheduler::PassObserver& observer) { scheduler_.set_observer(observer); }
  bool would_refuse(const Workload& workload) {
    return scheduler_.why_refused(workload).has_value();
  }
  // Called when the answer to that may have changed.
  void on_capacity_changed(std::function<void()> listener) {
    on_capacity_changed_.push_back(std::move(listener));
  }

  std::vector<scheduler::PendingWorkload> pending_in(const std::string& cluster_queue) {
    return scheduler_.pending_in(cluster_queue);
  }

  // Called after each run of the scheduler.
  void after_scheduling(std::function<void()> listener) { after_scheduling_ = std::move(listener); }
  // Not for updates, which only the caches make.
  scheduler::Scheduler& scheduler() { return scheduler_; }
  const scheduler::RecentJobs& recent_jobs() const { return recent_jobs_; }

  const scheduler::Listers& listers() const { return scheduler_.listers(); }
  kube::Cache<Workload>& workloads() { return caches_.workloads; }
  kube::Cache<AdmissionCheck>& checks() { return caches_.checks; }
  kube::Cache<ClusterQueue>& cluster_queues() { return caches_.cluster_queues; }
  kube::Cache<LocalQueue>& local_queues() { return caches_.local_queues; }
  kube::Cache<Namespace>& namespaces() { return caches_.namespaces; }
  kube::Cache<ResourceFlavor>& flavors() { return caches_.flavors; }
  JobCaches& jobs() { return caches_.jobs; }
  NodeWatch& node_watch() { return node_watch_; }

 private:
  void on_scheduled(const scheduler::Changes& changes);

  scheduler::Scheduler scheduler_;
  std::vector<std::function<void()>> on_capacity_changed_;
  std::function<void()> after_scheduling_;
  scheduler::RecentJobs recent_jobs_;
  Caches caches_;
  WebhookHandler webhook_;
  NodeWatch node_watch_;
  SchedulerLoop scheduler_loop_;
  // These listen after the scheduler's loop, so that a change is scheduled before it is reconciled.
  std::list<InUseFinalizer> finalizers_;
  WorkloadController workload_controller_;
  QueueStatusController queue_status_;
};

}  // namespace kferry::core

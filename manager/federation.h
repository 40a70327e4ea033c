// The manager's own controllers: observes for the federated pass, and tells each worker's
// controller when the hub's record concerns it.
#pragma once

#include "manager/clusters/fleet.h"
#include "manager/copy_controller.h"
#include "manager/stand_in_controller.h"

namespace kferry::manager {

class Federation {
 public:
  Federation(kube::Cluster& hub, queueing::Queueing& queueing, const Config& config);

 private:
  queueing::Elsewhere step(admission::Draft& draft, const jobs::Job* job);
  std::shared_ptr<CopyController> tend(clusters::Link& link);
  const AdmissionCheck* check_for(const Meta& workload, const WorkloadStatus& status) const;
  dispatch::WorkerView view_of(const std::string& worker, const Workload& hub);
  CopyController* controller_of(const std::string& worker) const;
  void tell_workers(const Workload& hub);
  void forget(const Key& workload);
  // For the Workloads of one LocalQueue, or with the empty key of all. A worker's own refusals
  // lapse too, if it is named.
  void lapse_soon(const std::string& worker, const Key& local_queue);
  void lapse(const std::string& worker, const Key& local_queue);
  void look_at_all_soon();
  void look_at_all();

  kube::Cluster& hub_;
  queueing::Queueing& queueing_;
  const Config& config_;
  std::map<std::string, Memories> memories_;
  std::map<std::string, std::weak_ptr<CopyController>> controllers_;
  // For each Workload that backs off, its requeue count when its verdicts lapsed.
  std::map<Key, int64_t> lapsed_;
  std::set<std::pair<std::string, Key>> to_lapse_;
  StandInController stand_ins_;
  clusters::Fleet fleet_;
  kube::Handle lapsing_;
  kube::Handle looking_;
};

}  // namespace kferry::manager

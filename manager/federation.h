// The manager's own controllers: observes for the federated pass, and tells each worker's
// controller when the hub's record concerns it.
#pragma once

#include "manager/clusters/fleet.h"
#include "manager/copy_controller.h"

namespace kferry::manager {

class Federation {
 public:
  Federation(kube::Cluster& hub, queueing::Queueing& queueing, const Config& config);

 private:
  queueing::Elsewhere step(admission::Draft& draft, const jobs::Job* job);
  const AdmissionCheck* check_for(const admission::Draft& draft) const;
  dispatch::WorkerView view_of(const std::string& worker, const Workload& hub);
  CopyController* controller_of(const std::string& worker) const;
  void tell_workers(const Workload& hub);
  void forget(const Key& workload);
  void look_at_all_soon();
  void look_at_all();

  kube::Cluster& hub_;
  queueing::Queueing& queueing_;
  const Config& config_;
  std::map<std::string, Memories> memories_;
  std::map<std::string, std::weak_ptr<CopyController>> controllers_;
  clusters::Fleet fleet_;
  kube::Handle looking_;
};

}  // namespace kferry::manager

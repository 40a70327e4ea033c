// Which of a worker's Pods are a hub job's. Names and labels prove nothing, since the job's owner
// chooses those: a chain of UIDs must lead from the Pod to the hub's Workload.
#pragma once

#include <set>

#include "common/api/workload.h"
#include "manager/proxy/workers.h"

namespace kferry::proxy {

// Of a Pod with a controller: it lacks the label that this puts on the Pods which it makes.
bool may_have_been_adopted(const Meta& pod);

class JobPods {
 public:
  // Without the job's copy, it has no Pods.
  static Task<JobPods> on(std::shared_ptr<Worker> worker, Workload hub, const Config* config);

  Worker& worker() const { return *worker_; }
  Task<Json::Array> list();
  // Refuses a Pod that is missing and one that is a stranger's alike.
  Task<Json> find(std::string name);
  // Of the Pods, and of the copy.
  Task<Json::Array> events();

 private:
  JobPods(std::shared_ptr<Worker> worker, Workload hub, const Config& config)
      : worker_(std::move(worker)), hub_(std::move(hub)), config_(&config) {}

  Task<> find_copy();
  Task<Json::Array> select(std::string query);
  // What can be told without a call.
  bool may_belong(const Meta& pod) const;
  Task<bool> leads_to_copy(std::optional<Owner> owner);
  const Kind* readable_kind(const Owner& owner) const;

  std::shared_ptr<Worker> worker_;
  Workload hub_;
  const Config* config_;
  // By UID: the job's copy, or the copies of a group's Pods.
  std::map<std::string, Owner, std::less<>> copies_;
  WallTime copied_at_;
  // The agent has put the Workload's name on all pod templates.
  bool pods_name_workload_ = false;
  std::map<std::string, bool> owners_seen_;
};

}  // namespace kferry::proxy

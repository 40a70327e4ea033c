// Finds jobs on the hub: the Workloads of a target, and the objects that own Workloads.
#pragma once

#include "manager/kubectl/cli/server.h"
#include "manager/kubectl/jobs/target.h"
#include "manager/report/job_view.h"

namespace kferry::kubectl {

using Workloads = std::map<Key, Workload>;

// How long a job may be without a Workload, when it is new or its Workload is being replaced.
constexpr Duration kTimeToGetWorkload = 3s;

// A Deployment and a LeaderWorkerSet have several. A Pod or a Job that has none of its own has its
// controller's. If there is none, the error says what the hub knows about the reason.
Result<std::vector<Workload>> find_workloads(Server& hub, const std::string& ns,
                                             const Target& target, const Workloads& candidates);

// The owners of Workloads, listed one kind at a time as each is met.
class Owners {
 public:
  // With a selector, only the objects that it selects are known.
  Owners(Server& hub, std::string ns, std::string selector, Watch watch)
      : hub_(hub), ns_(std::move(ns)), selector_(std::move(selector)), watch_(watch) {}

  Result<void> load_for(const Workload& workload);
  // For Workloads that may be watched. `on_error` says whether to go on without a kind.
  Result<void> load_for_all(const Workloads& workloads,
                            const std::function<Result<void>(const Error&)>& on_error);
  const report::OwnerState* find(const std::string& ns, const Owner& owner) const;
  // What the manager takes for the job's metadata, which for a group is its newest Pod's. Null if
  // that is not known.
  const Meta* job_of(const Workload& workload) const;
  report::JobView view_of(const Workload& workload) const;

 private:
  Server& hub_;
  std::string ns_;
  std::string selector_;
  Watch watch_;
  std::map<std::pair<std::string, std::string>, Listing<report::OwnerState>> by_kind_;
};

}  // namespace kferry::kubectl

// Checks that a manager stops a job on a worker only if the hub has stored that it means to, or on
// an operator's word.
#pragma once

#include <map>
#include <set>

#include "e2e/simulation/network.h"

namespace kferry::simulation {

class DeletionCheck {
 public:
  explicit DeletionCheck(Timeline& timeline) : timeline_(timeline) {}

  // `write` is null unless a daemon made the change.
  void check(const FakeCluster& site, const FakeServer::Change& change, const Write* write);

  // What the hub loses of this work from now on is lost with a backup, and says nothing.
  void forgotten(const std::string& work) { forgotten_.insert(work); }
  void sweep_confirmed(const std::string& worker) { confirmed_.insert(worker); }

 private:
  void observe_hub(const FakeServer::Change& change);
  void check_stop(const FakeCluster& worker, const Json& job, const Write& write);
  bool is_allowed(const FakeCluster& worker, const Json& copy) const;

  Timeline& timeline_;
  // By the UID of the hub's Workload: the last attempt that the hub has ceased to want.
  std::map<std::string, int64_t> revoked_;
  std::map<std::string, std::string> work_by_uid_;
  // The UIDs and attempts that got a deletion record before any restore.
  std::set<std::pair<std::string, std::string>> recorded_;
  // By unit_of(): what has ended on the hub, or was deleted there.
  std::set<std::string> withdrawn_;
  std::set<std::string> forgotten_;
  std::set<std::string> confirmed_;
};

}  // namespace kferry::simulation

// Checks the invariants at every write and at every start of a Pod. It reads the stored objects
// itself, and shares no logic with what it judges.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "e2e/simulation/deletion_check.h"
#include "e2e/simulation/objects.h"
#include "e2e/simulation/quota_check.h"

namespace kferry::simulation {

class InvariantChecker {
 public:
  InvariantChecker(Timeline& timeline, const Setting& setting)
      : deletions(timeline), timeline_(timeline), setting_(setting), quotas_(timeline, setting) {}

  // `write` is null unless a daemon made the change.
  void check(const FakeCluster& site, const FakeServer::Change& change, const Write* write);
  void check_sent(const Write& write);

  void pod_started(const FakeCluster& site, const Json& pod);
  void pod_stopped(const FakeCluster& site, const std::string& uid);
  void pod_ended(const Json& pod, bool success);

  int64_t pods_running(const std::string& work) const;

  // An operator has said that the worker of this Workload of the hub's is dead.
  void abandoned(const Json& workload);
  // Somebody has deleted the copy, and with it whatever the hub had yet to learn from it.
  void copy_deleted(const Json& job) { lives_[work_of(job)].may_have_lost_progress = true; }

  // When a daemon last sent a write for anything but a Lease, and which.
  Duration last_write{};
  std::string last_written;
  DeletionCheck deletions;

 private:
  struct Run {
    const FakeCluster* site = nullptr;
    std::string work;
    std::string job;  // The UID of the Pod's Job or StatefulSet.
  };
  struct Life {
    int64_t starts = 0;
    int64_t successes = 0;
    std::string first_job;
    std::string finished_on;
    // The workers that the hub gave up while they had it.
    std::set<std::string> given_up;
    std::set<std::string> abandoned;
    // Of Pods that ended by themselves.
    std::set<int64_t> completed_indexes;
    int64_t failures = 0;
    bool may_have_lost_progress = false;
  };

  void check_ownership(const FakeCluster& site, const FakeServer::Change& change,
                       const Write& write);
  void check_workload(const FakeCluster& site, const FakeServer::Change& change,
                      const Write* write);
  void check_hold(const FakeCluster& site, const FakeServer::Change& change);
  void check_group_end(const FakeCluster& hub, const FakeServer::Change& change);
  void check_loss(const FakeCluster& hub, const FakeServer::Change& change, const Write& write);
  void check_job(const FakeCluster& site, const FakeServer::Change& change);
  void check_end(const FakeCluster& site, const Json& job);
  void check_pod(const FakeCluster& site, const FakeServer::Change& change, const Write* write);
  void check_overlap(const Run& run, const Json& pod);
  bool may_overlap(const Life& life, const FakeCluster& site) const;

  Timeline& timeline_;
  const Setting& setting_;
  QuotaCheck quotas_;
  int64_t writes_ = 0;
  // By the id of the work, and for the Pods of a group also by unit_of().
  std::map<std::string, Life> lives_;
  std::map<std::pair<std::string, std::string>, Run> running_;  // By site and UID.
};

}  // namespace kferry::simulation

// Kubernetes' own part in one cluster: defaults, the Job and StatefulSet controllers, the garbage
// collector, the scheduler and the kubelet. Each acts on what is stored, but only after a while.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "e2e/simulation/network.h"

namespace kferry::simulation {

class InvariantChecker;

// How long a controller takes to act on a change.
Duration controller_lag(Random& random);
// Returns whether the object was let in.
bool create_through_webhook(FakeServer& server, const Kind& kind, Json object);

class Kubernetes {
 public:
  Kubernetes(Timeline& timeline, FakeCluster& site, InvariantChecker& invariants)
      : timeline_(timeline), site_(site), server_(site.server), referee_(invariants) {}

  // For a Job or a Pod that is being created.
  static void set_defaults(Json& object);
  void notice(const FakeServer::Change& change);

 private:
  using Step = void (Kubernetes::*)(const Key&);

  void soon(std::string_view controller, Step step, const Key& key, Duration at_least = {});
  void notice_node(const FakeServer::Change& change);
  std::vector<std::pair<const Kind*, const Json*>> dependents_of(const Json& owner) const;

  void sync_job(const Key& key);
  void create_pod(const Json& job, int64_t index);

  void sync_set(const Key& key);
  void create_replicas(const Json& set);

  void collect(const Key& unused);
  bool release_owner(const Kind& kind, const Json& object);
  bool collect_dependent(const Kind& kind, const Json& object);

  void sync_pod(const Key& key);
  void schedule_pod(const Key& key, const Json& pod);
  void start_pod(const Key& key, const Json& pod);
  void end_pod(const Key& key, const std::string& uid, bool success);

  Timeline& timeline_;
  FakeCluster& site_;
  FakeServer& server_;
  InvariantChecker& referee_;
  std::set<std::pair<std::string_view, Key>> queued_;
  // UIDs of Pods: those that a Job's status has counted, that were started, and that were told to
  // stop.
  std::set<std::string> counted_;
  std::set<std::string> started_;
  std::set<std::string> signalled_;
  int pods_made_ = 0;
};

}  // namespace kferry::simulation

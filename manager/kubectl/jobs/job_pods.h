// A job's Pods, wherever they are, and the way by which the caller reaches them.
#pragma once

#include "common/api/queues.h"
#include "manager/kubectl/cli/session.h"
#include "manager/kubectl/jobs/target.h"

namespace kferry::kubectl {

struct PodAccess {
  // The path of a Pod, or with an empty name of all.
  std::string path_of(const Key& pod) const;

  Server* server = nullptr;
  // Of the manager's proxy for one Workload, if that is the way.
  std::string prefix;
};

class JobPods {
 public:
  JobPods(Session& session, Target target) : session_(session), target_(std::move(target)) {}
  // For a caller that has the Workload, and so need not list them all.
  JobPods(Session& session, Workload workload);

  // Reads its Workloads anew. Failure::NotFound means that they were there, and are gone.
  Result<void> refresh();
  const Target& target() const { return target_; }
  const std::vector<Workload>& workloads() const { return workloads_; }
  // Those that have or had a cluster.
  std::vector<const Workload*> placed() const;
  bool has_finished() const;
  // Such as "job/train is Offered (worker-1: full)".
  std::string phase() const;

  // Only the one that the target or --pod names, if they do. On a worker it tries the hub's API,
  // the caller's context and the hub's Secret, and keeps to the first that works.
  Result<std::vector<Document>> pods_of(const Workload& workload);
  // These three are for a Workload whose Pods have been listed.
  Result<std::vector<Document>> events_of(const Workload& workload, std::span<const Document> pods);
  PodAccess access_to(const Workload& workload) const;
  // For a way that has failed after all. If no other is left, the error tells of them all.
  Result<void> try_another_way(const Workload& workload, const Error& error);

 private:
  enum class Way { ThroughHub, OwnContext, HubsSecret };

  struct Route {
    Way way = Way::ThroughHub;
    std::unique_ptr<Server> server;
    std::vector<Error> failures;
  };

  Result<std::vector<Document>> list(const Workload& workload);
  std::string named_pod() const;

  Session& session_;
  Target target_;
  std::vector<Workload> workloads_;
  std::map<std::string, Route> routes_;  // By worker.
};

}  // namespace kferry::kubectl

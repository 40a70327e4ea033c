// What `kubectl kferry status` shows: the workers and the queues, as the hub has them.
#pragma once

#include "common/api/federation.h"
#include "common/api/hold.h"
#include "common/api/worker_summary.h"
#include "common/api/workload.h"

namespace kferry::report {

struct HubObjects {
  const std::map<Key, MultiKueueCluster>& workers;
  const std::map<Key, AdmissionCheck>& checks;
  const std::map<Key, ClusterQueue>& cluster_queues;
  const std::map<Key, LocalQueue>& local_queues;
  const std::map<Key, Workload>& workloads;
  // If not, a worker that is not listed may only have other labels.
  bool has_all_workers = true;
  // If set, there are only this namespace's LocalQueues and Workloads.
  std::string ns;
};

constexpr std::string_view kConnected = "Connected";

struct WorkerStatus {
  std::string name;
  std::string connection;  // Connected, Disconnected or Unknown.
  std::optional<WallTime> since;
  std::string service;  // Cordoned, Draining or Drained. Empty if it takes work.
  WorkerSummary summary;
  int64_t running = 0;
  int64_t waiting = 0;  // Jobs on offer to it that it has not rejected.
  std::vector<std::string> problems;
};

struct QueueStatus {
  std::string name;
  std::string state;  // Active, Stopped, Inactive or Unknown.
  bool federated = false;
  QuotaUse quota;
  int64_t running = 0;
  int64_t offered = 0;
  int64_t pending = 0;             // All others that would run if they could, backing off or not.
  std::optional<WallTime> oldest;  // The creation of the oldest that is offered or pending.
  std::string problem;
};

struct StatusReport {
  // If set, the queues are this namespace's LocalQueues, whose quota and workers are not known.
  std::string ns;
  std::vector<WorkerStatus> workers;
  std::vector<QueueStatus> queues;
  size_t without_queue = 0;
  // How many jobs wait on each worker that is lost, whether or not it still has a
  // MultiKueueCluster.
  std::map<std::string, size_t> lost_workers;

  // By the job, such as team/job/train.
  std::map<std::string, Hold> holds;

  static StatusReport of(const HubObjects& hub);
  Json encode() const;
};

}  // namespace kferry::report

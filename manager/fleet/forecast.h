// When will a job start? The scheduler is run ahead on a snapshot, several times, with other run
// times and arrivals each time. Nothing here touches the scheduler that is in charge.
#pragma once

#include "common/api/federation.h"
#include "common/config/config.h"
#include "common/scheduler/recent_jobs.h"
#include "manager/fleet/room.h"

namespace kferry::fleet {

struct WorkerQueues {
  MultiKueueCluster cluster;
  std::map<Key, LocalQueue> local_queues;
  std::map<Key, ClusterQueue> cluster_queues;
  int lists_read = 2;  // With fewer, it counts as unreachable.
};

// It shares only objects that never change, so it may be read on any thread.
struct Snapshot {
  WallTime now;
  Config config;
  scheduler::Listers listers;  // Without nodes.
  std::vector<std::shared_ptr<const Workload>> workloads;
  // By Workload, those of the waiting jobs that choose their clusters.
  std::map<Key, Meta> jobs;
  scheduler::RecentJobs recent;

  std::map<Key, MultiKueueConfig> configs;
  std::map<Key, DispatchPolicy> policies;
  std::map<Key, WorkerQueues> workers;
};

struct ExpectedStart {
  // Without the first, nothing is known. Without the second, it may wait for any time.
  std::optional<WallTime> earliest;
  std::optional<WallTime> latest;
  // What the range rests on, or why it has no end.
  std::string basis;

  static ExpectedStart decode(const Json& json);
  Json encode() const;
  bool operator==(const ExpectedStart&) const = default;
};

// By LocalQueue, and then by the name of each Workload that waits.
using ExpectedStarts = std::map<Key, std::map<std::string, ExpectedStart>>;
ExpectedStarts forecast_starts(const Snapshot& snapshot);

// What would become of a job that was submitted now.
struct Trial {
  std::string why_never;
  std::string cluster;  // Empty if that cannot be told.
  std::vector<std::string> flavors;
  std::vector<std::shared_ptr<const Workload>> victims;
  ExpectedStart start;
  std::vector<Verdict> rejections;
  // What the hub would charge, if it came to that.
  std::optional<Admission> admission;
};

// `rejections` are those that workers have given already.
Trial try_workload(const Snapshot& snapshot, const Workload& workload, const Meta& job,
                   std::span<const Verdict> rejections = {});

}  // namespace kferry::fleet

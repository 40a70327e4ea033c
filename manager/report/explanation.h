// What `kubectl kferry explain` says about one Workload.
#pragma once

#include "common/api/attempts.h"
#include "common/api/federation.h"
#include "common/api/last_failure.h"
#include "common/api/queues.h"
#include "common/config/config.h"
#include "manager/report/job_view.h"

namespace kferry::report {

struct Position {
  int64_t place = 0;  // From 1.
  int64_t length = 0;
  std::string behind;  // The job just ahead, if that is in the same LocalQueue.

  bool operator==(const Position&) const = default;
};

// From the visibility API's answer for its LocalQueue. Nothing if that does not list it. `others`
// are its namespace's Workloads.
std::optional<Position> position_in(const Json& summary, const Workload& workload,
                                    const std::map<Key, Workload>& others);

// Whether its last eviction was a preemption, here or on its worker.
bool was_preempted(const Workload& workload);
// The one of `others` that it made room for. Null if it is not among them.
const Workload* preemptor_of(const Workload& workload, const std::map<Key, Workload>& others);

struct Preemptor {
  // All are empty if it is gone, or the caller may not see it.
  std::string ns;
  std::string job;
  std::string queue;
};

struct PastEvent {
  WallTime at;
  std::string reason;
  std::string message;
};

// In order, with only the last of a run of the same reason for waiting.
std::vector<PastEvent> history_of(std::vector<Document> events);

// The objects that bear on a Workload. Each part is absent if it is missing or may not be read.
struct RelatedObjects {
  std::optional<ClusterQueue> cluster_queue;  // That it is in now.
  std::optional<DispatchPolicy> policy;
  std::optional<MultiKueueCluster> worker;  // That it is on.
  std::optional<Config> config;
  std::optional<Meta> job;
  // Those that lead to the hub, such as " --context hub".
  std::string kubectl_flags;
};

struct NextStep {
  std::string text;
  std::optional<WallTime> at;
  std::string command;  // For the user to run, if it is up to them.
};

NextStep next_step(const Workload& workload, const JobView& job, const RelatedObjects& related,
                   WallTime now);

struct Explanation {
  JobView job;
  std::string fell_back_from;
  int64_t pods = 0;
  Resources requests;
  std::optional<Position> position;
  std::optional<Preemptor> preemptor;
  std::vector<std::string> shortages;
  // The workers' answers in brief, if they are what last evicted it.
  std::string last_rejection;
  std::vector<EvictionCount> evictions;
  std::optional<LastFailure> last_failure;  // Its cluster is set.
  std::vector<PastEvent> history;
  std::vector<Attempt> timeline;
  NextStep next;

  // Without the position, the preemptor and the history.
  static Explanation of(const Workload& workload, JobView view, const RelatedObjects& related,
                        WallTime now);
  Json encode(WallTime now) const;
};

}  // namespace kferry::report

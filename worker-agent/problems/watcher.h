// The shell around report(): follows the cluster's Pods, Services and Warning Events.
#pragma once

#include "common/core/controllers.h"
#include "worker-agent/problems/report.h"

namespace kferry::problems {

class Watcher {
 public:
  Watcher(kube::Cluster& cluster, core::Controllers& core, const Config& config);

  void step(workload::Draft& draft) const;

 private:
  struct WarningEvent {
    Meta meta;
    Owner about;
    Warning warning;

    static WarningEvent decode(const Json& object);
  };
  using EventPtr = std::shared_ptr<const WarningEvent>;

  void on_event(const kube::Cache<WarningEvent>::Change& change);
  void find_workload_of(const EventPtr& refusal);
  void add_refusal(const Key& workload, const EventPtr& refusal);

  kube::Cluster& cluster_;
  core::Controllers& core_;
  const Config& config_;
  kube::Cache<WarningEvent> events_;
  kube::Cache<Named> services_;
  // By the Pod's UID.
  std::map<std::string, EventPtr> of_pods_;
  // By Workload, and then by the Event's name.
  std::map<Key, std::map<std::string, EventPtr>> refusals_;
  std::map<Key, WallTime> pod_gone_at_;
  const WallTime started_ = cluster_.now().wall;
  // Of a job's children, by their UID.
  std::map<std::string, kube::Handle> reads_;
};

}  // namespace kferry::problems

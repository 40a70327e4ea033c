// Servers with their daemons, and those of Kubernetes' controllers that Jobs need.
#pragma once

#include <list>

#include "e2e/bench/simulated/host.h"

namespace kferry::bench {

class Clusters {
 public:
  explicit Clusters(Purpose purpose) : purpose_(purpose) {}

  // The first must be "hub", and the others become its MultiKueueClusters.
  Server& add(const std::string& name);
  Server& hub() { return servers.at("hub"); }
  Host& manager() { return hosts.front(); }
  void run_for(Duration time);
  // Throws if there are Jobs or Workloads.
  void check_that_nothing_is_left();
  int64_t writes() const;

  // On a worker.
  std::function<void(Server&, const Json& job)> on_start;
  std::function<void(const Json& job)> on_stop;
  // A Job was complete on the hub, and has been deleted.
  std::function<void()> on_done;

  Timeline timeline;
  Servers servers;
  std::list<Host> hosts;

 private:
  void notice_on_hub(const Json& before, const Json& after);
  void notice_on_worker(Server& worker, const Json& before, const Json& after) const;

  Purpose purpose_;
  std::map<Key, Key> workload_of_;
};

// Throws if one is refused.
void apply_all(Server& server, const std::vector<Action>& actions);

}  // namespace kferry::bench

// The workers of a snapshot as pools of quota, and which of them each LocalQueue leads to.
#pragma once

#include "manager/fleet/forecast.h"
#include "manager/fleet/run_times.h"

namespace kferry::fleet {

class FleetModel {
 public:
  struct Pool {
    std::string worker;
    Usage free;
    bool preempts = false;
  };
  // One worker, for the jobs of one LocalQueue.
  struct Option {
    size_t pool = 0;
    const Meta* worker = nullptr;
    size_t tier = 0;
    Usage capacity;
    bool is_cordoned = false;
    bool has_checks = false;
  };
  struct Route {
    const ClusterQueue* queue = nullptr;       // On the hub.
    const MultiKueueConfig* config = nullptr;  // Null unless that is federated.
    const DispatchPolicy* policy = nullptr;
    Dispatcher dispatcher = Dispatcher::AllAtOnce;
    std::vector<Option> options;
    std::vector<Verdict> rejections;  // Of the config's other workers.
    Usage largest;
    const RunTimes* run_times = nullptr;

    bool has_unreachable_worker() const {
      return std::ranges::count(rejections, Answer::Unreachable, &Verdict::answer) > 0;
    }
  };

  // `extra` may be null.
  FleetModel(const Snapshot& its_snapshot, const Workload* extra);

  const Route& route_of(const Workload& workload) const {
    return routes_.at({workload.meta.key.ns, workload.spec.queue_name});
  }

  const Snapshot& snapshot;
  std::vector<Pool> pools;
  // The jobs that came lately, in their order.
  std::vector<const Workload*> arrivals;
  static constexpr Duration kArrivalPeriod = 6h;

 private:
  void add_route(const Workload& workload);
  void add_option(Route& route, const Key& local_queue, const std::string& worker);

  std::map<Key, Route> routes_;
  std::map<std::string, RunTimes> run_times_;
  std::map<std::pair<std::string, std::string>, size_t> pool_numbers_;
};

}  // namespace kferry::fleet

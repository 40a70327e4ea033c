#include "manager/fleet/fleet_model.h"

namespace kferry::fleet {
namespace {

template <typename T>
const T* named_in(const std::map<Key, T>& all, const std::string& name,
                  const std::string& ns = "") {
  const auto found = all.find({ns, name});
  return found != all.end() ? &found->second : nullptr;
}

}  // namespace

FleetModel::FleetModel(const Snapshot& its_snapshot, const Workload* extra)
    : snapshot(its_snapshot) {
  const auto note = [&](const Workload& each) {
    add_route(each);
    if (each.meta.created > snapshot.now - kArrivalPeriod && !each.is_copy_or_fallback())
      arrivals.push_back(&each);
  };
  for (const auto& each : snapshot.workloads) note(*each);
  for (const auto& each : snapshot.recent.workloads) note(*each);
  if (extra != nullptr) add_route(*extra);
  std::ranges::sort(arrivals, {}, [](const Workload* each) {
    return std::tie(each->meta.created, each->meta.key);
  });
}

void FleetModel::add_route(const Workload& workload) {
  const Key key{workload.meta.key.ns, workload.spec.queue_name};
  const auto [place, is_new] = routes_.try_emplace(key);
  if (!is_new) return;
  Route& route = place->second;
  route.queue = snapshot.listers.queue_behind(key);
  const std::string name = route.queue != nullptr ? route.queue->meta.key.name : "";
  const auto recent = snapshot.recent.runs.find(name);
  route.run_times = &run_times_
                         .try_emplace(name, recent != snapshot.recent.runs.end()
                                                ? recent->second
                                                : std::deque<scheduler::RecentJobs::Run>())
                         .first->second;
  const AdmissionCheck* check =
      route.queue != nullptr ? snapshot.listers.multikueue_check(route.queue->spec) : nullptr;
  if (check == nullptr) return;
  route.config = named_in(snapshot.configs, check->multikueue_config);
  route.policy = named_in(snapshot.policies, check->multikueue_config);
  if (route.policy != nullptr && !route.policy->problem.empty()) route.policy = nullptr;
  route.dispatcher =
      route.policy != nullptr ? route.policy->dispatcher : snapshot.config.dispatcher;
  if (route.config == nullptr) return;
  for (const std::string& worker : route.config->clusters) add_option(route, key, worker);
}

void FleetModel::add_option(Route& route, const Key& local_queue, const std::string& name) {
  const WorkerQueues* worker = named_in(snapshot.workers, name);
  if (worker == nullptr || worker->lists_read < 2) {
    route.rejections.push_back({.cluster = name, .answer = Answer::Unreachable});
    return;
  }
  const LocalQueue* local = named_in(worker->local_queues, local_queue.name, local_queue.ns);
  const ClusterQueue* queue =
      local != nullptr ? named_in(worker->cluster_queues, local->cluster_queue) : nullptr;
  if (queue == nullptr || local->stop != StopPolicy::None || queue->spec.stop != StopPolicy::None) {
    route.rejections.push_back({name, Answer::Rejected, RejectionReason::Misconfigured,
                                fmt::format("LocalQueue {} {}", local_queue.name,
                                            local == nullptr ? "doesn't exist" : "is inactive")});
    return;
  }
  std::vector<const ClusterQueue*> all;
  all.reserve(worker->cluster_queues.size());
  for (const auto& [key, each] : worker->cluster_queues) all.push_back(&each);
  const Room room =
      Room::of(*queue, siblings_of(*queue, std::move(all)), {}, *route.queue, snapshot.listers);
  const auto [number, is_new] = pool_numbers_.try_emplace({name, room.pool}, pools.size());
  if (is_new) pools.push_back({.worker = name, .preempts = room.preempts});
  Usage& free = pools[number->second].free;
  for (const auto& [key, amount] : room.free) free[key] = std::max(free[key], amount);
  for (const auto& [key, amount] : room.capacity)
    route.largest[key] = std::max(route.largest[key], amount);
  const Meta& meta = worker->cluster.meta;
  route.options.push_back(
      {number->second, &meta, route.policy != nullptr ? route.policy->tier_of(meta).value_or(0) : 0,
       room.capacity, worker->cluster.is_cordoned(), !queue->spec.checks.empty()});
}

}  // namespace kferry::fleet

#include "manager/clusters/quota_estimate.h"

#include <algorithm>

namespace kferry::clusters {
namespace {

void subtract(Resources& sum, const Resources& less) {
  for (const auto& [name, amount] : less) sum[name] -= amount;
}

}  // namespace

QuotaEstimate::QuotaEstimate(RemoteClient& client, std::function<void()> on_change)
    : client_(client), on_change_(std::move(on_change)) {
  client_.workloads.on_change([this](const auto& change) { on_copy_event(change); });
  client_.cluster_queues.on_change([this](const kube::Cache<ClusterQueue>::Change& change) {
    fleet::UnshownUsage& unshown = assumed_[change.key().name].unshown;
    unshown.set_status(change.after ? fleet::total_reserved_in(*change.after) : Resources(),
                       client_.cluster.now().steady);
    if (!client_.cluster.live()) unshown.forget_past();
    on_change_();
  });
  client_.local_queues.on_change([this](const auto& /*change*/) { on_change_(); });
}

void QuotaEstimate::report_lapse_later() {
  const Duration left = last_move_ + fleet::UnshownUsage::kStatusLag - client_.cluster.now().steady;
  if (lapse_timer_ || left <= Duration{}) return;
  lapse_timer_ = client_.cluster.loop().after(left, [this] {
    lapse_timer_.reset();
    on_change_();
    report_lapse_later();
  });
}

const ClusterQueue* QuotaEstimate::queue_for(const Workload& hub) const {
  const LocalQueue* local = client_.local_queues.find({hub.meta.key.ns, hub.spec.queue_name});
  return local != nullptr && local->stop == StopPolicy::None
             ? client_.cluster_queues.find_named(local->cluster_queue)
             : nullptr;
}

bool QuotaEstimate::could_ever_hold(const Workload& hub, const Admission& admission,
                                    const FlavorChoice& flavors) const {
  if (client_.local_queues.has_list_error() || client_.cluster_queues.has_list_error()) return true;
  const ClusterQueue* queue = queue_for(hub);
  return queue != nullptr && fleet::could_hold(*queue, admission, flavors);
}

Resources QuotaEstimate::assumed_beside(const Workload& hub, const ClusterQueue& queue) const {
  Resources assumed;
  if (const auto found = assumed_.find(queue.meta.key.name); found != assumed_.end()) {
    assumed = found->second.unshown.at(client_.cluster.now().steady);
    add(assumed, found->second.expected);
  }
  if (const auto itself = expected_.find(hub.meta.key); itself != expected_.end())
    subtract(assumed, itself->second.amounts);
  return assumed;
}

std::vector<const ClusterQueue*> QuotaEstimate::cohort_of(const ClusterQueue& queue) const {
  if (queue.spec.cohort.empty()) return {};
  return fleet::siblings_of(queue, client_.cluster_queues.all());
}

bool QuotaEstimate::has_room_for(const Workload& hub, const Admission& admission,
                                 const FlavorChoice& flavors) const {
  const ClusterQueue* queue = queue_for(hub);
  return queue != nullptr && fleet::has_room(*queue, cohort_of(*queue), assumed_beside(hub, *queue),
                                             fleet::total_of(admission), flavors);
}

std::optional<fleet::Room> QuotaEstimate::room_for(const Workload& hub, const ClusterQueue& hubs,
                                                   const scheduler::Listers& listers) const {
  const ClusterQueue* queue = queue_for(hub);
  if (queue == nullptr) return {};
  return fleet::Room::of(*queue, cohort_of(*queue), assumed_beside(hub, *queue), hubs, listers);
}

bool QuotaEstimate::draws_on(const Workload& hub, const std::string& pool) const {
  const ClusterQueue* queue = client_.queue_behind({hub.meta.key.ns, hub.spec.queue_name});
  return queue != nullptr && fleet::Room::pool_of(*queue) == pool;
}

std::vector<const Workload*> QuotaEstimate::copies_in(const std::string& pool) const {
  std::vector<const Workload*> copies = client_.workloads.all();
  std::erase_if(copies, [&](const Workload* copy) {
    return !copy->status.reserved() || !draws_on(*copy, pool);
  });
  return copies;
}

bool QuotaEstimate::may_preempt_for(const Workload& hub) const {
  const ClusterQueue* queue = queue_for(hub);
  return queue != nullptr && queue->spec.preemption != PreemptionRules{};
}

bool QuotaEstimate::has_checks_for(const Workload& hub) const {
  const ClusterQueue* queue = queue_for(hub);
  return queue != nullptr && !queue->spec.checks.empty();
}

void QuotaEstimate::expect(const Workload& hub, const Admission& admission) {
  cease_to_expect(hub.meta.key);
  const ClusterQueue* queue = queue_for(hub);
  if (queue == nullptr) return;
  const Expected& added =
      expected_[hub.meta.key] = {queue->meta.key.name, fleet::total_of(admission)};
  add(assumed_[added.queue].expected, added.amounts);
  on_change_();
}

void QuotaEstimate::cease_to_expect(const Key& workload) {
  const auto gone = expected_.extract(workload);
  if (!gone) return;
  subtract(assumed_[gone.mapped().queue].expected, gone.mapped().amounts);
  on_change_();
}

void QuotaEstimate::on_copy_event(const kube::Cache<Workload>::Change& change) {
  const auto has_answer = [](const auto& copy) {
    return copy && copy->status.conditions.find(condition::kQuotaReserved) != nullptr;
  };
  if (has_answer(change.after)) cease_to_expect(change.key());
  if (has_answer(change.after) && !has_answer(change.before))
    answered_at_ = client_.cluster.now().steady;
  const auto admission_of = [](const auto& copy) {
    return copy && copy->status.reserved() ? &*copy->status.admission : nullptr;
  };
  const Admission* held = admission_of(change.before);
  const Admission* holds = admission_of(change.after);
  if (held == holds || (held != nullptr && holds != nullptr && *held == *holds)) return;
  if (holds != nullptr) move(*holds, false);
  if (held != nullptr) move(*held, true);
  on_change_();
}

void QuotaEstimate::move(const Admission& admission, bool is_release) {
  Resources amounts = fleet::total_of(admission);
  for (auto& [resource, amount] : amounts) amount = is_release ? Quantity{} - amount : amount;
  fleet::UnshownUsage& unshown = assumed_[admission.cluster_queue].unshown;
  unshown.move(amounts, client_.cluster.now().steady);
  if (!client_.cluster.live()) return unshown.forget_past();
  last_move_ = client_.cluster.now().steady;
  report_lapse_later();
}

}  // namespace kferry::clusters

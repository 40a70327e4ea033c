#include "manager/controllers/room_index.h"

#include <utility>

namespace kferry::manager {
namespace {

constexpr Duration kUnusedSizeLifetime = 1min;

}  // namespace

RoomIndex::SizePtr RoomIndex::size_of(const Workload& workload, const Admission& admission,
                                      const MultiKueueConfig& config) {
  const auto constraints = remote::constraints_of(workload, admission, hub_.core.listers());
  if (!constraints) return nullptr;
  scheduler::Usage need = scheduler::usage_of(admission, workload);
  std::string key =
      fmt::format("{} {} {} {} {}", config.meta.key.name, workload.meta.key.ns,
                  workload.spec.queue_name, admission.cluster_queue, constraints->charged.encode());
  for (const auto& [resource, amount] : fleet::total_of(admission))
    key += fmt::format(" {}={}", resource, amount.approximate());
  for (const auto& [each, amount] : need)
    key += fmt::format(" {}/{}={}", each.flavor(), each.resource(), amount.approximate());
  SizePtr& size = sizes_[key];
  if (!size) {
    size =
        std::make_shared<Size>(config.meta.key.name, Workload(), admission,
                               clusters::FlavorChoice::of(constraints->charged), std::move(need));
    size->sample.meta.key.ns = workload.meta.key.ns;
    size->sample.spec.queue_name = workload.spec.queue_name;
  }
  size->used_at = hub_.cluster.now().steady;
  used_last_ = size;
  if (!dropping_)
    dropping_ = hub_.cluster.loop().after(kUnusedSizeLifetime, [this] { drop_unused(); });
  return size;
}

void RoomIndex::catch_up_soon() {
  catching_up_ = hub_.cluster.loop().after({}, [this] {
    const SizePtr size = used_last_.lock();
    if (size && size->rules == rules_) ranking(*size);
  });
}

void RoomIndex::drop_unused() {
  dropping_.reset();
  const SteadyTime now = hub_.cluster.now().steady;
  std::erase_if(sizes_, [&](const auto& each) {
    return each.second.use_count() == 1 && each.second->used_at + kUnusedSizeLifetime <= now;
  });
  if (!sizes_.empty())
    dropping_ = hub_.cluster.loop().after(kUnusedSizeLifetime, [this] { drop_unused(); });
}

const std::set<RoomIndex::Rank>& RoomIndex::ranking(Size& size) {
  const ChangeLog& changes = workers_.index.room_changes;
  if (std::exchange(size.rules, rules_) != rules_) {
    size.with_room.clear();
    size.by_position.clear();
    size.seen_changes = 0;
  }
  if (size.seen_changes == changes.position()) return size.with_room;
  if (const MultiKueueConfig* config = hub_.clusters.config(size.config)) {
    for (const std::string* worker : changes.since(size.seen_changes)) rank(size, *config, *worker);
  }
  size.seen_changes = changes.position();
  return size.with_room;
}

void RoomIndex::rank(Size& size, const MultiKueueConfig& config, const std::string& worker) const {
  const auto position = config.positions.find(worker);
  if (position == config.positions.end()) return;
  if (const auto had = size.by_position.extract(position->second))
    size.with_room.erase(had.mapped());
  RemoteReconciler* reconciler = workers_.connected(worker);
  const MultiKueueCluster* cluster = hub_.clusters.cluster(worker);
  if (reconciler == nullptr || cluster == nullptr) return;
  const clusters::QuotaEstimate& quota = reconciler->quota_estimate();
  if (!quota.has_room_for(size.sample, size.admission, size.flavors)) return;
  Rank its{.position = position->second};
  if (const DispatchPolicy* policy = hub_.clusters.policy(size.config);
      policy != nullptr && !policy->tiers.empty()) {
    const std::optional<size_t> tier = policy->tier_of(cluster->meta);
    const scheduler::Listers& listers = hub_.core.listers();
    const ClusterQueue* hubs = listers.cluster_queues.named(size.admission.cluster_queue);
    if (!tier) return;
    its.tier = *tier;
    if (hubs != nullptr)
      its.fits = fleet::times_it_fits(size.need, quota.room_for(size.sample, *hubs, listers)->free);
  }
  size.with_room.insert(size.by_position[its.position] = its);
}

}  // namespace kferry::manager

#include "manager/clusters/quota_estimate.h"

#include <algorithm>

namespace kferry::clusters {
namespace {

Resources total_of(const Admission& admission) {
  Resources total;
  int64_t pods = 0;
  for (const PodSetAssignment& each : admission.pod_sets) {
    add(total, each.usage);
    pods += each.count;
  }
  total["pods"] = Quantity::units(pods);
  return total;
}

void subtract(Resources& sum, const Resources& less) {
  for (const auto& [name, amount] : less) sum[name] -= amount;
}

const Quota* quota_in(const ClusterQueue& queue, const std::string& flavor,
                      const std::string& resource) {
  for (const ResourceGroup& group : queue.spec.groups) {
    const auto found = std::ranges::find(group.flavors, flavor, &FlavorQuotas::flavor);
    if (found != group.flavors.end() && found->resources.contains(resource))
      return &found->resources.at(resource);
  }
  return nullptr;
}

Quantity reserved_in(const ClusterQueue& queue, const std::string& flavor,
                     const std::string& resource) {
  for (const Json& each : queue.status["flavorsReservation"].items()) {
    if (each["name"].str() != flavor) continue;
    for (const Json& usage : each["resources"].items()) {
      if (usage["name"].str() == resource)
        return Quantity::from_json(usage["total"]).value_or(Quantity{});
    }
  }
  return {};
}

Quantity free_in(const ClusterQueue& queue, std::span<const ClusterQueue* const> cohort,
                 const FlavorQuotas& flavor, const std::string& resource) {
  const Quota& own = flavor.resources.at(resource);
  // Negative if they have borrowed what is ours.
  Quantity lent;
  for (const ClusterQueue* other : cohort) {
    const Quota* theirs = quota_in(*other, flavor.flavor, resource);
    if (theirs == nullptr) continue;
    lent += std::min(theirs->nominal - reserved_in(*other, flavor.flavor, resource),
                     theirs->lending_limit.value_or(theirs->nominal));
  }
  return own.nominal - reserved_in(queue, flavor.flavor, resource) +
         std::min(lent, own.borrowing_limit.value_or(lent));
}

// Nobody knows yet which flavors the unshown usage is in, so it counts against their sum.
bool group_has_room(const ClusterQueue& queue, std::span<const ClusterQueue* const> cohort,
                    const ResourceGroup& group, const Resources& assumed, const Resources& need,
                    const FlavorChoice& choice) {
  const auto is_allowed = [&](const FlavorQuotas& each) {
    return choice.allowed.contains(each.flavor);
  };
  const bool is_held_to_some = std::ranges::any_of(group.flavors, is_allowed);
  Resources in_all;
  bool one_will_do = std::ranges::none_of(group.covered, [&](const std::string& resource) {
    return amount_of(need, resource).positive();
  });
  for (const FlavorQuotas& flavor : group.flavors) {
    if (!is_allowed(flavor) && (is_held_to_some || choice.excluded.contains(flavor.flavor)))
      continue;
    bool will_do = true;
    for (const std::string& resource : group.covered) {
      if (!amount_of(need, resource).positive()) continue;
      const Quantity free = free_in(queue, cohort, flavor, resource);
      in_all[resource] += std::max(free, Quantity{});
      will_do =
          will_do && need.at(resource) <= free - std::min(amount_of(assumed, resource), Quantity{});
    }
    one_will_do = one_will_do || will_do;
  }
  return one_will_do && std::ranges::all_of(in_all, [&](const auto& each) {
           return need.at(each.first) + amount_of(assumed, each.first) <= each.second;
         });
}

// `cohort` has the queue's siblings. `assumed` is usage that the status lacks, and may be negative.
bool has_room(const ClusterQueue& queue, std::span<const ClusterQueue* const> cohort,
              const Resources& assumed, const Resources& need, const FlavorChoice& flavors) {
  if (!condition_is_true(queue.status["conditions"], condition::kActive) ||
      (queue.spec.strict_fifo && queue.status["pendingWorkloads"].integer() > 0)) {
    return false;
  }
  Resources uncovered = need;
  for (const ResourceGroup& group : queue.spec.groups) {
    if (!group_has_room(queue, cohort, group, assumed, need, flavors)) return false;
    for (const std::string& resource : group.covered) uncovered.erase(resource);
  }
  return std::ranges::none_of(
      uncovered, [](const auto& each) { return each.first != "pods" && each.second.positive(); });
}

}  // namespace

FlavorChoice FlavorChoice::of(const ChargedFlavors& charged) {
  FlavorChoice choice;
  for (const auto& [pod_set, resources] : charged.by_pod_set) {
    for (const auto& [resource, flavor] : resources) {
      choice.allowed.insert(flavor.name);
      choice.excluded.insert(flavor.others.begin(), flavor.others.end());
    }
  }
  return choice;
}

bool could_hold(const ClusterQueue& queue, const Admission& admission,
                const FlavorChoice& flavors) {
  ClusterQueue idle = queue;
  idle.status = Json::object({{"conditions", queue.status["conditions"]}});
  for (ResourceGroup& group : idle.spec.groups) {
    for (FlavorQuotas& flavor : group.flavors) {
      for (auto& [resource, quota] : flavor.resources) {
        if (!queue.spec.cohort.empty())
          quota.nominal += quota.borrowing_limit.value_or(Quantity::largest());
      }
    }
  }
  return has_room(idle, {}, {}, total_of(admission), flavors);
}

QuotaEstimate::QuotaEstimate(RemoteClient& client) : client_(client) {
  client_.workloads.on_change([this](const auto& change) { on_copy_event(change); });
  client_.cluster_queues.on_change([this](const kube::Cache<ClusterQueue>::Change& change) {
    if (assumed_.contains(change.key().name)) assumed_.at(change.key().name).moved.clear();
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
  return queue != nullptr && could_hold(*queue, admission, flavors);
}

bool QuotaEstimate::has_room_for(const Workload& hub, const Admission& admission,
                                 const FlavorChoice& flavors) const {
  const ClusterQueue* queue = queue_for(hub);
  if (queue == nullptr) return false;
  Resources assumed;
  if (const auto found = assumed_.find(queue->meta.key.name); found != assumed_.end()) {
    assumed = found->second.expected;
    if (client_.cluster.now().steady - found->second.moved_at < kStatusLag)
      add(assumed, found->second.moved);
  }
  if (const auto itself = expected_.find(hub.meta.key); itself != expected_.end())
    subtract(assumed, itself->second.amounts);
  std::vector<const ClusterQueue*> cohort;
  if (!queue->spec.cohort.empty()) cohort = client_.cluster_queues.all();
  std::erase_if(cohort, [&](const ClusterQueue* other) {
    return other == queue || other->spec.cohort != queue->spec.cohort;
  });
  return has_room(*queue, cohort, assumed, total_of(admission), flavors);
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
  const Expected& added = expected_[hub.meta.key] = {queue->meta.key.name, total_of(admission)};
  add(assumed_[added.queue].expected, added.amounts);
}

void QuotaEstimate::cease_to_expect(const Key& workload) {
  if (const auto gone = expected_.extract(workload))
    subtract(assumed_[gone.mapped().queue].expected, gone.mapped().amounts);
}

void QuotaEstimate::on_copy_event(const kube::Cache<Workload>::Change& change) {
  const auto has_answer = [](const auto& copy) {
    return copy && copy->status.conditions.find(condition::kQuotaReserved) != nullptr;
  };
  if (has_answer(change.after)) cease_to_expect(change.key());
  if (has_answer(change.after) && !has_answer(change.before))
    answered_at_ = client_.cluster.now().steady;
  const bool held = change.before && change.before->status.reserved();
  const bool holds = change.after && change.after->status.reserved();
  if (held == holds || !client_.cluster.live()) return;
  const Admission& admission = *(holds ? change.after : change.before)->status.admission;
  AssumedUsage& assumed = assumed_[admission.cluster_queue];
  const SteadyTime now = client_.cluster.now().steady;
  if (now - std::exchange(assumed.moved_at, now) >= kStatusLag) assumed.moved.clear();
  (holds ? add : subtract)(assumed.moved, total_of(admission));
}

}  // namespace kferry::clusters

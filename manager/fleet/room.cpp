#include "manager/fleet/room.h"

#include <algorithm>

#include "common/api/names.h"

namespace kferry::fleet {
namespace {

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

bool counts(const FlavorQuotas& flavor, const ResourceGroup& group, const FlavorChoice& choice) {
  const auto is_allowed = [&](const FlavorQuotas& each) {
    return choice.allowed.contains(each.flavor);
  };
  return is_allowed(flavor) || (std::ranges::none_of(group.flavors, is_allowed) &&
                                !choice.excluded.contains(flavor.flavor));
}

// Nobody knows yet which flavors the unshown usage is in, so it counts against their sum.
bool group_has_room(const ClusterQueue& queue, std::span<const ClusterQueue* const> cohort,
                    const ResourceGroup& group, const Resources& assumed, const Resources& need,
                    const FlavorChoice& choice) {
  Resources in_all;
  bool one_will_do = std::ranges::none_of(group.covered, [&](const std::string& resource) {
    return amount_of(need, resource).positive();
  });
  for (const FlavorQuotas& flavor : group.flavors) {
    if (!counts(flavor, group, choice)) continue;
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

// What is free, and what would be if nothing ran.
std::pair<Quantity, Quantity> amounts_in(const ClusterQueue& queue,
                                         std::span<const ClusterQueue* const> cohort,
                                         const std::string& resource, const FlavorChoice& choice) {
  const auto group = std::ranges::find_if(queue.spec.groups, [&](const ResourceGroup& each) {
    return std::ranges::count(each.covered, resource) > 0;
  });
  if (group == queue.spec.groups.end()) {
    const Quantity any = resource == "pods" ? Quantity::largest() : Quantity{};
    return {any, any};
  }
  Quantity free;
  Quantity capacity;
  for (const FlavorQuotas& flavor : group->flavors) {
    if (!counts(flavor, *group, choice)) continue;
    free += std::max(free_in(queue, cohort, flavor, resource), Quantity{});
    Quantity lent;
    for (const ClusterQueue* other : cohort) {
      if (const Quota* theirs = quota_in(*other, flavor.flavor, resource))
        lent += theirs->lending_limit.value_or(theirs->nominal);
    }
    const Quota& own = flavor.resources.at(resource);
    capacity += own.nominal + std::min(lent, own.borrowing_limit.value_or(lent));
  }
  return {free, capacity};
}

}  // namespace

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

Resources total_reserved_in(const ClusterQueue& queue) {
  Resources total;
  for (const Json& flavor : queue.status["flavorsReservation"].items()) {
    for (const Json& each : flavor["resources"].items())
      total[each["name"].str()] += Quantity::from_json(each["total"]).value_or(Quantity{});
  }
  return total;
}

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

std::vector<const ClusterQueue*> siblings_of(const ClusterQueue& queue,
                                             std::vector<const ClusterQueue*> all) {
  std::erase_if(all, [&](const ClusterQueue* other) {
    return other == &queue || queue.spec.cohort.empty() || other->spec.cohort != queue.spec.cohort;
  });
  return all;
}

std::string Room::pool_of(const ClusterQueue& queue) {
  return queue.spec.cohort.empty() ? queue.meta.key.name : "/" + queue.spec.cohort;
}

Room Room::of(const ClusterQueue& queue, std::span<const ClusterQueue* const> cohort,
              const Resources& assumed, const ClusterQueue& hubs,
              const scheduler::Listers& listers) {
  Room room{.pool = pool_of(queue),
            .preempts = queue.spec.preemption.within_queue != PreemptionPolicy::Never};
  for (const ResourceGroup& group : hubs.spec.groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      const ResourceFlavor* object = listers.flavors.named(flavor.flavor);
      FlavorChoice choice;
      // A lone flavor without labels stands for any node.
      if (group.flavors.size() > 1 || (object != nullptr && !object->node_labels.empty())) {
        choice.allowed = {flavor.flavor};
        for (const FlavorQuotas& other : group.flavors) choice.excluded.insert(other.flavor);
      }
      for (const std::string& resource : group.covered) {
        const auto [free, capacity] = amounts_in(queue, cohort, resource, choice);
        room.free[{flavor.flavor, resource}] =
            std::clamp(free - amount_of(assumed, resource), Quantity{}, capacity);
        room.capacity[{flavor.flavor, resource}] = capacity;
      }
    }
  }
  return room;
}

double times_it_fits(const Usage& need, const Usage& room) {
  double times = std::numeric_limits<double>::max();
  for (const auto& [key, amount] : need) {
    if (amount.positive()) times = std::min(times, amount_in(room, key).over(amount));
  }
  return times;
}

Usage shortfall_of(const Usage& need, const Usage& free) {
  Usage lacking;
  for (const auto& [key, amount] : need) {
    if (amount > amount_in(free, key)) lacking[key] = amount - amount_in(free, key);
  }
  return lacking;
}

}  // namespace kferry::fleet

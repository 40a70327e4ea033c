#include "common/admission/assignment.h"

#include <algorithm>
#include <array>

#include "common/admission/flavor_match.h"
#include "common/api/text.h"

namespace kferry::admission {
namespace {

// From the least hope to the most. A pod set's reason is that of its best flavor.
enum class Obstacle { NoMatchingFlavor, ExceedsMaxQuota, WaitingForQuota, None };

struct Search {
  const ClusterQueue& queue;
  const Usage& in_use;
  const Catalog& catalog;
  Usage earlier_pod_sets;
  std::vector<std::string> causes;

  Obstacle try_flavor(const PodSetDemand& pod_set, const Resources& wanted,
                      const FlavorQuotas& quotas) {
    if (auto cause = flavor_mismatch(pod_set, *catalog.flavors.named(quotas.flavor))) {
      causes.push_back(std::move(*cause));
      return Obstacle::NoMatchingFlavor;
    }
    Obstacle worst = Obstacle::None;
    for (const auto& [resource, amount] : wanted) {
      const FlavorResource key{quotas.flavor, resource};
      const Quantity capacity = quotas.resources.at(resource).nominal;
      const Quantity earlier = amount_in(earlier_pod_sets, key);
      const Quantity unused = std::max(capacity - amount_in(in_use, key), Quantity{});
      if (earlier + amount > capacity) {
        worst = Obstacle::ExceedsMaxQuota;
        causes.push_back(fmt::format(
            "insufficient quota for {} in flavor {}, previously considered podsets requests ({}) + "
            "current podset request ({}) > maximum capacity ({})",
            resource, quotas.flavor, earlier.format(resource), amount.format(resource),
            capacity.format(resource)));
      } else if (earlier + amount > unused) {
        worst = std::min(worst, Obstacle::WaitingForQuota);
        causes.push_back(
            fmt::format("insufficient unused quota for {} in flavor {}, {} more needed", resource,
                        quotas.flavor, (earlier + amount - unused).format(resource)));
      }
    }
    return worst;
  }

  Obstacle assign(const PodSetDemand& pod_set, PodSetAssignment& assignment) {
    Resources unassigned;
    for (const auto& [name, amount] : pod_set.per_pod)
      unassigned[name] = amount.times(pod_set.count);
    for (const ResourceGroup& group : queue.spec.groups) {
      Resources wanted;
      for (const std::string& resource : group.covered) {
        if (resource == "pods") wanted[resource] = Quantity::units(pod_set.count);
        wanted.insert(unassigned.extract(resource));
      }
      if (wanted.empty()) continue;
      Obstacle best = Obstacle::NoMatchingFlavor;
      for (const FlavorQuotas& quotas : group.flavors) {
        best = std::max(best, try_flavor(pod_set, wanted, quotas));
        if (best != Obstacle::None) continue;
        for (const auto& [resource, amount] : wanted) {
          assignment.flavors[resource] = quotas.flavor;
          assignment.usage[resource] = amount;
          earlier_pod_sets[{quotas.flavor, resource}] += amount;
        }
        break;
      }
      if (best != Obstacle::None) return best;
      causes.clear();
    }
    for (const auto& [resource, amount] : unassigned) {
      if (!amount.positive()) continue;
      causes.push_back(fmt::format("resource {} unavailable in ClusterQueue", resource));
    }
    return causes.empty() ? Obstacle::None : Obstacle::NoMatchingFlavor;
  }
};

}  // namespace

std::expected<Admission, Explanation> assign_flavors(const Demand& demand,
                                                     const ClusterQueue& queue, const Usage& in_use,
                                                     const Catalog& catalog) {
  constexpr std::array kReasons{"NoMatchingFlavor", "ExceedsMaxQuota", "WaitingForQuota"};
  Search search{queue, in_use, catalog};
  Admission admission{.cluster_queue = queue.meta.key.name};
  for (const PodSetDemand& pod_set : demand.pod_sets) {
    admission.pod_sets.push_back({.name = pod_set.name, .count = pod_set.count});
    const Obstacle obstacle = search.assign(pod_set, admission.pod_sets.back());
    if (obstacle == Obstacle::None) continue;
    std::ranges::sort(search.causes);
    return std::unexpected(Explanation{kReasons[static_cast<size_t>(obstacle)],
                                       fmt::format("couldn't assign flavors to pod set {}: {}",
                                                   pod_set.name, join(search.causes, ", "))});
  }
  return admission;
}

}  // namespace kferry::admission

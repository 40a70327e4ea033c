#include "common/fit/topology/placement.h"

#include <algorithm>

#include "common/fit/topology/domain_selector.h"

namespace kferry::fit {
namespace {

// Each costs a look at every node.
constexpr size_t kMostDomainsTriedForAGroup = 64;

std::string why_no_room(const PodSetRequest& pod_set, int64_t most) {
  const Slicings slices = pod_set.request->slices;
  const int64_t size = slices.empty() ? 1 : slices.front().size;
  const std::string what =
      fmt::format("{} {}(s)", (pod_set.count + size - 1) / size, size == 1 ? "pod" : "slice");
  const std::string& name = pod_set.tree->topology().meta.key.name;
  const std::string& exclusions = pod_set.tree->exclusions();
  if (most == 0) {
    return fmt::format("topology \"{}\" doesn't allow to fit any of {}{}", name, what, exclusions);
  }
  return fmt::format("topology \"{}\" allows to fit only {} out of {}{}", name, most / size, what,
                     exclusions);
}

// The depths at which one domain is sought for all the Pods: from `first` down to `last`.
std::pair<size_t, size_t> depths_for(const PodSetRequest& pod_set, const Path& within) {
  const size_t first = pod_set.tree->depth_of(pod_set.request->level);
  const bool required = pod_set.request->mode == TopologyRequest::Mode::Required;
  return {first, required ? first : std::min(within.size(), first)};
}

std::expected<PodsByDomain, std::string> choose_domains(const PodSetRequest& pod_set,
                                                        const UsageOverlay& overlay,
                                                        const Path& within) {
  const TopologyTree& tree = *pod_set.tree;
  const Slicings slices = pod_set.request->slices;
  const DomainSelector selector(tree, tree.capacities(overlay, slices));
  if (!has_level(*pod_set.request)) {
    const int64_t most = selector.most_at(0, {});
    if (most < pod_set.count) return std::unexpected(why_no_room(pod_set, most));
    const std::string& level =
        slices.empty() ? tree.topology().levels.back() : slices.front().level;
    return selector.fill_gaps(tree.depth_of(level), pod_set.count);
  }
  const auto [first, last] = depths_for(pod_set, within);
  for (size_t depth = first + 1; depth-- > last;) {
    const std::vector<size_t> fitting = selector.fitting(depth, within, pod_set.count);
    if (!fitting.empty()) return selector.pack(fitting.front(), pod_set.count);
  }
  return std::unexpected(why_no_room(pod_set, selector.most_at(last, within)));
}

class Placer {
 public:
  Placer(std::span<const PodSetRequest> pod_sets, UsageOverlay overlay)
      : pod_sets_(pod_sets), overlay_(std::move(overlay)), assignments_(pod_sets.size()) {
    overlay_.added.push_back(&placed_);
  }

  std::expected<std::vector<TopologyAssignment>, NoRoom> run() {
    std::vector<bool> done(pod_sets_.size());
    for (size_t i = 0; i < pod_sets_.size(); ++i) {
      if (done[i]) continue;
      const std::vector<size_t> group = group_of(i);
      for (const size_t member : group) done[member] = true;
      if (auto failed = group.size() > 1 ? place_group(group) : place_each(group, {})) {
        return std::unexpected(std::move(*failed));
      }
    }
    return std::move(assignments_);
  }

 private:
  // The largest first, since it is the hardest to place.
  std::vector<size_t> group_of(size_t first) const {
    const PodSetRequest& pod_set = pod_sets_[first];
    std::vector<size_t> group{first};
    if (pod_set.request->group.empty() || !has_level(*pod_set.request)) return group;
    for (size_t i = first + 1; i < pod_sets_.size(); ++i) {
      const PodSetRequest& other = pod_sets_[i];
      if (other.request->group == pod_set.request->group &&
          other.request->mode == pod_set.request->mode &&
          other.request->level == pod_set.request->level &&
          &other.tree->topology() == &pod_set.tree->topology()) {
        group.push_back(i);
      }
    }
    std::ranges::sort(group, {}, [&](size_t i) { return std::pair(-pod_sets_[i].count, i); });
    return group;
  }

  // All or none.
  std::optional<NoRoom> place_each(std::span<const size_t> members, const Path& within) {
    const DomainUsage before = placed_;
    for (const size_t i : members) {
      const auto counts = choose_domains(pod_sets_[i], overlay_, within);
      if (!counts) {
        placed_ = before;
        return NoRoom{i, counts.error()};
      }
      assignments_[i] = assignment_of(*pod_sets_[i].tree, *counts);
      placed_.add(assignments_[i], pod_sets_[i].tree->constraints().tas_requests());
    }
    return {};
  }

  std::optional<NoRoom> place_group(std::span<const size_t> group) {
    const PodSetRequest& largest = pod_sets_[group.front()];
    const TopologyTree& tree = *largest.tree;
    const DomainSelector selector(tree, tree.capacities(overlay_, largest.request->slices));
    const auto [first, last] = depths_for(largest, {});
    std::optional<NoRoom> failure;
    for (size_t depth = first + 1; depth-- > last;) {
      std::vector<size_t> fitting = selector.fitting(depth, {}, largest.count);
      // The tightest are the best, but the roomiest are the likeliest to hold the others too.
      if (constexpr auto kHalf = static_cast<ptrdiff_t>(kMostDomainsTriedForAGroup / 2);
          fitting.size() > kMostDomainsTriedForAGroup) {
        fitting.erase(fitting.begin() + kHalf, fitting.end() - kHalf);
      }
      for (const size_t domain : fitting) {
        failure = place_each(group, tree.domains()[domain].path);
        if (!failure) return {};
      }
    }
    if (!failure) return NoRoom{group.front(), why_no_room(largest, selector.most_at(last, {}))};
    failure->why += ", beside the rest of group " + largest.request->group;
    return failure;
  }

  std::span<const PodSetRequest> pod_sets_;
  UsageOverlay overlay_;
  DomainUsage placed_;
  std::vector<TopologyAssignment> assignments_;
};

}  // namespace

std::expected<std::vector<TopologyAssignment>, NoRoom> place(
    std::span<const PodSetRequest> pod_sets, UsageOverlay overlay) {
  auto placed = Placer(pod_sets, overlay).run();
  if (placed || placed.error().pod_set == 0) return placed;
  // Small Pods may have taken the only room that the large ones of a later pod set could use.
  const std::vector<PodSetRequest> backwards(pod_sets.rbegin(), pod_sets.rend());
  auto second = Placer(backwards, std::move(overlay)).run();
  if (!second) return placed;
  std::ranges::reverse(*second);
  return second;
}

}  // namespace kferry::fit

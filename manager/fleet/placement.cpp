#include "manager/fleet/placement.h"

namespace kferry::fleet {

OpenTiers OpenTiers::of(std::span<const Tier> tiers, const std::set<size_t>& usable,
                        Duration waited) {
  OpenTiers open;
  bool has_hope = false;
  for (const Tier& tier : tiers) {
    const bool is_open = !has_hope || waited >= tier.after;
    has_hope = has_hope || usable.contains(open.is_open.size());
    open.is_open.push_back(is_open);
    if (!is_open)
      open.next_opens_after = std::min(tier.after, open.next_opens_after.value_or(tier.after));
  }
  return open;
}

}  // namespace kferry::fleet

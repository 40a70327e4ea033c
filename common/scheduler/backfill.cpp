#include "common/scheduler/backfill.h"

#include <algorithm>

namespace kferry::scheduler {

BackfillWindow BackfillWindow::of(const Usage& need, const Usage& free,
                                  std::vector<Release> releases, WallTime now) {
  std::ranges::sort(releases, {}, &Release::at);
  Usage room = free;
  WallTime at = now;
  for (const Release& each : releases) {
    if (each.at > at && covers(room, need)) break;
    add(room, *each.usage);
    at = std::max(at, each.at);
  }
  BackfillWindow window;
  if (covers(room, need)) window.free_by = at;
  for (const auto& [key, amount] : need) {
    if (amount.positive())
      window.spare[key] = amount_in(window.free_by ? room : free, key) - amount;
  }
  return window;
}

bool BackfillWindow::admits(const Usage& usage, std::optional<WallTime> end) const {
  if (end && free_by && *end <= *free_by) return true;
  return std::ranges::all_of(spare, [&](const auto& each) {
    const Quantity taken = amount_in(usage, each.first);
    return !taken.positive() || taken <= each.second;
  });
}

}  // namespace kferry::scheduler

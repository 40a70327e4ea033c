#include "manager/fleet/holds.h"

#include <algorithm>
#include <set>

namespace kferry::fleet {

std::map<Key, HoldOption> assign_holds(std::vector<Applicant> applicants, size_t most) {
  std::ranges::sort(applicants, [](const Applicant& a, const Applicant& b) {
    return std::tie(b.priority, a.fair_standing, b.need, a.key) <
           std::tie(a.priority, b.fair_standing, a.need, b.key);
  });
  // A worker that is half emptied for one job is taken from it only if that loses its hold anyway,
  // or there is no other.
  std::set<std::string> kept;
  for (const Applicant& each : std::span(applicants).first(std::min(most, applicants.size()))) {
    if (each.holds) kept.insert(each.holds->cluster);
  }
  std::set<std::string> taken;
  std::map<Key, HoldOption> granted;
  for (const Applicant& each : applicants) {
    if (granted.size() == most) break;
    const bool keeps = each.holds && !taken.contains(each.holds->cluster);
    std::vector<HoldOption> options = keeps ? std::vector{*each.holds} : each.options();
    std::erase_if(options, [&](const HoldOption& it) { return taken.contains(it.cluster); });
    const auto best = std::ranges::min_element(options, {}, [&](const HoldOption& it) {
      return std::tuple(kept.contains(it.cluster), it.free_by.value_or(WallTime::max()), -it.fits);
    });
    if (best == options.end()) continue;
    taken.insert(best->cluster);
    granted.emplace(each.key, *best);
  }
  return granted;
}

}  // namespace kferry::fleet

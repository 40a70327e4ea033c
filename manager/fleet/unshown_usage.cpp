#include "manager/fleet/unshown_usage.h"

#include <algorithm>

namespace kferry::fleet {

Quantity UnshownUsage::theirs_in(const Account& account, const Quantity& shown,
                                 SteadyTime now) const {
  Range counted{account.ours, account.ours};
  if (!is_at_rest(now)) {
    counted = {std::min(account.recent.least, account.earlier.least),
               std::max(account.recent.most, account.earlier.most)};
  }
  return std::max(std::clamp(account.theirs, shown - counted.most, shown - counted.least),
                  Quantity{});
}

void UnshownUsage::learn_from_status(SteadyTime now) {
  if (shown_at_ && now - *shown_at_ < kCopyLag) return;
  for (auto& [resource, account] : accounts_)
    account.theirs = theirs_in(account, amount_of(shown_, resource), now);
}

void UnshownUsage::set_status(Resources shown, SteadyTime now) {
  if (shown == shown_) return;
  learn_from_status(now);
  shown_ = std::move(shown);
  shown_at_ = now;
  for (const auto& [resource, amount] : shown_) accounts_.try_emplace(resource);
}

void UnshownUsage::move(const Resources& amounts, SteadyTime now) {
  learn_from_status(now);
  const bool was_at_rest = is_at_rest(now);
  if (was_at_rest || now - period_began_ >= kStatusLag) {
    period_began_ = now;
    for (auto& [resource, account] : accounts_) {
      const Range unchanged{account.ours, account.ours};
      account.earlier = was_at_rest ? unchanged : account.recent;
      account.recent = unchanged;
    }
  }
  moved_at_ = now;
  for (const auto& [resource, amount] : amounts) {
    Account& account = accounts_[resource];
    account.ours += amount;
    account.recent = {std::min(account.recent.least, account.ours),
                      std::max(account.recent.most, account.ours)};
  }
}

void UnshownUsage::forget_past() {
  shown_at_.reset();
  moved_at_.reset();
}

Resources UnshownUsage::at(SteadyTime now) const {
  Resources unshown;
  for (const auto& [resource, shown] : shown_) {
    const Account& account = accounts_.at(resource);
    const Quantity off = account.ours + theirs_in(account, shown, now) - shown;
    if (off != Quantity{}) unshown.emplace(resource, off);
  }
  return unshown;
}

}  // namespace kferry::fleet

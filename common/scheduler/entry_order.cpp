#include "common/scheduler/entry_order.h"

#include <algorithm>

namespace kferry::scheduler {

bool EntryOrder::SortKey::operator<(const SortKey& other) const {
  if (borrowing != other.borrowing) return borrowing < other.borrowing;
  return share != other.share ? share < other.share : entry->position < other.entry->position;
}

EntryOrder::EntryOrder(std::span<Entry> entries, bool fair_sharing) {
  for (Entry& entry : entries) {
    const QuotaNode& queue = entry.node();
    if (fair_sharing && queue.parent != nullptr) {
      members_of(*queue.parent).queues.push_back(sort_key_of(entry, queue));
    } else if (!entry.goes_first) {
      top_.push_back({.borrowing = entry.assignment->borrow_height, .entry = &entry});
    }
  }
  std::sort(top_.rbegin(), top_.rend());
  for (auto& [node, members] : by_cohort_) std::sort(members.queues.begin(), members.queues.end());
  for (const auto& [node, members] : by_cohort_) {
    if (node->parent == nullptr) push_best_of(*node);
  }
}

EntryOrder::CohortEntries& EntryOrder::members_of(const QuotaNode& cohort) {
  const auto [members, is_new] = by_cohort_.try_emplace(&cohort);
  if (is_new && cohort.parent != nullptr) members_of(*cohort.parent).cohorts.push_back(&cohort);
  return members->second;
}

EntryOrder::SortKey EntryOrder::sort_key_of(Entry& entry, const QuotaNode& at) {
  const Usage& usage = entry.assignment->usage;
  const AssumedUsage admitted(entry.node(), usage);
  return {at.borrows_any(usage) ? 1 : 0, at.share(), &entry};
}

Entry* EntryOrder::best_under(const QuotaNode& cohort) const {
  const CohortEntries& members = by_cohort_.at(&cohort);
  SortKey best = members.queues.empty() ? SortKey{} : members.queues.front();
  for (const QuotaNode* member : members.cohorts) {
    Entry* theirs = best_under(*member);
    if (theirs == nullptr) continue;
    const SortKey key = sort_key_of(*theirs, *member);
    if (best.entry == nullptr || key < best) best = key;
  }
  return best.entry;
}

void EntryOrder::push_best_of(const QuotaNode& root) {
  const SortKey key{.entry = best_under(root)};
  if (key.entry != nullptr)
    top_.insert(std::lower_bound(top_.rbegin(), top_.rend(), key).base(), key);
}

Entry* EntryOrder::next() {
  if (last_tree_ != nullptr) push_best_of(*std::exchange(last_tree_, nullptr));
  if (top_.empty()) return nullptr;
  Entry* entry = top_.back().entry;
  top_.pop_back();
  const QuotaNode& queue = entry->node();
  if (const auto members = by_cohort_.find(queue.parent); members != by_cohort_.end()) {
    members->second.queues.pop_front();
    last_tree_ = &queue.root();
  }
  return entry;
}

}  // namespace kferry::scheduler

#include "common/scheduler/share_order.h"

#include <algorithm>
#include <utility>

namespace kferry::scheduler {

void ShareOrder::add_all() {
  push(queues_.emplace_back(Queue{&own_}));
  for (const auto& [rank, node] : candidates_.borrowers()) {
    if (!candidates_.may_reclaim_from(rank)) break;
    if (node != &own_) push(queues_.emplace_back(Queue{node}));
  }
}

void ShareOrder::add(const Victim& victim) {
  push(queues_.emplace_back(Queue{.node = victim.queue, .is_read = true, .victims = {victim}}));
}

ShareOrder::Queue* ShareOrder::pop() {
  const Queue* first = first_under(nullptr);
  return first != nullptr ? &pop_heap(members_of(first->node->parent)) : nullptr;
}

void ShareOrder::push(Queue& queue) {
  if (queue.node != &own_ && !queue.node->borrows_any()) return;
  queue.share = queue.node->share();
  push_heap(members_of(queue.node->parent), queue);
}

ShareOrder::Members& ShareOrder::members_of(const QuotaNode* cohort) {
  const auto [members, is_new] = by_cohort_.try_emplace(cohort);
  if (is_new && cohort != nullptr) members_of(cohort->parent).cohorts.push_back(cohort);
  return members->second;
}

bool ShareOrder::gives_later(const Queue& a, const Queue& b) const {
  if (a.share != b.share) return a.share < b.share;
  // Their victims decide between equal shares, so one that is not read yet has to come up first.
  return a.is_read && b.is_read ? has_later_victim(a, b) : a.is_read;
}

bool ShareOrder::has_later_victim(const Queue& a, const Queue& b) const {
  if (a.node == &own_ || b.node == &own_) return b.node != &own_;
  return b.victims.back().reservation->rank() < a.victims.back().reservation->rank();
}

void ShareOrder::push_heap(Members& members, Queue& queue) const {
  members.heap.push_back(&queue);
  std::ranges::push_heap(members.heap, [&](Queue* a, Queue* b) { return gives_later(*a, *b); });
}

ShareOrder::Queue& ShareOrder::pop_heap(Members& members) const {
  std::ranges::pop_heap(members.heap, [&](Queue* a, Queue* b) { return gives_later(*a, *b); });
  Queue& queue = *members.heap.back();
  members.heap.pop_back();
  return queue;
}

ShareOrder::Queue* ShareOrder::first_queue_in(Members& members) const {
  while (!members.heap.empty() && !members.heap.front()->is_read) {
    Queue& queue = pop_heap(members);
    CandidateList list;
    candidates_.append(*queue.node, list);
    queue.is_read = true;
    queue.victims.reserve(list.size());
    for (auto it = list.rbegin(); it != list.rend(); ++it) queue.victims.push_back(it->victim);
    if (!list.empty()) push_heap(members, queue);
  }
  return members.heap.empty() ? nullptr : members.heap.front();
}

ShareOrder::Queue* ShareOrder::first_under(const QuotaNode* cohort) {
  Members& members = members_of(cohort);
  Queue* best = first_queue_in(members);
  // Of a cohort and a queue with equal shares, the cohort gives.
  std::pair best_key(best != nullptr ? best->share : Share{}, false);
  for (const QuotaNode* member : members.cohorts) {
    if (!own_.is_under(*member) && !member->borrows_any()) continue;
    Queue* theirs = first_under(member);
    if (theirs == nullptr) continue;
    const std::pair key(member->share(), true);
    if (best == nullptr || key > best_key ||
        (key == best_key && has_later_victim(*best, *theirs))) {
      best = theirs;
      best_key = key;
    }
  }
  return best;
}

}  // namespace kferry::scheduler

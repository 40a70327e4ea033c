#include "common/scheduler/prefetch.h"

#include <cstddef>
#include <span>

namespace kferry::scheduler {
namespace {

constexpr size_t kCacheLine = 64;
// A pointer is followed so many tries after the object that holds it was asked for.
constexpr size_t kLead = 2;

template <typename T>
void prefetch(const T& object) {
  const char* bytes = reinterpret_cast<const char*>(&object);
  for (size_t at = 0; at < sizeof(T); at += kCacheLine) __builtin_prefetch(bytes + at);
  __builtin_prefetch(bytes + sizeof(T) - 1);
}

// A set keeps its links just before each element.
template <typename Set>
void prefetch_first(const Set& set) {
  if (set.empty()) return;
  __builtin_prefetch(reinterpret_cast<const char*>(&*set.begin()) - 4 * sizeof(void*));
  prefetch(*set.begin());
}

void prefetch_parts(const ClusterQueueState& queue) {
  prefetch(*queue.node);
  prefetch(queue.object->spec.preemption);
  prefetch(queue.object->spec.strict_fifo);
  if (queue.claim) prefetch(*queue.claim->assignment);
}

// A preemptor that went first may have been admitted, and its class be gone.
bool is_to_be_tried(const Entry* entry) {
  return entry != nullptr && entry->handle && !entry->goes_first;
}

}  // namespace

void prefetch_queues(std::span<ClusterQueueState* const> coming) {
  if (coming.size() <= 8 * kLead) return;
  const ClusterQueueState& later = *coming[8 * kLead];
  prefetch(later.pending);
  prefetch(later.usage_version);
  if (const PendingQueue::Place* place = coming[4 * kLead]->pending.guess_next()) prefetch(*place);
}

void prefetch_heads(std::span<const Head> coming) {
  if (coming.size() <= 3 * kLead) return;
  prefetch(*coming[3 * kLead].place->handle);
  prefetch_parts(*coming[3 * kLead].queue);
  const auto members_of = [&](size_t at) -> auto& {
    return coming[at].place->handle->second.members;
  };
  prefetch_first(members_of(2 * kLead));
  prefetch(members_of(kLead).begin()->info->workload);
  const Meta& meta = members_of(1).begin()->info->workload->meta;
  prefetch(meta.uid);
  prefetch(meta.labels);
}

void prefetch_entries(const EntryOrder& order) {
  if (const Entry* entry = order.peek(4 * kLead); is_to_be_tried(entry)) {
    prefetch(entry->queue->claim);
    prefetch(**entry->handle);
    prefetch(*entry->position.info);
  }
  if (const Entry* entry = order.peek(2 * kLead); is_to_be_tried(entry)) {
    prefetch_parts(*entry->queue);
    prefetch(*(*entry->handle)->second.place);
    prefetch_first((*entry->handle)->second.members);
  }
}

}  // namespace kferry::scheduler

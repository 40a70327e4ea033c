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
  for (const auto& classes : queue.pending.by_state()) prefetch_first(classes);
  if (queue.claim) prefetch(*queue.claim->assignment);
}

void prefetch_heads(const ClusterQueueState& queue) {
  for (const auto& classes : queue.pending.by_state()) {
    if (classes.empty()) continue;
    const auto& [position, handle] = *classes.begin();
    prefetch(*handle);
    prefetch(position.info->workload);
  }
}

void prefetch_workloads(const ClusterQueueState& queue) {
  for (const auto& classes : queue.pending.by_state()) {
    if (classes.empty()) continue;
    const auto& [position, handle] = *classes.begin();
    prefetch_first(handle->second.members);
    prefetch(position.info->workload->meta.uid);
    prefetch(position.info->workload->meta.labels);
  }
}

// A preemptor that went first may have been admitted, and its class be gone.
bool is_to_be_tried(const Entry* entry) {
  return entry != nullptr && entry->handle && !entry->goes_first;
}

}  // namespace

void prefetch_queues(std::span<ClusterQueueState* const> coming) {
  if (coming.size() <= 4 * kLead) return;
  prefetch(*coming[4 * kLead]);
  prefetch_parts(*coming[3 * kLead]);
  prefetch_heads(*coming[2 * kLead]);
  prefetch_workloads(*coming[kLead]);
}

void prefetch_entries(const EntryOrder& order) {
  if (const Entry* entry = order.peek(4 * kLead); is_to_be_tried(entry)) {
    prefetch(*entry->queue);
    prefetch(**entry->handle);
    prefetch(*entry->position.info);
  }
  if (const Entry* entry = order.peek(2 * kLead); is_to_be_tried(entry)) {
    prefetch_parts(*entry->queue);
    prefetch_first((*entry->handle)->second.members);
  }
}

}  // namespace kferry::scheduler

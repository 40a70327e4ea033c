// The Workloads that wait in one ClusterQueue, in order of priority and age. Under admission fair
// sharing, their LocalQueues' scores come before both.
//
// Those with equal demands form an equivalence class. If the first of a class does not fit, none of
// it does, so the whole class is inadmissible, and freed quota costs one try for each class.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>

#include "common/scheduler/demand.h"

namespace kferry::scheduler {

class ChangeTracker;
struct KnownAssignments;
struct WorkloadInfo;

// A Workload's place in its queue. The smaller goes first.
struct QueuePosition {
  int64_t priority = 0;
  WallTime since;
  // Timestamps are whole seconds; within one, the order in which the server stored them counts.
  uint64_t arrival = 0;
  const Key* key = nullptr;
  WorkloadInfo* info = nullptr;

  bool operator<(const QueuePosition& other) const;
};

class PendingQueue {
 public:
  // When only the amounts in a class's message change, just this many of its Workloads are updated.
  // Updating all would cost a write for each of them every time that any job ended.
  static constexpr size_t kMaxMessageUpdates = 8;

  enum class State { Active, Inadmissible, Blocking };

  struct EquivalenceClass {
    std::set<QueuePosition> members;
    State state = State::Active;
    // From when it was last found inadmissible.
    std::shared_ptr<const Explanation> last_explanation;
    std::weak_ptr<KnownAssignments> known;  // AssignmentMemo
    std::set<QueuePosition> unexplained;
  };
  using Handle = std::map<Demand, EquivalenceClass>::iterator;

  explicit PendingQueue(ChangeTracker& changes) : changes_(changes) {}

  Handle push(Demand demand, const QueuePosition& position);
  void erase(Handle handle, const QueuePosition& position);

  // The class to try next.
  std::optional<Handle> next() const;
  const std::map<Demand, EquivalenceClass>& classes() const { return classes_; }
  const std::array<std::map<QueuePosition, Handle>, 3>& by_state() const { return by_state_; }

  // The classes behind it go ahead.
  void mark_inadmissible(Handle handle, const std::shared_ptr<const Explanation>& why);
  // All that are behind its first Workload wait too.
  void mark_blocking(Handle handle, const Explanation& why);
  // For the Workloads that have no explanation, since they have not been tried.
  void explain_untried(const Explanation& why);
  // Something was freed, so every class deserves another try.
  void requeue_inadmissible();

 private:
  std::map<QueuePosition, Handle>& index(State state) {
    return by_state_[static_cast<size_t>(state)];
  }
  void set_state(Handle handle, State state);

  ChangeTracker& changes_;
  std::map<Demand, EquivalenceClass> classes_;
  // Classes by the position of their first Workload.
  std::array<std::map<QueuePosition, Handle>, 3> by_state_;
  std::set<EquivalenceClass*> with_unexplained_;
};

}  // namespace kferry::scheduler

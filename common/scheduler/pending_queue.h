// The Workloads that wait in one ClusterQueue, in order of priority and age. Under admission fair
// sharing, their LocalQueues' scores come before both.
//
// Those with equal demands form an equivalence class. If the first of a class does not fit, none of
// it does, so the whole class is inadmissible, and freed quota costs one try for each class.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "common/scheduler/demand.h"
#include "common/scheduler/shortage.h"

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

  struct Place;
  struct EquivalenceClass {
    std::set<QueuePosition> members;
    Place* place = nullptr;
    // From when it was last found inadmissible.
    std::shared_ptr<const Explanation> last_explanation;
    std::weak_ptr<KnownAssignments> known;  // AssignmentMemo
    std::set<QueuePosition> unexplained;
  };
  using Handle = std::map<Demand, EquivalenceClass>::iterator;

  // A try that found too little quota, and told all members of the class.
  struct FailedTry {
    uint64_t busy_period = 0;  // See RootCohort.
    bool holds_back_quota = false;
    uint64_t usage_version = 0;  // Its ClusterQueue's, when the shortage was found.
    std::optional<Shortage> shortage;
  };

  // A class in the order of the queue, with all that it takes to pass over it.
  struct Place {
    Handle handle;
    const PastUsage* past_usage = nullptr;
    State state = State::Active;
    uint64_t round = 0;  // In any later one it is active.
    FailedTry failed;    // Forgotten when a member is told something else, or nothing yet.
  };
  using Order = std::map<QueuePosition, Place>;

  explicit PendingQueue(ChangeTracker& changes) : changes_(changes) {}

  Handle push(Demand demand, const QueuePosition& position);
  void erase(Handle handle, const QueuePosition& position);

  // The class to try next, or null.
  Place* next();
  bool is_inadmissible(Handle handle) const { return is_inadmissible(*handle->second.place); }
  const std::map<Demand, EquivalenceClass>& classes() const { return classes_; }
  // Right after a requeue, the one that next() will give; otherwise null. It reads no class.
  const Place* guess_next() const {
    return passed_ || order_.empty() ? nullptr : &order_.begin()->second;
  }

  // The classes behind it go ahead.
  void mark_inadmissible(Handle handle, const std::shared_ptr<const Explanation>& why);
  // The same, with the explanation that it has.
  void keep_inadmissible(Place& place) { set_state(place, State::Inadmissible); }
  // All that are behind its first Workload wait too.
  void mark_blocking(Handle handle, const Explanation& why);
  // For the Workloads that have no explanation, since they have not been tried.
  void explain_untried(const Explanation& why);
  // Something was freed, so every class deserves another try.
  void requeue_inadmissible();

 private:
  State state_of(const Place& place) const {
    return place.round == round_ ? place.state : State::Active;
  }
  bool is_inadmissible(const Place& place) const { return state_of(place) == State::Inadmissible; }
  void set_state(Place& place, State state);
  Order::node_type take_out(const QueuePosition& position);
  void move_class(const QueuePosition& from, const QueuePosition& to);
  void note_if_overtaking(const QueuePosition& position, Place& place);
  // Among the overtaking, and those from `rest` on that are not inadmissible.
  Place* with_lowest_score(Order::iterator rest);

  // Classes by the position of their first Workload. A requeue starts a new round and reads none.
  Order order_;
  uint64_t round_ = 1;
  // Up to this one all are inadmissible, except those that have come in front of it since.
  std::optional<Order::iterator> passed_;
  std::map<QueuePosition, Place*> overtaking_;
  ChangeTracker& changes_;
  std::map<Demand, EquivalenceClass> classes_;
  std::set<EquivalenceClass*> with_unexplained_;
};

}  // namespace kferry::scheduler

#include "common/scheduler/pending_queue.h"

#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "common/api/names.h"
#include "common/scheduler/change_tracker.h"

namespace kferry::scheduler {

namespace {

// An edit of its queue, or a restart, has made the scheduler forget what it said.
bool shows_already(const WorkloadInfo& info, const Explanation& why) {
  if (info.decision.wait || !why.is_transient()) return false;
  const Condition* stored = info.workload->status.conditions.find(condition::kQuotaReserved);
  return stored != nullptr && stored->reason == why.reason &&
         stored->observed_generation == info.workload->meta.generation;
}

}  // namespace

bool QueuePosition::operator<(const QueuePosition& other) const {
  if (priority != other.priority) return priority > other.priority;
  if (since != other.since) return since < other.since;
  if (arrival != other.arrival) return arrival < other.arrival;
  return key != other.key && *key < *other.key;
}

PendingQueue::Handle PendingQueue::push(Demand demand, const QueuePosition& position) {
  const auto handle = classes_.try_emplace(std::move(demand)).first;
  EquivalenceClass& equivalents = handle->second;
  // Age can decide whom a Workload may preempt, so a new first member gets its own try.
  if (equivalents.members.empty()) {
    const Place place{handle, handle->first.past_usage.get()};
    equivalents.place = &order_.emplace(position, place).first->second;
    note_if_overtaking(position, *equivalents.place);
  } else if (position < *equivalents.members.begin()) {
    equivalents.place->state = State::Active;
    move_class(*equivalents.members.begin(), position);
  }
  equivalents.members.insert(equivalents.members.end(), position);
  if (is_inadmissible(handle)) {
    changes_.explain(*position.info, equivalents.last_explanation);
  } else {
    equivalents.place->failed = {};
    equivalents.unexplained.insert(equivalents.unexplained.end(), position);
    with_unexplained_.insert(&equivalents);
  }
  return handle;
}

void PendingQueue::erase(Handle handle, const QueuePosition& position) {
  EquivalenceClass& equivalents = handle->second;
  const bool was_first = equivalents.members.begin()->key == position.key;
  equivalents.members.erase(position);
  equivalents.unexplained.erase(position);
  if (!was_first) return;
  if (equivalents.members.empty()) {
    take_out(position);
    with_unexplained_.erase(&equivalents);
    classes_.erase(handle);
    return;
  }
  // What the first one was waiting for does not apply to the next.
  if (!is_inadmissible(handle)) equivalents.place->state = State::Active;
  move_class(position, *equivalents.members.begin());
}

PendingQueue::Order::node_type PendingQueue::take_out(const QueuePosition& position) {
  const auto at = order_.find(position);
  if (passed_ == at) passed_ = at != order_.begin() ? std::optional(std::prev(at)) : std::nullopt;
  overtaking_.erase(position);
  return order_.extract(at);
}

void PendingQueue::move_class(const QueuePosition& from, const QueuePosition& to) {
  Order::node_type node = take_out(from);
  node.key() = to;
  note_if_overtaking(to, order_.insert(std::move(node)).position->second);
}

void PendingQueue::note_if_overtaking(const QueuePosition& position, Place& place) {
  if (passed_ && position < (*passed_)->first && !is_inadmissible(place))
    overtaking_.emplace(position, &place);
}

PendingQueue::Place* PendingQueue::next() {
  auto rest = passed_ ? std::next(*passed_) : order_.begin();
  while (rest != order_.end() && is_inadmissible(rest->second)) passed_ = rest++;
  if (overtaking_.empty() && rest == order_.end()) return nullptr;
  Place* first = overtaking_.empty() ? &rest->second : overtaking_.begin()->second;
  // Scores change all the time, so they are not part of the order.
  if (first->past_usage != nullptr) first = with_lowest_score(rest);
  return state_of(*first) == State::Active ? first : nullptr;
}

PendingQueue::Place* PendingQueue::with_lowest_score(Order::iterator rest) {
  const auto score_of = [](const Place& place) {
    return place.past_usage != nullptr ? place.past_usage->score : 0;
  };
  Place* lowest = nullptr;
  const auto consider = [&](Place& place) {
    if (is_inadmissible(place)) return;
    if (lowest == nullptr || score_of(place) < score_of(*lowest)) lowest = &place;
  };
  for (const auto& [position, place] : overtaking_) consider(*place);
  for (; rest != order_.end(); ++rest) consider(rest->second);
  return lowest;
}

void PendingQueue::set_state(Place& place, State state) {
  place.state = state;
  place.round = round_;
  if (state == State::Inadmissible && !overtaking_.empty())
    overtaking_.erase(*place.handle->second.members.begin());
}

void PendingQueue::mark_inadmissible(Handle handle, const std::shared_ptr<const Explanation>& why) {
  EquivalenceClass& equivalents = handle->second;
  set_state(*equivalents.place, State::Inadmissible);
  equivalents.place->failed = {};
  const bool new_reason =
      !equivalents.last_explanation || equivalents.last_explanation->reason != why->reason;
  auto next = equivalents.members.begin();
  for (size_t i = 0; i < kMaxMessageUpdates && next != equivalents.members.end(); ++i, ++next)
    changes_.explain(*next->info, why);
  for (const QueuePosition& position : new_reason ? equivalents.members : equivalents.unexplained) {
    if (!shows_already(*position.info, *why)) changes_.explain(*position.info, why);
  }
  equivalents.unexplained.clear();
  with_unexplained_.erase(&equivalents);
  equivalents.last_explanation = why;
}

void PendingQueue::mark_blocking(Handle handle, const Explanation& why) {
  EquivalenceClass& equivalents = handle->second;
  set_state(*equivalents.place, State::Blocking);
  equivalents.place->failed = {};
  // They were told that they could never fit, which a hub takes for a rejection.
  if (equivalents.last_explanation && !equivalents.last_explanation->is_transient()) {
    equivalents.last_explanation.reset();
    equivalents.unexplained = equivalents.members;
    with_unexplained_.insert(&equivalents);
  }
  equivalents.unexplained.erase(*equivalents.members.begin());
  changes_.explain(*equivalents.members.begin()->info, why);
}

void PendingQueue::explain_untried(const Explanation& why) {
  std::set<QueuePosition> unexplained;
  for (EquivalenceClass* equivalents : std::exchange(with_unexplained_, {}))
    unexplained.merge(std::exchange(equivalents->unexplained, {}));
  for (const QueuePosition& position : unexplained) changes_.explain(*position.info, why);
}

void PendingQueue::requeue_inadmissible() {
  ++round_;
  passed_.reset();
  overtaking_.clear();
}

}  // namespace kferry::scheduler

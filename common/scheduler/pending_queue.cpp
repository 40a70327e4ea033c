#include "common/scheduler/pending_queue.h"

#include <iterator>
#include <map>
#include <memory>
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
  if (equivalents.members.empty() || position < *equivalents.members.begin()) {
    if (!equivalents.members.empty()) index(equivalents.state).erase(*equivalents.members.begin());
    equivalents.state = State::Active;
    index(State::Active).emplace(position, handle);
  }
  equivalents.members.insert(equivalents.members.end(), position);
  if (equivalents.state == State::Inadmissible) {
    changes_.explain(*position.info, equivalents.last_explanation);
  } else {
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
  index(equivalents.state).erase(position);
  if (equivalents.members.empty()) {
    with_unexplained_.erase(&equivalents);
    classes_.erase(handle);
    return;
  }
  // What the first one was waiting for does not apply to the next.
  if (equivalents.state == State::Blocking) equivalents.state = State::Active;
  index(equivalents.state).emplace(*equivalents.members.begin(), handle);
}

std::optional<PendingQueue::Handle> PendingQueue::next() const {
  const auto order_of = [](const auto& each) {
    const std::shared_ptr<const PastUsage>& past = each.second->first.past_usage;
    return std::pair<double, const QueuePosition&>(past ? past->score : 0, each.first);
  };
  const auto is_before = [&](const auto& a, const auto& b) {
    const auto [x, y] = std::pair(order_of(a), order_of(b));
    return x.first != y.first ? x.first < y.first : x.second < y.second;
  };
  // Scores change all the time, so they are not part of the index.
  const auto first_of = [&](const std::map<QueuePosition, Handle>& classes) {
    return classes.begin()->second->first.past_usage ? std::ranges::min_element(classes, is_before)
                                                     : classes.begin();
  };
  const auto& [active, inadmissible, blocking] = by_state_;
  if (active.empty()) return {};
  const auto first = first_of(active);
  if (!blocking.empty() && is_before(*first_of(blocking), *first)) return {};
  return first->second;
}

void PendingQueue::set_state(Handle handle, State state) {
  EquivalenceClass& equivalents = handle->second;
  // Classes are tried from the front, and a search from the root reads nodes that are not cached.
  std::map<QueuePosition, Handle>& from = index(equivalents.state);
  const auto place =
      from.begin()->second == handle ? from.begin() : from.find(*equivalents.members.begin());
  auto node = from.extract(place);
  index(state).insert(index(state).end(), std::move(node));
  equivalents.state = state;
}

void PendingQueue::mark_inadmissible(Handle handle, const std::shared_ptr<const Explanation>& why) {
  set_state(handle, State::Inadmissible);
  EquivalenceClass& equivalents = handle->second;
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
  set_state(handle, State::Blocking);
  EquivalenceClass& equivalents = handle->second;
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
  std::map<QueuePosition, Handle>& active = index(State::Active);
  for (const State state : {State::Blocking, State::Inadmissible}) {
    std::map<QueuePosition, Handle>& tried = index(state);
    // As a rule they all go before the active ones.
    while (!tried.empty()) {
      auto node = tried.extract(std::prev(tried.end()));
      node.mapped()->second.state = State::Active;
      active.insert(active.begin(), std::move(node));
    }
  }
}

}  // namespace kferry::scheduler

// Seeded random changes to one queue, whose next class is held to a scan of all its classes.
#include "common/scheduler/pending_queue.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <iterator>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <utility>

#include "common/api/testing/objects.h"
#include "common/scheduler/change_tracker.h"

namespace kferry::scheduler {
namespace {

class ScannedQueue {
 public:
  using State = PendingQueue::State;

  explicit ScannedQueue(int seed)
      : random_(static_cast<unsigned>(seed)), has_scores_(seed % 2 == 1) {}

  void change() {
    const auto event = random_() % 16;
    if (event < 5) {
      push();
    } else if (event < 9) {
      erase();
    } else if (event == 9) {
      queue.requeue_inadmissible();
      states_.clear();
    } else if (PendingQueue::Place* place = queue.next()) {
      if (event == 10) queue.mark_blocking(place->handle, {});
      if (event != 10) queue.keep_inadmissible(*place);
      states_[&place->handle->first] = event == 10 ? State::Blocking : State::Inadmissible;
    }
  }

  const PendingQueue::Place* next_by_scan() {
    std::map<std::pair<double, QueuePosition>, const PendingQueue::Place*> candidates;
    for (const auto& [demand, equals] : queue.classes()) {
      if (states_[&demand] == State::Inadmissible) continue;
      candidates[{has_scores_ ? demand.past_usage->score : 0, *equals.members.begin()}] =
          equals.place;
    }
    if (candidates.empty()) return nullptr;
    const PendingQueue::Place* first = candidates.begin()->second;
    return states_[&first->handle->first] == State::Active ? first : nullptr;
  }

 private:
  void push() {
    WorkloadInfo& info = pending_.emplace_back();
    info.key = &keys_.emplace_back();
    info.position = {static_cast<int64_t>(random_() % 3),
                     testing::kEpoch + static_cast<int>(random_() % 9) * 1s, ++arrivals_, info.key,
                     &info};
    Demand demand{.priority = info.position.priority, .preemption_gated = random_() % 2 == 0};
    if (has_scores_) demand.past_usage = random_() % 2 == 0 ? light_ : heavy_;
    const PendingQueue::Handle handle = queue.push(std::move(demand), info.position);
    info.handle = handle;
    if (handle->second.members.begin()->info == &info) states_.erase(&handle->first);
  }

  void erase() {
    if (pending_.empty()) return;
    const auto info = std::next(pending_.begin(), static_cast<int>(random_() % pending_.size()));
    const PendingQueue::Handle handle = *info->handle;
    if (handle->second.members.begin()->info == &*info &&
        states_[&handle->first] == State::Blocking)
      states_.erase(&handle->first);
    queue.erase(handle, info->position);
    pending_.erase(info);
  }

  std::mt19937 random_;
  bool has_scores_;
  std::list<Key> keys_;
  uint64_t arrivals_ = 0;
  std::shared_ptr<PastUsage> light_ = std::make_shared<PastUsage>(PastUsage{.score = 1});
  std::shared_ptr<PastUsage> heavy_ = std::make_shared<PastUsage>(PastUsage{.score = 2});
  std::list<WorkloadInfo> pending_;
  std::map<const Demand*, State> states_;
  ChangeTracker changes_;

 public:
  PendingQueue queue{changes_};
};

TEST(PendingQueueOrder, GivesTheClassThatAScanDoes) {
  for (int seed = 0; seed < testing::seed_count(20); ++seed) {
    ScannedQueue scanned(seed);
    for (int step = 0; step < 300; ++step) {
      scanned.change();
      // Asking moves the queue on, so some changes must follow each other without that.
      if (step % 3 == 0) continue;
      ASSERT_EQ(scanned.queue.next(), scanned.next_by_scan())
          << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace kferry::scheduler

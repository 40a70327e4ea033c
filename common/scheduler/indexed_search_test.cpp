// Seeded random cohort trees, in which the indexed search for victims is held to one that lists and
// sorts every candidate, and remembered assignments to fresh ones.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/api/testing/objects.h"
#include "common/scheduler/assignment_memo.h"
#include "common/scheduler/shortage.h"
#include "common/scheduler/sure_reclaim.h"
#include "common/scheduler/testing/plain_search.h"

namespace kferry::scheduler {
namespace {

class RandomTree {
 public:
  explicit RandomTree(int seed)
      : random_(static_cast<unsigned>(seed)), has_min_run_times_(seed % 4 != 0) {
    using enum FairStrategy;
    if (seed % 4 == 1) config_.fair_sharing = {LessThanOrEqualToFinalShare, LessThanInitialShare};
    if (seed % 8 == 3) config_.fair_sharing = {LessThanInitialShare};
    for (const std::string& name : flavors_)
      listers.flavors.put({.name = name}, testing::decoded<ResourceFlavor>(testing::flavor(name)));
    const int cohorts = roll(1, 4);
    for (int i = 0; i < cohorts; ++i) add_cohort(i);
    for (int i = roll(2, 12); i > 0; --i) add_queue(i, roll(0, cohorts - 1));
    tree_ = CohortTree(listers);
    for (const auto& [key, object] : listers.cluster_queues.all()) {
      Queue& queue = queues_.emplace_back(tree_.queue(key.name), &object->spec);
      queue.node->reservations = &queue.reservations;
      queue.node->orders_by_usage = roll(0, 3) == 0;
      if (roll(0, 4) == 0 && has_min_run_times_) queue.node->min_run_time = 5s;
    }
  }

  int roll(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }

  // Some Workloads end, and others fill what is free.
  void churn(const QuotaNode* unchanged = nullptr) {
    for (auto it = running_.begin(); it != running_.end();) {
      const bool ends = roll(0, 9) == 0 && it->queue->node != unchanged;
      if (ends) count(*it, -1);
      it = ends ? running_.erase(it) : std::next(it);
    }
    for (size_t i = 0; i < 2 * queues_.size(); ++i) {
      if (Queue& queue = any_queue(); queue.node != unchanged) try_to_admit(queue);
    }
  }

  Preemptor preemptor() {
    const Queue& queue = any_queue();
    return {.queue = *queue.node,
            .spec = *queue.spec,
            .config = config_,
            .uid = uids_.front(),
            .priority = roll(0, 4),
            .queued_since = any_time(),
            .has_claim = roll(0, 7) == 0,
            .spares_running = roll(0, 15) == 0,
            .is_copy = roll(0, 1) == 0,
            .now = testing::kEpoch + 10s};
  }

  Usage usage() {
    const std::string& flavor = flavors_[static_cast<size_t>(roll(0, 1))];
    return {{{flavor, "cpu"}, Quantity::units(roll(1, 4))},
            {{flavor, "x/gpu"}, Quantity::units(roll(0, 2))}};
  }

  WorkerShortfall worker() {
    WorkerShortfall shortfall{.lacking = usage()};
    for (const Running& each : running_) {
      if (roll(0, 1) == 0) shortfall.running.insert(each.key);
    }
    return shortfall;
  }

  Listers listers;

 private:
  struct Queue {
    QuotaNode* node = nullptr;
    const ClusterQueueSpec* spec = nullptr;
    Reservations reservations;
  };

  struct Running {
    Key key;
    Queue* queue = nullptr;
    Reservation reservation;
  };

  Queue& any_queue() { return queues_[random_() % queues_.size()]; }
  WallTime any_time() { return testing::kEpoch + roll(0, 9) * 1s; }

  ResourceGroup quotas(int most, bool has_parent) {
    ResourceGroup group{.covered = {"cpu", "x/gpu"}};
    for (const std::string& flavor : flavors_) {
      FlavorQuotas& each = group.flavors.emplace_back(flavor);
      for (const std::string& resource : group.covered) {
        const int nominal = roll(0, most);
        Quota& quota = each.resources[resource] = {Quantity::units(nominal)};
        if (has_parent && roll(0, 5) == 0) quota.borrowing_limit = Quantity::units(roll(0, 6));
        if (has_parent && roll(0, 5) == 0) quota.lending_limit = Quantity::units(roll(0, nominal));
      }
    }
    return group;
  }

  void add_cohort(int number) {
    Cohort cohort;
    if (number > 0) cohort.spec.parent = fmt::format("c{}", roll(0, number - 1));
    cohort.spec.groups = {quotas(roll(0, 3), number > 0)};
    cohort.spec.fair_weight = roll(0, 2);
    listers.cohorts.put({.name = fmt::format("c{}", number)}, std::make_shared<Cohort>(cohort));
  }

  void add_queue(int number, int cohort) {
    ClusterQueue queue;
    ClusterQueueSpec& spec = queue.spec;
    if (roll(0, 15) > 0) spec.cohort = fmt::format("c{}", cohort);
    spec.groups = {quotas(8, !spec.cohort.empty())};
    spec.fair_weight = roll(0, 2);
    spec.preemption = {.within_queue = static_cast<PreemptionPolicy>(roll(0, 2)),
                       .reclaim = static_cast<PreemptionPolicy>(std::min(roll(0, 4), 3)),
                       .while_borrowing = roll(0, 2) == 0};
    if (roll(0, 1) == 0) spec.preemption.max_priority_threshold = roll(0, 2);
    spec.fungibility.stop_at_preemption = roll(0, 3) == 0;
    listers.cluster_queues.put({.name = fmt::format("q{}", number)},
                               std::make_shared<ClusterQueue>(queue));
  }

  void try_to_admit(Queue& queue) {
    const Usage used = usage();
    if (!queue.node->has_room_for(used)) return;
    Running& added = running_.emplace_back(Key{.name = std::to_string(++sequence_)}, &queue);
    added.reservation = {
        .key = &added.key,
        .priority = roll(0, 3),
        .queued_since = any_time(),
        .reserved_since = any_time(),
        .sequence = sequence_,
        .usage = used,
        .evicting = roll(0, 11) == 0,
        .has_started = roll(0, 3) > 0,
        .started_at = any_time(),
        .hubs_min_run_time = roll(0, 9) == 0 && has_min_run_times_ ? roll(1, 9) * 1s : 0s,
        .worker_lost = roll(0, 19) == 0,
        .past_usage = std::make_shared<PastUsage>(PastUsage{.score = roll(0, 2) * 1.0})};
    if (roll(0, 9) == 0) added.reservation.preempted_by = uids_;
    count(added, +1);
  }

  static void count(const Running& running, int sign) {
    running.queue->reservations.apply(running.reservation, sign);
    running.queue->node->apply(running.reservation, sign);
  }

  const std::vector<std::string> flavors_{"default", "second"};
  const std::vector<std::string> uids_{"preemptor"};
  std::mt19937 random_;
  bool has_min_run_times_;
  Config config_;
  CohortTree tree_;
  std::deque<Queue> queues_;
  std::list<Running> running_;
  uint64_t sequence_ = 0;
};

using VictimSearch = decltype(&find_victims);

std::string outcome_of(VictimSearch search, Preemptor preemptor, const Usage& need,
                       const Usage& lacking) {
  WallTime protected_until = WallTime::max();
  preemptor.protected_until = &protected_until;
  const std::optional<Preemption> found = search(preemptor, need, lacking);
  std::string text = fmt::format("protected until {}", protected_until.time_since_epoch().count());
  if (!found) return text;
  text += fmt::format(", awaits {}", found->awaited);
  for (const Victim& each : found->victims)
    text += fmt::format(", {}:{}", each.reservation->key->name, name_of(each.reason));
  return text;
}

Usage not_free(const Usage& need, const QuotaNode& queue) {
  Usage lacking;
  for (const auto& [key, amount] : need) {
    if (amount > queue.free(key)) lacking[key] = amount;
  }
  return lacking;
}

TEST(IndexedSearch, FindsTheVictimsOfAPlainOne) {
  int across_queues = 0;
  for (int seed = 0; seed < testing::seed_count(40); ++seed) {
    RandomTree tree(seed);
    for (int step = 0; step < 150; ++step) {
      if (step % 5 == 0) tree.churn();
      Preemptor preemptor = tree.preemptor();
      std::optional<WorkerShortfall> worker;
      if (tree.roll(0, 5) == 0) preemptor.worker = &worker.emplace(tree.worker());
      const Usage need = tree.usage();
      const Usage lacking = not_free(need, preemptor.queue);
      const std::string plain = outcome_of(testing::find_victims_plainly, preemptor, need, lacking);
      ASSERT_EQ(outcome_of(find_victims, preemptor, need, lacking), plain)
          << "seed " << seed << ", step " << step;
      if (plain.contains("InCohort")) ++across_queues;
    }
  }
  EXPECT_GT(across_queues, 5 * testing::seed_count(40));
}

void expect_reclaims(const Preemptor& preemptor, const Usage& need, const Usage& lacking) {
  const std::optional<Preemption> found = testing::find_victims_plainly(preemptor, need, lacking);
  ASSERT_TRUE(found && !found->victims.empty());
  QuotaNode& queue = preemptor.queue;
  Usage own;
  for (const Victim& each : found->victims) {
    if (each.queue == &queue) add(own, each.reservation->usage);
  }
  EXPECT_EQ(own.empty(), queue.covering(need) == &queue);
  for (const auto& [key, amount] : need) {
    EXPECT_TRUE(!amount.positive() ||
                queue.projected(key) + amount - amount_in(own, key) <= queue.quota(key));
  }
}

TEST(IndexedSearch, IsSureToReclaimOnlyWhereAPlainOneDoes) {
  int sure = 0;
  for (int seed = 0; seed < testing::seed_count(240); ++seed) {
    RandomTree tree(seed % 8 == 0 ? seed / 8 : 4 * seed);
    for (int step = 0; step < 150; ++step) {
      if (step % 15 == 0) tree.churn();
      const Preemptor preemptor = tree.preemptor();
      // Claims overdraw the projected usage, and cannot be reclaimed.
      const Usage claimed = tree.usage();
      const AssumedUsage claim(tree.preemptor().queue, claimed);
      const Usage need = tree.usage();
      const Usage lacking = not_free(need, preemptor.queue);
      if (!is_sure_to_reclaim(preemptor, need, lacking)) continue;
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      expect_reclaims(preemptor, need, lacking);
      ++sure;
    }
  }
  EXPECT_GT(sure, testing::seed_count(240));
}

std::map<Demand, PendingQueue::EquivalenceClass> random_classes(RandomTree& tree) {
  std::map<Demand, PendingQueue::EquivalenceClass> classes;
  while (classes.size() < 3) {
    Demand demand;
    for (int i = tree.roll(0, 3) / 3; i >= 0; --i) {
      const int count = tree.roll(1, 2);
      demand.pod_sets.push_back({.name = std::to_string(i),
                                 .count = count,
                                 .min_count = i == 0 ? tree.roll(1, count) : count,
                                 .per_pod = {{"cpu", Quantity::units(tree.roll(1, 3))},
                                             {"x/gpu", Quantity::units(tree.roll(0, 1))}}});
    }
    classes.try_emplace(std::move(demand));
  }
  return classes;
}

TEST(IndexedSearch, RemembersWhatAFreshAssignmentGives) {
  const auto fields = [](const Assignment& it) {
    return std::tie(it.mode, it.admission.pod_sets, it.usage, it.lacking, it.borrow_height, it.why);
  };
  for (int seed = 0; seed < testing::seed_count(16); ++seed) {
    RandomTree tree(seed);
    AssignmentMemo memo(tree.listers);
    const auto demands = random_classes(tree);
    std::map<const QuotaNode*, std::map<Demand, PendingQueue::EquivalenceClass>> by_queue;
    for (int step = 0; step < 60; ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      if (step % 10 == 0) tree.churn();
      const Preemptor preemptor = tree.preemptor();
      const size_t layout = memo.layout_of(preemptor.spec);
      auto& classes = by_queue.try_emplace(&preemptor.queue, demands).first->second;
      for (auto each = classes.begin(); each != classes.end(); ++each) {
        const Assignment fresh = assign_flavors(each->first, preemptor, tree.listers);
        ASSERT_TRUE(fields(*memo.assign(each, layout, preemptor)) == fields(fresh));
        ASSERT_TRUE(fresh.mode != Assignment::Mode::Fit || memo.may_fit(each, layout, preemptor));
      }
    }
  }
}

TEST(IndexedSearch, NobodyWithAShortageCanRun) {
  int persisted = 0;
  for (int seed = 0; seed < testing::seed_count(60); ++seed) {
    RandomTree tree(seed);
    AssignmentMemo memo(tree.listers);
    for (int step = 0; step < 40; ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      tree.churn();
      Preemptor preemptor = tree.preemptor();
      preemptor.has_claim = false;
      const Usage claimed = tree.roll(0, 1) == 0 ? tree.usage() : Usage();
      auto classes = random_classes(tree);
      const auto least =
          memo.least_needs(classes.begin(), memo.layout_of(preemptor.spec), preemptor.spec);
      const auto can_run = [&] {
        return assign_flavors(classes.begin()->first, preemptor, tree.listers).mode >=
               Assignment::Mode::Preempt;
      };
      std::optional<Shortage> shortage;
      {
        const AssumedUsage claim(preemptor.queue, claimed);
        shortage = Shortage::of(least, preemptor, claimed);
      }
      if (!shortage) continue;
      ASSERT_FALSE(can_run());
      for (int i = 0; i < 4; ++i) {
        tree.churn(&preemptor.queue);
        if (const AssumedUsage claim(preemptor.queue, claimed); !shortage->persists()) continue;
        ASSERT_FALSE(can_run());
        ++persisted;
      }
    }
  }
  EXPECT_GT(persisted, testing::seed_count(60));
}

}  // namespace
}  // namespace kferry::scheduler

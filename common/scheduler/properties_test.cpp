// Seeded random cohort trees and Workloads, checked against a second, plain account of quota.
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "common/api/names.h"
#include "common/scheduler/cache.h"
#include "common/scheduler/testing/testbed.h"

namespace kferry::scheduler {
namespace {

using namespace testing;

const std::vector<std::string> kFlavors{"default", "second"};
const std::vector<std::string> kResources{"cpu", "x/gpu"};

Config config_for(int seed) {
  using enum FairStrategy;
  const std::vector<FairStrategy> choices[] = {
      {}, {LessThanOrEqualToFinalShare, LessThanInitialShare},
      {}, {LessThanOrEqualToFinalShare},
      {}, {LessThanInitialShare}};
  return {.fair_sharing = choices[seed % 6]};
}

struct Member {
  std::string parent;
  std::map<FlavorResource, std::array<int, 3>>
      quotas;  // Nominal, borrowing and lending; -1 for none.
};

class World : public Testbed {
 public:
  explicit World(int seed) : Testbed(config_for(seed)), random_(static_cast<unsigned>(seed)) {
    put<ResourceFlavor>(flavor("second"));
    const int cohorts = roll(1, 4);
    for (int i = 0; i < cohorts; ++i) {
      const std::string name = fmt::format("c{}", i);
      const std::string parent = i > 0 ? fmt::format("c{}", roll(0, i - 1)) : "";
      Json cohort = new_object(kinds::kCohort, {.name = name});
      cohort.edit("spec") =
          member_spec(name, parent, roll(0, 2) == 0 ? 3 : 0).set_nonempty("parentName", parent);
      put<Cohort>(cohort);
    }
    queues_ = roll(2, 5);
    for (int i = 0; i < queues_; ++i)
      add_random_queue(fmt::format("q{}", i), fmt::format("c{}", roll(0, cohorts - 1)));
  }

  int roll(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }

  Json random_workload(const std::string& name) {
    Json object = new_object(kinds::kWorkload, {"team", name});
    object.edit_at("metadata.uid") = name;
    object.edit("spec") = Json::object(
        {{"priority", roll(0, 3)}, {"queueName", fmt::format("q{}", roll(0, queues_ - 1))}});
    for (int i = roll(0, 3) / 3; i >= 0; --i) {
      Json container;
      container.edit_at("resources.requests") =
          Json::object({{"cpu", roll(1, 3)}, {"x/gpu", roll(0, 2)}});
      Json pod_set = Json::object({{"count", roll(1, 2)}, {"name", std::to_string(i)}});
      if (i == 0 && roll(0, 5) == 0) pod_set.edit("minCount") = 1;
      pod_set.edit_at("template.spec.containers").push(container);
      object.edit_at("spec.podSets").push(pod_set);
    }
    return object;
  }

  std::vector<Admission> admissions() const {
    std::vector<Admission> all;
    for (const auto& [name, each] : workloads) {
      if (each->status.reserved()) all.push_back(*each->status.admission);
    }
    return all;
  }

  // The name of a member that has more than it may, or "". `modest` may not borrow at all.
  std::string overdrawn(const std::vector<Admission>& all,
                        const Admission* modest = nullptr) const {
    for (const auto& [name, member] : members_) {
      for (const auto& [key, limits] : member.quotas) {
        const auto [quota, used] = balance(name, key, all);
        int may_borrow = member.parent.empty() ? 0 : limits[1];
        if (modest != nullptr && name == modest->cluster_queue && used_by(*modest, key) > 0)
          may_borrow = 0;
        if (may_borrow >= 0 && used > quota + may_borrow) return name;
      }
    }
    return "";
  }

  // Releases victims one at a time in a random order. Returns false if preemption never ends.
  bool drain() {
    for (int i = 0; i < 200; ++i) {
      settle();
      EXPECT_EQ(overdrawn(admissions()), "");
      const std::vector<std::string> evicted = victims();
      if (evicted.empty()) return true;
      const std::string& victim =
          evicted[static_cast<size_t>(roll(0, static_cast<int>(evicted.size()) - 1))];
      now += 1s;
      release(victim.substr(0, victim.find(':')));
      ++preemptions;
    }
    return false;
  }

  int preemptions = 0;

 private:
  Json member_spec(const std::string& name, const std::string& parent, int most) {
    Member& member = members_[name];
    member.parent = parent;
    Json group = Json::object({{"coveredResources", Json::of(kResources)}});
    for (const std::string& flavor : kFlavors) {
      Json quotas = Json::object({{"name", flavor}});
      for (const std::string& resource : kResources) {
        const int nominal = roll(0, most);
        const auto limit = [&](int top) {
          return !parent.empty() && roll(0, 3) == 0 ? roll(0, top) : -1;
        };
        const auto& limits =
            member.quotas[{flavor, resource}] = {nominal, limit(4), limit(nominal)};
        Json quota = Json::object({{"name", resource}, {"nominalQuota", nominal}});
        if (limits[1] >= 0) quota.edit("borrowingLimit") = limits[1];
        if (limits[2] >= 0) quota.edit("lendingLimit") = limits[2];
        quotas.edit("resources").push(quota);
      }
      group.edit("flavors").push(quotas);
    }
    Json spec;
    spec.edit("resourceGroups").push(group);
    spec.edit_at("fairSharing.weight") = roll(0, 3);
    return spec;
  }

  void add_random_queue(const std::string& name, const std::string& cohort) {
    const auto pick = [&](std::initializer_list<const char*> choices) {
      return choices.begin()[roll(0, static_cast<int>(choices.size()) - 1)];
    };
    Json queue = new_object(kinds::kClusterQueue, {.name = name});
    Json& spec = queue.edit("spec") = member_spec(name, cohort, 5);
    spec.edit("cohortName") = cohort;
    spec.edit("namespaceSelector") = Json::object();
    spec.edit("queueingStrategy") = pick({"BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"});
    spec.edit_at("preemption.withinClusterQueue") =
        pick({"Never", "LowerPriority", "LowerOrNewerEqualPriority"});
    spec.edit_at("preemption.reclaimWithinCohort") = pick({"Never", "LowerPriority", "Any"});
    if (spec.at("preemption.reclaimWithinCohort").str() != "Never") {
      spec.edit_at("preemption.borrowWithinCohort.policy") = pick({"Never", "LowerPriority"});
    }
    spec.edit_at("flavorFungibility.whenCanBorrow") = pick({"MayStopSearch", "TryNextFlavor"});
    spec.edit_at("flavorFungibility.whenCanPreempt") = pick({"MayStopSearch", "TryNextFlavor"});
    add_queue(queue);
  }

  static int used_by(const Admission& admission, const FlavorResource& key) {
    int used = 0;
    for (const PodSetAssignment& each : admission.pod_sets) {
      if (each.flavors.at(key.resource()) == key.flavor())
        used += static_cast<int>(each.usage.at(key.resource()).approximate());
    }
    return used;
  }

  // A member's quota and usage, with what its own members pass up.
  std::pair<int, int> balance(const std::string& name, const FlavorResource& key,
                              const std::vector<Admission>& all) const {
    int quota = members_.at(name).quotas.at(key)[0];
    int used = 0;
    for (const Admission& each : all) used += each.cluster_queue == name ? used_by(each, key) : 0;
    for (const auto& [child, member] : members_) {
      if (member.parent != name) continue;
      const auto [theirs, their_use] = balance(child, key, all);
      const int lending = member.quotas.at(key)[2];
      const int kept = lending < 0 ? 0 : std::max(0, theirs - lending);
      quota += theirs - kept;
      used += std::max(0, their_use - kept);
    }
    return {quota, used};
  }

  std::mt19937 random_;
  std::map<std::string, Member> members_;
  int queues_ = 0;
};

// Workloads arrive, alone or together, and some end. Returns who runs after each step.
std::vector<std::vector<std::string>> churn(World& world, const std::vector<Json>& arrivals) {
  std::vector<std::vector<std::string>> history;
  for (size_t i = 0; i < arrivals.size(); ++i) {
    world.add(arrivals[i]);
    if (i % 4 == 1) continue;
    if (i % 5 == 4) world.remove(std::string(world.workloads.begin()->first));
    if (!world.drain()) {
      ADD_FAILURE() << "Workloads preempt each other in a loop after arrival " << i;
      break;
    }
    history.push_back(world.running());
  }
  return history;
}

std::vector<Json> random_arrivals(World& world) {
  std::vector<Json> arrivals(16);
  for (size_t i = 0; i < arrivals.size(); ++i)
    arrivals[i] = world.random_workload(fmt::format("w{:02}", i));
  return arrivals;
}

TEST(Properties, NoAdmissionExceedsQuotaAndPreemptionComesToAnEnd) {
  int preemptions = 0;
  for (int seed = 0; seed < seed_count(60); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    World world(seed);
    churn(world, random_arrivals(world));
    preemptions += world.preemptions;
  }
  EXPECT_GT(preemptions, seed_count(60));
}

// Workloads take turns for ever in these, if the policies alone decide.
TEST(Properties, KnownRingsComeToAnEnd) {
  for (const int seed : {123, 316, 382, 685, 1487, 1964, 2213, 2437}) {
    World world(seed);
    EXPECT_EQ(churn(world, random_arrivals(world)).size(), 12U) << seed;
  }
}

// Whatever a scheduler has been through, once it is empty it decides as a new one does.
TEST(Properties, AllQuotaReturns) {
  for (int seed = 0; seed < seed_count(60); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    World used(seed);
    World fresh(seed);
    for (const Json& each : random_arrivals(used)) {
      used.add(each);
      used.scheduler.schedule(static_cast<size_t>(used.roll(0, 3)));
      if (used.roll(0, 1) == 0) used.settle();
    }
    while (!used.workloads.empty()) used.remove(std::string(used.workloads.begin()->first));
    for (const Json& each : random_arrivals(fresh)) {
      for (World* world : {&used, &fresh}) {
        world->add(each);
        world->settle();
      }
      ASSERT_EQ(used.admissions(), fresh.admissions());
      ASSERT_EQ(used.victims(), fresh.victims());
    }
  }
}

TEST(Properties, NoVictimIsNeedless) {
  int victims = 0;
  for (int seed = 0; seed < seed_count(60); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    World world(seed);
    for (const Json& each : random_arrivals(world)) {
      const std::string newcomer = key_of(each).name;
      world.add(each);
      world.settle();
      const WorkloadInfo& info = world.scheduler.cache().workloads().at(key_of(each));
      Admission wanted = info.has_claim() ? info.queue->claim->assignment->admission : Admission{};
      wanted.cluster_queue = info.workload->spec.queue_name;
      std::vector<Admission> lost;
      for (const std::string& victim : world.victims()) {
        const std::string name = victim.substr(0, victim.find(':'));
        lost.push_back(*world.get(name).status.admission);
        world.remove(name);
      }
      std::vector<Admission> planned = world.admissions();
      planned.push_back(wanted);
      // Taking from another queue can be what keeps the newcomer from borrowing.
      const Admission* modest = world.overdrawn(planned, &wanted).empty() ? &wanted : nullptr;
      for (const Admission& victim : lost) {
        std::vector<Admission> spared = planned;
        spared.push_back(victim);
        EXPECT_NE(world.overdrawn(spared, modest), "") << newcomer;
        ++victims;
      }
      world.settle();
      ASSERT_THAT(world.victims(), ::testing::IsEmpty()) << newcomer << " came back for more";
      const bool won = world.get(newcomer).status.reserved();
      ASSERT_TRUE(won || lost.empty()) << newcomer << " preempted in vain";
      if (!won) world.remove(newcomer);
    }
  }
  EXPECT_GT(victims, seed_count(60) / 2);
}

// A scheduler that starts from the stored Workloads finds no admission that the old one missed.
TEST(Properties, NoWakeUpIsLost) {
  for (int seed = 0; seed < seed_count(60); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    World world(seed);
    churn(world, random_arrivals(world));
    World restarted(seed);
    for (const auto& [name, each] : world.workloads) restarted.store(*each);
    restarted.settle();
    if (restarted.victims().empty()) EXPECT_EQ(restarted.running(), world.running());
  }
}

void expect_nothing_from_trying_again(int seed) {
  SCOPED_TRACE(fmt::format("seed {}", seed));
  World world(seed);
  churn(world, random_arrivals(world));
  // Who goes before a StrictFIFO queue's head depends on who else is tried in the same cycle.
  for (const auto& [name, each] : world.workloads) {
    const Condition* why = each->status.conditions.find(condition::kQuotaReserved);
    if (why != nullptr && why->message.ends_with("kept for a workload that goes first")) return;
  }
  const std::vector<std::string> running = world.running();
  world.put<ResourceFlavor>(flavor("second"));
  world.settle();
  EXPECT_EQ(world.running(), running);
}

TEST(Properties, TryingEveryQueueAgainDecidesNothing) {
  for (int seed = 0; seed < seed_count(30); ++seed) expect_nothing_from_trying_again(seed);
}

TEST(Properties, AnAdmissionThatMakesVictimsLetsAWaitingWorkloadPreempt) {
  for (const int seed : {795, 904, 971, 1173}) expect_nothing_from_trying_again(seed);
}

TEST(Properties, AFormerVictimDoesNotBorrowWhatItsNeighbourIsReclaiming) {
  expect_nothing_from_trying_again(949);
}

// By Workload, the flavors that it is to get or whom it is to make room for.
std::map<std::string, std::string> decisions_in(World& world) {
  std::map<std::string, std::string> all;
  for (const auto& [key, info] : world.scheduler.cache().workloads()) {
    const Decision& decision = info.decision;
    if (decision.preemption) all[key.name] = "victim of " + decision.preemption->preemptor.name;
    if (info.has_claim()) all[key.name] = "preemptor";
    if (!decision.admission) continue;
    for (const PodSetAssignment& each : decision.admission->pod_sets)
      all[key.name] += fmt::format("{} in {}; ", each.count, each.flavors.at("cpu"));
  }
  return all;
}

// Returns how many classes might have been passed over.
int forget_failed_tries(const World& world) {
  int failed = 0;
  for (const auto& [name, queue] : world.scheduler.cache().cluster_queues()) {
    for (const auto& [demand, equals] : queue.pending.classes())
      failed += std::exchange(equals.place->failed, {}).busy_period != 0 ? 1 : 0;
  }
  return failed;
}

// One change or none, so that the scheduler seldom comes to rest.
void disturb(World& world, int step) {
  if (step < 20 || world.roll(0, 2) == 0)
    world.add(world.random_workload(fmt::format("w{:03}", step)));
  if (step % 3 == 0) {
    for (const auto& [name, decided] : decisions_in(world)) world.write(name);
  }
  const std::vector<std::string> victims = world.victims();
  const std::vector<std::string> running = world.running();
  const int event = world.roll(0, 5);
  if (event == 0 && !victims.empty()) world.release(victims[0].substr(0, victims[0].find(':')));
  if (event == 1 && !running.empty())
    world.remove(running[static_cast<size_t>(step) % running.size()]);
}

TEST(Properties, PassingOverAClassChangesNoDecision) {
  int forgotten = 0;
  for (int seed = 0; seed < seed_count(80); ++seed) {
    World world(seed);
    World tries_all(seed);
    for (int step = 0; step < 80; ++step) {
      forgotten += forget_failed_tries(tries_all);
      for (World* each : {&world, &tries_all}) {
        disturb(*each, step);
        if (step >= 15) each->scheduler.schedule(1);
      }
      ASSERT_EQ(decisions_in(world), decisions_in(tries_all))
          << "seed " << seed << ", step " << step;
    }
  }
  EXPECT_GT(forgotten, 10 * seed_count(80));
}

}  // namespace
}  // namespace kferry::scheduler

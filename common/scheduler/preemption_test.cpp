#include <gmock/gmock.h>

#include "common/api/names.h"
#include "common/scheduler/testing/testbed.h"
#include "common/workload/steps.h"

namespace kferry::scheduler {
namespace {

using namespace testing;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsEmpty;

constexpr std::string_view kWithin = "{preemption: {withinClusterQueue: LowerPriority}}";

TEST(WithinQueue, TakesTheLowestAndNewestAndSparesWhomItCan) {
  Testbed bed;
  bed.add_queue("q", "7", kWithin);
  bed.submit("older", "q", "3", 1);
  bed.submit("newer", "q", "3", 1);
  bed.submit("tiny", "q", "1", 0);
  bed.submit("equal", "q", "3", 1);
  EXPECT_THAT(bed.victims(), IsEmpty());
  bed.submit("high", "q", "3", 2);
  EXPECT_THAT(bed.victims(), ElementsAre("newer:InClusterQueue"));
  EXPECT_EQ(bed.get("newer").status.conditions.find(condition::kEvicted)->message,
            "Preempted to accommodate a workload (UID: uid-high, JobUID: UNKNOWN) due to "
            "prioritization in the ClusterQueue; preemptor path: /q; preemptee path: /q");
  EXPECT_THAT(bed.why("high").message,
              EndsWith("3 more needed. Pending the preemption of 1 workload(s)"));
  bed.release_all();
  EXPECT_THAT(bed.running(), ElementsAre("high", "older", "tiny"));
}

TEST(WithinQueue, AnOlderEqualMayPreemptIfThePolicySaysSo) {
  Testbed bed;
  bed.add_queue("q", "2", "{preemption: {withinClusterQueue: LowerOrNewerEqualPriority}}");
  bed.submit("first", "q", "1");
  bed.submit("big", "q", "2");
  bed.submit("jumper", "q", "1");
  EXPECT_THAT(bed.victims(), IsEmpty());
  bed.remove("first");
  bed.settle();
  EXPECT_THAT(bed.victims(), ElementsAre("jumper:InClusterQueue"));
}

TEST(WithinQueue, APreemptorThatIsHeldUpLeavesTheQuotaToOthers) {
  Testbed bed;
  bed.add_queue("q", "2",
                "{cohortName: c, queueingStrategy: StrictFIFO, preemption: {withinClusterQueue: "
                "LowerPriority}}");
  bed.add_queue("other", "0", "{cohortName: c}");
  bed.submit("victim", "q", "2");
  bed.submit("preemptor", "q", "2", 1);
  bed.submit("too-big", "q", "3", 2);
  bed.submit("borrower", "other", "2");
  bed.release_all();
  EXPECT_THAT(bed.running(), ElementsAre("borrower"));
}

// Decides about a new Workload, and writes nothing.
void decide_on(Testbed& bed, const std::string& name, const std::string& queue, int priority) {
  bed.add(name, queue, "2", priority);
  bed.scheduler.schedule(SIZE_MAX);
}

TEST(Claim, ThatIsTakenOverHasItsVictimsStoppedInTheNameOfWhoGetsTheirQuota) {
  Testbed bed;
  bed.add_queue("q", "2", kWithin);
  bed.submit("victim", "q", "2");
  decide_on(bed, "first", "q", 1);
  decide_on(bed, "second", "q", 2);
  bed.remove("first");
  bed.settle();
  ASSERT_THAT(bed.victims(), ElementsAre("victim:InClusterQueue"));
  EXPECT_THAT(bed.get("victim").status.conditions.find(condition::kEvicted)->message,
              ::testing::HasSubstr("UID: uid-second"));
}

TEST(Claim, ThatEndsDoesNotSpareAFormerVictimThatAnotherQueueHasChosenSince) {
  Testbed bed;
  bed.add_queue("a", "2", "{cohortName: c, preemption: {reclaimWithinCohort: Any}}");
  bed.add_queue("borrower", "0", "{cohortName: c}");
  bed.add_queue("b", "2", kWithin);
  bed.submit("slow", "borrower", "1");
  bed.submit("twice", "borrower", "1");
  bed.submit("in-a", "a", "2");
  ASSERT_THAT(bed.victims(), ElementsAre("slow:InCohortReclamation", "twice:InCohortReclamation"));
  bed.remove("twice");
  bed.submit("twice", "b", "1");
  decide_on(bed, "in-b", "b", 1);
  bed.remove("in-a");
  bed.write("twice");
  EXPECT_THAT(bed.victims(), ElementsAre("slow:InCohortReclamation", "twice:InClusterQueue"));
}

TEST(Reclaim, TakesOnlyWhatIsBorrowedAndOnlyAsThePolicyAllows) {
  for (const std::string policy : {"Never", "LowerPriority", "Any"}) {
    Testbed bed;
    bed.add_queue(
        "owner", "2",
        fmt::format("{{cohortName: c, preemption: {{reclaimWithinCohort: {}}}}}", policy));
    bed.add_queue("borrower", "2", "{cohortName: c}");
    bed.add_queue("modest", "2", "{cohortName: c}");
    bed.submit("within", "modest", "2", -5);
    bed.submit("b1", "borrower", "2", 5);
    bed.submit("b2", "borrower", "2", 5);
    bed.submit("w", "owner", "2");
    EXPECT_EQ(bed.victims(), policy == "Any" ? std::vector<std::string>{"b2:InCohortReclamation"}
                                             : std::vector<std::string>{});
  }
}

TEST(Reclaim, ABranchTakesBackItsQuotaThoughItsQueueBorrows) {
  Testbed bed;
  bed.add_cohort("ours", "{parentName: root}");
  bed.add_queue("sibling", "2", "{cohortName: ours}");
  bed.add_queue("q", "0", "{cohortName: ours, preemption: {reclaimWithinCohort: Any}}");
  bed.add_queue("outsider", "0", "{cohortName: root}");
  bed.submit("theirs", "outsider", "2", 9);
  bed.submit("w", "q", "2");
  EXPECT_THAT(bed.victims(), ElementsAre("theirs:InCohortReclamation"));
  EXPECT_THAT(bed.get("theirs").status.conditions.find(condition::kEvicted)->message,
              EndsWith("preemptor path: /root/ours/q; preemptee path: /root/outsider"));
}

TEST(Reclaim, TwoQueuesWhoseFirstWorkloadsMustBorrowDoNotTakeTurnsForEver) {
  Testbed bed;
  for (const char* name : {"a", "b"})
    bed.add_queue(name, "4", "{cohortName: c, preemption: {reclaimWithinCohort: Any}}");
  bed.submit("a-large", "a", "5", 9);
  bed.submit("b-large", "b", "5", 9);
  bed.submit("b-small", "b", "4");
  bed.submit("a-small", "a", "4");
  for (int round = 0; round < 5; ++round) bed.release_all();
  EXPECT_THAT(bed.victims(), ElementsAre());
  EXPECT_THAT(bed.running(), ElementsAre("a-small", "b-small"));
}

TEST(Rebuild, WhichEndsEveryClaimIsNotForANewMessageOfAnAdmissionCheck) {
  Testbed bed;
  const auto put_check = [&](std::string_view status, std::string_view message) {
    bed.put<AdmissionCheck>(
        with(new_object(kinds::kAdmissionCheck, {.name = "check"}),
             fmt::format("status: {{conditions: [{{type: Active, status: '{}', message: {}}}]}}",
                         status, message)));
    bed.scheduler.schedule(SIZE_MAX);
    return bed.scheduler.take_changes().capacity_changed;
  };
  EXPECT_TRUE(put_check("True", "all workers"));
  EXPECT_FALSE(put_check("True", "some workers"));
  EXPECT_TRUE(put_check("False", "no workers"));
}

TEST(Reclaim, WhileBorrowingStopsAtTheThreshold) {
  for (const int priority : {3, 4}) {
    Testbed bed;
    bed.add_queue("lender", "2", "{cohortName: c}");
    bed.add_queue("other", "0", "{cohortName: c}");
    bed.add_queue("q", "0", R"({cohortName: c, preemption: {reclaimWithinCohort: Any,
        borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 3}}})");
    bed.submit("theirs", "other", "2", priority);
    bed.submit("w", "q", "2", 9);
    EXPECT_EQ(bed.victims(), priority == 3
                                 ? std::vector<std::string>{"theirs:InCohortReclaimWhileBorrowing"}
                                 : std::vector<std::string>{});
  }
}

TEST(FairSharing, EvensOutSharesAndStopsThere) {
  Testbed bed({.fair_sharing = {FairStrategy::LessThanOrEqualToFinalShare,
                                FairStrategy::LessThanInitialShare}});
  bed.add_queue("lender", "4", "{cohortName: c}");
  for (const char* name : {"a", "b"})
    bed.add_queue(name, "0", "{cohortName: c, preemption: {reclaimWithinCohort: Any}}");
  for (const char* name : {"a1", "a2", "a3", "a4"}) bed.submit(name, "a", "1");
  bed.submit("b1", "b", "1");
  EXPECT_THAT(bed.victims(), ElementsAre("a4:InCohortFairSharing"));
  for (const char* name : {"b2", "b3"}) {
    bed.release_all();
    bed.submit(name, "b", "1");
  }
  EXPECT_THAT(bed.running(), ElementsAre("a1", "a2", "b1", "b2"));
}

// However the victims' ends and the arrivals are interleaved.
TEST(FairSharing, NoQueueGainsWhatOneWithALowerShareWouldTakeFromIt) {
  for (const bool one_at_a_time : {false, true}) {
    Testbed bed({.fair_sharing = {FairStrategy::LessThanOrEqualToFinalShare,
                                  FairStrategy::LessThanInitialShare}});
    bed.add_queue("lender", "12", "{cohortName: root}");
    bed.add_cohort("a", "{parentName: root, fairSharing: {weight: 0.5}}");
    bed.add_cohort("b", "{parentName: root}");
    bed.add_queue("a", "0", "{cohortName: a}");
    for (const std::string name : {"b1", "b2", "b3"}) {
      bed.add_cohort(name, fmt::format("{{parentName: b, fairSharing: {{weight: {}}}}}",
                                       name == "b3" ? 2 : 1));
      bed.add_queue(
          name, "0",
          fmt::format("{{cohortName: {}, preemption: {{reclaimWithinCohort: LowerPriority}}}}",
                      name));
    }
    for (int i = 0; i < 6; ++i) {
      for (const char* name : {"a", "b2"}) bed.submit(fmt::format("{}-low{}", name, i), name, "1");
    }
    for (int i = 0; i < 6; ++i) {
      for (const char* name : {"a", "b1", "b2", "b3"})
        bed.submit(fmt::format("{}-high{}", name, i), name, "1", 9);
    }
    size_t stopped = 0;
    for (std::vector<std::string> victims; !(victims = bed.victims()).empty(); bed.settle()) {
      if (one_at_a_time) victims.resize(1);
      for (const std::string& each : victims) bed.release(each.substr(0, each.find(':')));
      stopped += victims.size();
    }
    EXPECT_EQ(stopped, 6U);
    for (const auto& [name, count] : {std::pair{"a", 4}, {"b1", 2}, {"b2", 2}, {"b3", 4}})
      EXPECT_EQ(bed.scheduler.cluster_queue_usage(name).reserving, count) << name;
  }
}

class Preempting : public ::testing::Test, public Testbed {
 protected:
  Preempting() {
    add_queue("q", "4", "{cohortName: c, preemption: {withinClusterQueue: LowerPriority}}");
    add_queue("other", "0", "{cohortName: c}");
    submit("v1", "q", "2");
    submit("v2", "q", "2");
    add(with(make_workload("high", "q", "4"), "spec: {priority: 5}"));
    scheduler.schedule(100);
  }

  // Another writer gets in before the eviction is written.
  void interfere(const std::function<void(Workload&)>& change) {
    Workload next = get("v1");
    change(next);
    store(next);
    write("v1");
  }
};

TEST_F(Preempting, NobodyTakesTheQuotaThatItsFirstVictimFrees) {
  settle();
  submit("borrower", "other", "2", 9);
  release("v1");
  settle();
  EXPECT_THAT(running(), IsEmpty());
  release_all();
  EXPECT_THAT(running(), ElementsAre("high"));
}

TEST_F(Preempting, AConflictDoesNotDropTheEviction) {
  interfere([](Workload& victim) { ++victim.meta.generation; });
  settle();
  EXPECT_THAT(get("v1").status.evictions, ElementsAre(EvictionCount{"Preempted", "", 1}));
}

TEST_F(Preempting, AVictimThatHasFinishedIsSpared) {
  interfere([&](Workload& victim) {
    victim.status.conditions.set(condition::kFinished, true, "Succeeded", "", now, 1);
  });
  EXPECT_FALSE(get("v1").status.evicted());
}

TEST_F(Preempting, AVictimThatWasReadmittedIsNotHitByTheOldDecision) {
  interfere([](Workload& victim) { victim.status.evictions.push_back({"AdmissionCheck", "", 1}); });
  EXPECT_FALSE(get("v1").status.evicted());
}

TEST_F(Preempting, AVictimThatNowOutranksItIsSparedAndSoIsTheOther) {
  interfere([](Workload& victim) { victim.spec.priority = 9; });
  settle();
  EXPECT_THAT(running(), ElementsAre("v1", "v2"));
}

TEST_F(Preempting, VictimsAreSparedIfItIsDeletedFirst) {
  remove("high");
  settle();
  EXPECT_THAT(running(), ElementsAre("v1", "v2"));
}

TEST_F(Preempting, AfterARestartItWaitsForTheSameVictims) {
  settle();
  Testbed restarted;
  restarted.add_queue("q", "4", kWithin);
  for (const auto& [name, each] : workloads) restarted.store(*each);
  restarted.settle();
  EXPECT_EQ(restarted.get("high").status, get("high").status);
}

}  // namespace
}  // namespace kferry::scheduler

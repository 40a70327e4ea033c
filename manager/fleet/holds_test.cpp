#include "manager/fleet/holds.h"

#include <gmock/gmock.h>

#include "common/api/testing/objects.h"
#include "manager/fleet/placement.h"
#include "manager/fleet/run_times.h"

namespace kferry::fleet {
namespace {

using kferry::testing::kEpoch;
using ::testing::ElementsAre;

Applicant applicant(const char* name, double need, int64_t priority = 0, double share = 0) {
  return {{.name = name}, priority, {share, 0}, need, std::nullopt, [] {
            return std::vector<HoldOption>{
                {"unknown", {}, 0.9}, {"late", kEpoch + 2h, 0.5}, {"soon", kEpoch + 1h, 0}};
          }};
}

std::vector<std::string> holds_of(std::vector<Applicant> applicants, size_t most) {
  std::vector<std::string> all;
  for (const auto& [key, option] : assign_holds(std::move(applicants), most))
    all.push_back(key.name + ":" + option.cluster);
  return all;
}

TEST(Holds, GoByPriorityThenFairShareThenNeed) {
  EXPECT_THAT(holds_of({applicant("a", 1), applicant("b", 2), applicant("c", 3)}, 2),
              ElementsAre("b:late", "c:soon"));
  EXPECT_THAT(holds_of({applicant("a", 1, 0, 0.1), applicant("b", 9, 0, 0.2)}, 1),
              ElementsAre("a:soon"));
  EXPECT_THAT(holds_of({applicant("a", 9, 0, 0.1), applicant("b", 1, 5, 0.2)}, 1),
              ElementsAre("b:soon"));
}

TEST(Holds, StayWithTheirJobWhileItIsAmongTheFirst) {
  Applicant holder = applicant("a", 1);
  holder.holds = {"soon"};
  EXPECT_THAT(holds_of({holder, applicant("b", 2)}, 2), ElementsAre("a:soon", "b:late"));
  EXPECT_THAT(holds_of({holder, applicant("b", 2)}, 1), ElementsAre("b:soon"));
}

TEST(OpenTiers, OpenWithTimeOrWhenNoEarlierIsUsable) {
  const std::vector<Tier> tiers{{}, {.after = 20min}, {.after = 1h}};
  EXPECT_THAT(OpenTiers::of(tiers, {0, 1, 2}, 19min).is_open, ElementsAre(true, false, false));
  EXPECT_THAT(OpenTiers::of(tiers, {0, 1, 2}, 20min).is_open, ElementsAre(true, true, false));
  EXPECT_THAT(OpenTiers::of(tiers, {1, 2}, 0min).is_open, ElementsAre(true, true, false));
}

TEST(RunTimes, ComeFromTheLimitOrElseFromRecentJobsThatRanAsLong) {
  const RunTimes none({});
  EXPECT_EQ(none.draw(100s, 20s, 0.5), 60s);
  EXPECT_EQ(none.draw({}, 0s, 0.5), std::nullopt);
  const RunTimes some({{10s}, {20s}, {30s}, {40s}});
  EXPECT_EQ(some.draw({}, 15s, 0), 20s);
  EXPECT_EQ(some.draw({}, 15s, 0.99), 40s);
  EXPECT_EQ(some.draw({}, 25s, 0.5), std::nullopt);
}

}  // namespace
}  // namespace kferry::fleet

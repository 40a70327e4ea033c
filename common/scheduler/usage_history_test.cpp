#include "common/scheduler/usage_history.h"

#include <gtest/gtest.h>

namespace kferry::scheduler {
namespace {

const Key kTeam{"ns", "team"};
constexpr WallTime kFirstSample{1000h};

TEST(UsageHistory, HalvesWithEachHalfLifeUntilNothingIsLeft) {
  UsageHistory history({.half_life = 1h, .sampling_interval = 1h, .weights = {{"gpu", 10}}});
  const Usage four{{{"a", "gpu"}, Quantity::units(1)}, {{"b", "gpu"}, Quantity::units(3)}};
  EXPECT_EQ(history.sample(kTeam, four, kFirstSample), kFirstSample + 1h);
  EXPECT_EQ(history.sample(kTeam, four, kFirstSample + 59min), kFirstSample + 1h);
  EXPECT_EQ(history.of(kTeam)->score, 0);
  history.sample(kTeam, four, kFirstSample + 1h);
  EXPECT_EQ(history.of(kTeam)->score, 20);
  history.sample(kTeam, {}, kFirstSample + 3h);
  EXPECT_EQ(history.of(kTeam)->encode(), Json::object({{"gpu", "500m"}}));
  history.sample(kTeam, {}, kFirstSample + 20h);
  EXPECT_EQ(history.of(kTeam)->encode(), Json::object());
}

TEST(UsageHistory, AReservationThatIsNeverAdmittedCostsNothingInTheEnd) {
  UsageHistory history({.half_life = 1h, .sampling_interval = 1h});
  for (const char* name : {"a", "b"})
    history.reserve(kTeam, {"ns", name}, {{{"a", "cpu"}, Quantity::units(2)}});
  EXPECT_EQ(history.of(kTeam)->score, 2);
  history.settle(kTeam, {"ns", "a"}, false);
  history.settle(kTeam, {"ns", "b"}, true);
  EXPECT_EQ(history.of(kTeam)->score, 1);
}

}  // namespace
}  // namespace kferry::scheduler

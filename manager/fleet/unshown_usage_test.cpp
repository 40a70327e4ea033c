#include "manager/fleet/unshown_usage.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace kferry::fleet {
namespace {

class UnshownUsageTest : public ::testing::Test {
 protected:
  static Resources gpus(int64_t count) { return {{"gpu", Quantity::units(count)}}; }

  void show(int64_t count) { usage.set_status(gpus(shown = count), now); }
  void move(int64_t count) { usage.move(gpus(count), now); }
  double in_use() const {
    return static_cast<double>(shown) + amount_of(usage.at(now), "gpu").approximate();
  }

  UnshownUsage usage;
  SteadyTime now{1h};
  int64_t shown = 0;
};

TEST_F(UnshownUsageTest, AStatusFromBeforeAReleaseDoesNotHideIt) {
  show(0);
  move(4);
  move(4);
  now += 1s;
  move(-4);
  show(8);
  EXPECT_EQ(in_use(), 4);
}

TEST_F(UnshownUsageTest, AStatusThatOvertakesItsCopyIsNotCountedTwice) {
  show(0);
  now += 1min;
  show(4);
  now += 5ms;
  move(4);
  EXPECT_EQ(in_use(), 4);
}

TEST_F(UnshownUsageTest, TheWorkersOwnJobsAreSeenToComeAndGo) {
  show(0);
  move(2);
  now += 1s;
  show(10);
  EXPECT_EQ(in_use(), 10);
  now += 1s;
  move(-2);
  EXPECT_EQ(in_use(), 8);
  show(0);
  EXPECT_EQ(in_use(), 0);
}

TEST_F(UnshownUsageTest, OneThatACopyHasReplacedCountsOnlyUntilTheStatusCanBeTrusted) {
  show(4);
  now += 1min;
  move(4);
  now += UnshownUsage::kStatusLag;
  EXPECT_EQ(in_use(), 4);
}

TEST_F(UnshownUsageTest, IsExactUnderAnyLagWhileTheWorkersOwnJobsStay) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const auto theirs = static_cast<int64_t>(seed % 3 * 5);
    usage = {};
    show(theirs);
    now += 1min;
    int64_t ours = 0;
    std::deque<int64_t> past;
    for (int step = 0; step < 200; ++step, now += 100ms) {
      const int64_t change = std::max(static_cast<int64_t>(random() % 9) - 4, -ours);
      move(change);
      past.push_front(ours += change);
      if (step % 10 == 0) show(theirs + past[random() % std::min<size_t>(past.size(), 10)]);
      ASSERT_EQ(in_use(), theirs + ours) << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace kferry::fleet

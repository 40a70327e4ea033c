#include "common/kube/read_pace.h"

#include <gtest/gtest.h>

namespace kferry::kube {
namespace {

// A multiple of every gap.
constexpr SteadyTime kOnTheBeat{1024s};

ReadPace paced_by(Duration fastest, Duration usual) {
  ReadPace pace;
  pace.write_answered(fastest, kOnTheBeat);
  for (int i = 0; i < 100; ++i) pace.write_answered(usual, kOnTheBeat);
  return pace;
}

TEST(ReadPace, ReadsAtOnceBeforeAnyWrite) {
  EXPECT_EQ(ReadPace().wait(SteadyTime{}), 0ms);
  EXPECT_EQ(ReadPace().wait(kOnTheBeat), 0ms);
}

TEST(ReadPace, ReadsAnIdleServerAtOnce) { EXPECT_EQ(paced_by(3ms, 15ms).wait(kOnTheBeat), 0ms); }

TEST(ReadPace, ReadsADistantServerAtOnce) {
  EXPECT_EQ(paced_by(300ms, 310ms).wait(kOnTheBeat), 0ms);
}

TEST(ReadPace, WaitsAtMostHalfOfWhatWritesQueue) {
  EXPECT_EQ(paced_by(3ms, 25ms).wait(kOnTheBeat), 8ms);
  EXPECT_EQ(paced_by(3ms, 100ms).wait(kOnTheBeat), 32ms);
  EXPECT_EQ(paced_by(300ms, 400ms).wait(kOnTheBeat), 32ms);
  EXPECT_EQ(paced_by(3ms, 1h).wait(kOnTheBeat), 64ms);
}

TEST(ReadPace, ServersOfDifferentSpeedsShareAWakeUp) {
  EXPECT_EQ(paced_by(3ms, 100ms).wait(kOnTheBeat + 59ms), 5ms);
  EXPECT_EQ(paced_by(3ms, 900ms).wait(kOnTheBeat + 59ms), 5ms);
}

TEST(ReadPace, ForgetsAQueueAfterASecondWithoutWrites) {
  ReadPace pace = paced_by(3ms, 900ms);
  const SteadyTime later = kOnTheBeat + 2s;
  EXPECT_EQ(pace.wait(later), 0ms);
  pace.write_answered(4ms, later);
  EXPECT_EQ(pace.wait(later), 0ms);
}

TEST(ReadPace, ReadsAtOnceWhenTheQueueHasDrained) {
  ReadPace pace = paced_by(3ms, 900ms);
  for (int i = 0; i < 40; ++i) pace.write_answered(4ms, kOnTheBeat);
  EXPECT_EQ(pace.wait(kOnTheBeat), 0ms);
}

}  // namespace
}  // namespace kferry::kube

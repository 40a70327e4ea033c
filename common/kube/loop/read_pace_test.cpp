#include "common/kube/loop/read_pace.h"

#include <gtest/gtest.h>

namespace kferry::kube {
namespace {

constexpr SteadyTime kNow{1024s};

ReadPace paced_by(Duration queued) {
  ReadPace pace;
  for (int i = 0; i < 100; ++i) pace.write_answered(queued, kNow);
  return pace;
}

TEST(ReadPace, ReadsAtOnceBeforeAnyWrite) {
  EXPECT_EQ(ReadPace().wait(SteadyTime{}), 0ms);
  EXPECT_EQ(ReadPace().wait(kNow), 0ms);
}

TEST(ReadPace, ReadsIdleServersAtOnce) { EXPECT_EQ(paced_by(15ms).wait(kNow), 0ms); }

TEST(ReadPace, WaitsLessThanWritesQueue) {
  EXPECT_EQ(paced_by(25ms).wait(kNow), 16ms);
  EXPECT_EQ(paced_by(64ms).wait(kNow), 32ms);
  EXPECT_EQ(paced_by(1h).wait(kNow), 64ms);
}

TEST(ReadPace, OneSlowWriteInTwentyDelaysNothing) {
  ReadPace pace;
  for (int i = 0; i < 200; ++i) {
    pace.write_answered(i % 20 == 0 ? 20s : 1ms, kNow);
    ASSERT_EQ(pace.wait(kNow), 0ms);
  }
}

TEST(ReadPace, ForgetsAQueueAfterASecondWithoutWrites) {
  ReadPace pace = paced_by(1s);
  const SteadyTime later = kNow + 2s;
  EXPECT_EQ(pace.wait(later), 0ms);
  pace.write_answered(1ms, later);
  EXPECT_EQ(pace.wait(later), 0ms);
}

TEST(ReadPace, ItsOwnWaitsDoNotKeepItWaiting) {
  ReadPace pace = paced_by(1s);
  for (int i = 0; i < 100; ++i) pace.write_answered(pace.wait(kNow) + 1ms, kNow);
  EXPECT_EQ(pace.wait(kNow), 0ms);
}

}  // namespace
}  // namespace kferry::kube

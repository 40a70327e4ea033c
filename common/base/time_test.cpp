#include "common/base/time.h"

#include <gtest/gtest.h>

#include "common/api/testing/objects.h"

namespace kferry {
namespace {

using testing::kEpoch;

TEST(Time, ReadsZonesAndFractions) {
  EXPECT_EQ(format_time(kEpoch + 61999ms), "2026-01-01T00:01:01Z");
  EXPECT_EQ(parse_time("2026-01-01T00:01:01Z"), kEpoch + 61s);
  EXPECT_EQ(parse_time("2026-01-01T00:01:01.123456Z"), kEpoch + 61s);
  EXPECT_EQ(parse_time("2026-01-01T02:30:00+02:30"), kEpoch);
  for (const char* bad : {"", "yesterday", "2026-01-01T00:00:00", "2026-01-01T00:00:00.5"}) {
    EXPECT_FALSE(parse_time(bad)) << bad;
  }
}

TEST(Time, ReadsTheUsualFormAsAnyOther) {
  for (WallTime time{}; time < WallTime{} + 24h * 365 * 140; time += 24h * 11 + 1h + 1min + 1s) {
    const std::string text = format_time(time);
    ASSERT_EQ(parse_time(text), time);
    ASSERT_EQ(parse_time(text.substr(0, text.size() - 1) + "+00:00"), time);
  }
  EXPECT_FALSE(parse_time("2026-13-01T00:00:00Z"));
  EXPECT_FALSE(parse_time("2026-01-01T24:00:00Z"));
}

TEST(Duration, ReadsGoNotation) {
  EXPECT_EQ(parse_duration("0"), 0ms);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("1.5s250ms"), 1750ms);
  for (const char* bad : {"", "15", "m", "-1s", "1d", "1..2s", "1 s", "9999999999h"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
  EXPECT_EQ(format_duration(3661001ms), "1h1m1s1ms");
}

TEST(Backoff, DoublesUpToItsLimit) {
  EXPECT_EQ(backoff(1s, 30s, 1), 1s);
  EXPECT_EQ(backoff(1s, 30s, 3), 4s);
  EXPECT_EQ(backoff(1s, 30s, INT64_MAX), 30s);
  EXPECT_EQ(backoff(0s, 30s, INT64_MAX), 0s);
}

}  // namespace
}  // namespace kferry

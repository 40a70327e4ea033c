#include "common/scheduler/backfill.h"

#include <gtest/gtest.h>

#include "common/api/testing/objects.h"

namespace kferry::scheduler {
namespace {

Usage in_default(const char* resource, const char* amount) {
  Usage usage;
  usage[{"default", resource}] = Quantity::parse(amount).value();
  return usage;
}

TEST(Backfill, AdmitsWhatEndsInTimeOrUsesWhatTheHolderLeaves) {
  const WallTime now = kferry::testing::kEpoch;
  const Usage four = in_default("cpu", "4");
  const BackfillWindow window =
      BackfillWindow::of(in_default("cpu", "10"), four,
                         {{now + 3h, &four}, {now + 1h, &four}, {now + 2h, &four}}, now);
  EXPECT_EQ(window.free_by, now + 2h);
  EXPECT_TRUE(window.admits(four, now + 2h));
  EXPECT_FALSE(window.admits(four, now + 2h + 1s));
  EXPECT_FALSE(window.admits(four, {}));
  EXPECT_TRUE(window.admits(in_default("cpu", "2"), {}));
  EXPECT_TRUE(window.admits(in_default("memory", "1Gi"), {}));
}

TEST(Backfill, WithoutDeclaredLimitsAnythingMightDelayTheHolder) {
  const WallTime now = kferry::testing::kEpoch;
  const BackfillWindow window =
      BackfillWindow::of(in_default("cpu", "10"), in_default("cpu", "4"), {}, now);
  EXPECT_EQ(window.free_by, std::nullopt);
  EXPECT_FALSE(window.admits(in_default("cpu", "1"), now + 1min));
}

}  // namespace
}  // namespace kferry::scheduler

#include "common/api/verdict.h"

#include <gtest/gtest.h>

namespace kferry {
namespace {

TEST(Verdicts, OfManyWorkersAreGroupedWithWhatMattersFirst) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(100);
  for (int i = 0; i < 98; ++i) verdicts.push_back({fmt::format("w{}", i), Answer::Unreachable});
  verdicts.push_back({"small", Answer::Rejected, RejectionReason::Other, "too large"});
  verdicts.push_back({.cluster = "busy", .answer = Answer::Full, .message = "1 more needed"});
  EXPECT_EQ(describe(verdicts),
            "busy: full (1 more needed); small: rejected (too large); "
            "w0, w1 and 96 more: unreachable");
}

}  // namespace
}  // namespace kferry

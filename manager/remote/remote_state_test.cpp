#include "manager/remote/remote_state.h"

#include <gtest/gtest.h>

#include "common/api/testing/objects.h"

namespace kferry::remote {
namespace {

Workload unowned_offer() { return Workload::decode(testing::make_workload("g", "q")); }

Workload adopted_offer() {
  return Workload::decode(testing::with(testing::make_workload("g", "q"),
                                        "metadata: {labels: {kueue.x-k8s.io/job-uid: a}}"));
}

TEST(CopyHistory, ADuplicateOfferThatLandsLateDoesNotProveThatNothingStarted) {
  CopyHistory history;
  history.on_workload_event(adopted_offer(), 1, true, {});
  history.on_workload_event(unowned_offer(), 1, true, {});
  EXPECT_EQ(history.never_started, 0);
  history.on_workload_event(unowned_offer(), 2, true, {});
  EXPECT_EQ(history.never_started, 2);
}

TEST(CopyHistory, AnOfferThatIsMadeAgainMayStartTheJob) {
  CopyHistory history;
  history.on_workload_event(unowned_offer(), 1, true, {});
  history.on_workload_event(adopted_offer(), 1, false, {});
  EXPECT_EQ(history.never_started, 0);
}

}  // namespace
}  // namespace kferry::remote

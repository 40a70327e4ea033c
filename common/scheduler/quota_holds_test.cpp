#include <gmock/gmock.h>

#include "common/api/hold.h"
#include "common/scheduler/testing/testbed.h"

namespace kferry::scheduler {
namespace {

using ::testing::ElementsAre;

void give_hold(kferry::testing::Testbed& bed, const std::string& name) {
  Workload workload = bed.get(name);
  Hold{"", bed.now, bed.now + 24h}.store(workload.status.conditions, bed.now);
  bed.store(std::move(workload));
}

TEST(QuotaHolds, AreInForceBeforeTheirWorkloadIsTried) {
  kferry::testing::Testbed bed;
  bed.add_queue("a", "4");
  bed.submit("first", "a", "2");
  bed.submit("second", "a", "2");
  bed.submit("older", "a", "1");
  bed.submit("large", "a", "4");
  bed.remove("second");
  give_hold(bed, "large");
  bed.settle();
  EXPECT_THAT(bed.running(), ElementsAre("first"));
}

TEST(QuotaHolds, DoNotStopOthersFromBorrowingWhatTheHolderCouldNotUse) {
  kferry::testing::Testbed bed;
  bed.add_queue("a", "4", R"({cohortName: all, resourceGroups: [{coveredResources: [cpu],
      flavors: [{name: default, resources: [{name: cpu, nominalQuota: 4, borrowingLimit: 0}]}]}]})");
  bed.add_queue("idle", "100", "{cohortName: all}");
  bed.add_queue("b", "0", "{cohortName: all}");
  bed.submit("first", "a", "2");
  bed.submit("large", "a", "4");
  give_hold(bed, "large");
  bed.settle();
  bed.submit("sibling", "a", "1");
  bed.submit("borrower", "b", "8");
  EXPECT_THAT(bed.running(), ElementsAre("borrower", "first"));
}

}  // namespace
}  // namespace kferry::scheduler

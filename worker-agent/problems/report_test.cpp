#include "worker-agent/problems/report.h"

#include <gtest/gtest.h>

#include "common/api/names.h"
#include "common/api/testing/objects.h"

namespace kferry::problems {
namespace {

using testing::kEpoch;

class Problems : public ::testing::Test {
 protected:
  Problems() {
    workload.meta.labels.emplace(label::kOrigin, "multikueue");
    workload.meta.annotations.emplace(annotation::kAttempt, "1");
    workload.status.conditions.set(condition::kQuotaReserved, true, "QuotaReserved", "", kEpoch, 0);
  }

  // Returns whether that took a write.
  bool report_at(Duration time, const Observation& seen) {
    workload::Draft draft(workload, kEpoch + time);
    report(draft, seen);
    return std::exchange(workload.status, draft.status) != draft.status;
  }

  Workload workload;
  fit::Pod pod{.meta = {.key = {"team", "p"}, .created = kEpoch}};
};

TEST_F(Problems, APodThatFlapsEverySecondCostsOneWriteInTenSeconds) {
  int writes = 0;
  for (int second = 0; second < 600; ++second) {
    pod.problem = second % 3 == 0
                      ? nullptr
                      : std::make_shared<PodProblem>("CrashLoopBackOff", std::to_string(second));
    writes += report_at(std::chrono::seconds(second), {.pods = {{&pod}}}) ? 1 : 0;
  }
  EXPECT_GT(writes, 0);
  EXPECT_LE(writes, 60);
}

TEST_F(Problems, OnlyARefusalThatLastsAndLeavesNoPodFailsTheJob) {
  Warning refusal{{"FailedCreate", "exceeded quota"}, kEpoch + 1s, kEpoch + 1s};
  EXPECT_FALSE(report_at(1min, {.refusals = {&refusal}}));

  refusal.last = kEpoch + 8s;
  report_at(1min, {.pods = {{&pod}}, .refusals = {&refusal}});
  EXPECT_EQ(workload.status.conditions.reason(condition::kPodProblem), "FailedCreate");

  // The Pod that filled the quota has just ended.
  report_at(1min, {.refusals = {&refusal}, .pod_gone_at = kEpoch + 7s});
  EXPECT_FALSE(workload.status.finished());

  report_at(1min, {.refusals = {&refusal}});
  EXPECT_EQ(workload.status.conditions.reason(condition::kFinished), "FailedToStart");
}

TEST_F(Problems, OnlyAJobThatNeverHadANodeIsGivenUpWhenNoneComes) {
  pod.problem = std::make_shared<PodProblem>("Unschedulable", "0/0 nodes are available");
  const fit::Pod running{.node = "a"};
  report_at(1h, {.pods = {{&pod}}});
  report_at(14min, {.pods = {{&pod}}, .scale_up_timeout = 15min});
  report_at(1h, {.pods = {{&pod}, {&running}}, .scale_up_timeout = 15min});
  workload.status.conditions.set(condition::kPodsReady, false, "WaitForRecovery", "", kEpoch, 0);
  report_at(1h, {.pods = {{&pod}}, .scale_up_timeout = 15min});
  EXPECT_FALSE(workload.status.finished());

  workload.status.conditions.remove(condition::kPodsReady);
  report_at(16min, {.pods = {{&pod}}, .scale_up_timeout = 15min});
  EXPECT_EQ(workload.status.conditions.reason(condition::kFinished), "FailedToStart");
}

TEST_F(Problems, AJobFromKueuesHubIsOnlyReported) {
  workload.meta.annotations.clear();
  const Warning refusal{{"FailedCreate", "exceeded quota"}, kEpoch + 1s, kEpoch + 8s};
  report_at(1min, {.refusals = {&refusal}});
  EXPECT_FALSE(workload.status.finished());
  EXPECT_TRUE(workload.status.conditions.is_true(condition::kPodProblem));
}

}  // namespace
}  // namespace kferry::problems

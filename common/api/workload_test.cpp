#include "common/api/workload.h"

#include <gtest/gtest.h>

#include "common/api/testing/objects.h"

namespace kferry {
namespace {

using namespace testing;

constexpr std::string_view kStatus = R"(
accumulatedPastExecutionTimeSeconds: 4
admission:
  clusterQueue: q
  podSetAssignments: [{name: main, count: 1, flavors: {cpu: f}, resourceUsage: {cpu: 500m}}]
admissionChecks:
- {name: c, state: Retry, message: m, lastTransitionTime: "2026-01-01T00:00:00Z", retryCount: 2,
   requeueAfterSeconds: 0, podSetUpdates: [{name: main, labels: {a: b}}]}
clusterName: w
conditions:
- {type: Theirs, status: Unknown, reason: R, message: m, lastTransitionTime: "2026-01-01T00:00:00Z"}
reclaimablePods: [{name: main, count: 1}]
requeueState: {count: 1, requeueAt: "2026-01-01T00:00:05Z"}
schedulingStats: {evictions: [{reason: R, underlyingCause: "", count: 3}]}
)";

Workload with_status(Json status) {
  Json object = make_workload("w", "q");
  object.edit("status") = std::move(status);
  return Workload::decode(object);
}

TEST(WorkloadStatus, EncodesWhatItDecoded) {
  EXPECT_EQ(with_status(yaml(kStatus)).status.encode(), yaml(kStatus));
}

TEST(Workload, IsTheSameOnceItHasBeenSavedAndLoaded) {
  const Workload before = with_status(yaml(kStatus));
  const Archiver& archiver = Workload::archiver();
  const auto after =
      std::static_pointer_cast<const Workload>(archiver.load(archiver.save(&before)));
  EXPECT_EQ(after->status, before.status);
  EXPECT_EQ(after->spec.pod_sets, before.spec.pod_sets);
  EXPECT_EQ(after->spec.text, before.spec.text);
  EXPECT_EQ(after->meta.key, before.meta.key);
  EXPECT_EQ(archiver.save(after.get()), archiver.save(&before));
}

TEST(Workload, IsIdleOnlyWithoutQuota) {
  EXPECT_TRUE(with_status({}).is_idle());
  EXPECT_FALSE(with_status(yaml(kStatus)).is_idle());
}

TEST(WorkloadStatus, APatchNamesOnlyWhatChanged) {
  const WorkloadStatus before =
      with_status(with(yaml(kStatus), "unhealthyNodes: [{name: n}]")).status;
  WorkloadStatus after = before;
  after.cluster_name.clear();
  EXPECT_EQ(merge_diff(before.encode(), after.encode()).dump(), R"({"clusterName":null})");
}

TEST(Conditions, TheTransitionTimeMovesOnlyWithTheStatus) {
  Conditions conditions;
  EXPECT_TRUE(conditions.set("T", false, "A", "m", kEpoch, 1));
  EXPECT_FALSE(conditions.set("T", false, "A", "m", kEpoch + 1s, 1));
  EXPECT_TRUE(conditions.set("T", false, "A", "m", kEpoch + 1s, 2));
  EXPECT_TRUE(conditions.set("T", false, "B", "m", kEpoch + 2s, 2));
  EXPECT_EQ(conditions.find("T")->since, kEpoch);
  EXPECT_TRUE(conditions.set("T", true, "B", std::string(10'000, 'x'), kEpoch + 3s, 2));
  EXPECT_EQ(conditions.find("T")->since, kEpoch + 3s);
  EXPECT_EQ(conditions.find("T")->message.size(), Conditions::kMaxMessageBytes);
}

TEST(PodSet, RepeatedVariablesCountAsTheLastOne) {
  const auto digest = [](std::string_view env) {
    return PodSet::of("main", 1, yaml(fmt::format("containers: [{{env: {}}}]", env)), {})
        .containers_digest;
  };
  EXPECT_EQ(digest("[{name: A, value: x}, {name: A, value: z}]"), digest("[{name: A, value: z}]"));
  EXPECT_NE(digest("[{name: A, value: x}]"), digest("[{name: A, value: z}]"));
}

}  // namespace
}  // namespace kferry

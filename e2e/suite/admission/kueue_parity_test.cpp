// What works, or is refused, in Kueue does the same here.
#include <gmock/gmock.h>

#include "e2e/harness/plugin.h"
#include "e2e/harness/quota_fixture.h"
#include "e2e/harness/topology.h"

namespace kferry::e2e {
namespace {

class AsInKueue : public QuotaFixture {};

TEST_F(AsInKueue, AnotherControllerReleasesQuotaByServerSideApply) {
  add_queue(hub, {.more = "preemption: {withinClusterQueue: LowerPriority}"});
  const Ref theirs = submit(bare_workload("theirs", {.cpu = "1"}));
  eventually(theirs, admitted());
  const Ref urgent = submit(job("urgent", {.cpu = "1", .priority_class = "high"}));
  eventually(theirs, is_true(condition::kEvicted));

  Json release = new_object(kinds::kWorkload, theirs.key);
  for (const std::string_view type : {condition::kQuotaReserved, condition::kAdmitted}) {
    release.edit_at("status.conditions")
        .push(Json::object({{"type", type},
                            {"status", "False"},
                            {"reason", "Pending"},
                            {"message", "Its job has stopped"},
                            {"lastTransitionTime", format_time(loop().now().wall)}}));
  }
  const Outcome applied =
      Command({"sh", "-c",
               "printf %s \"$0\" | kubectl --context hub apply --server-side --force-conflicts "
               "--field-manager kueue-admission --subresource status -f -",
               release.dump()})
          .wait();
  ASSERT_TRUE(applied.ok) << applied.err;
  eventually(urgent.workload(), admitted());
  currently(theirs, !has("status.admission"));
}

TEST_F(AsInKueue, AnotherControllersEvictionByApplyClearsTheCluster) {
  add_worker_queues();
  federate();
  const Ref train = submit(job("train"));
  await_running(await_copy(train));
  Json eviction = new_object(kinds::kWorkload, train.workload().key);
  Conditions evicted;
  evicted.set(condition::kEvicted, true, "Preempted", "By another controller", loop().now().wall,
              0);
  eviction.edit_at("status.conditions") = evicted.encode();
  const Outcome applied =
      Command({"sh", "-c",
               "printf %s \"$0\" | kubectl --context hub apply --server-side --force-conflicts "
               "--field-manager kueue-admission --subresource status -f -",
               eviction.dump()})
          .wait();
  ASSERT_TRUE(applied.ok) << applied.err;
  at_some_time(train.workload(), is_true(condition::kEvicted) && !has("status.clusterName"));
  await_onsets(train.workload(), admitted(), 2);
  eventually("it runs again", [&] { return runs_of(train) == 2; });
}

TEST_F(AsInKueue, AQueueThatAsksForWhatIsTurnedOffStaysActive) {
  add_queue(hub, {.more = "admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}"});
  add_queue(hub, {.name = "other",
                  .more = "concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors}}"});
  admit(job("fair"));
  admit(job("concurrent", {.queue = "other"}));
}

TEST_F(AsInKueue, AMultiKueueCheckMayNameEveryFlavor) {
  add_queue(worker1);
  const Queue queue = federate({.clusters = {"worker-1"}});
  const auto check_on = [&](std::string_view flavors) {
    queue.cluster.patch(
        own(fmt::format("spec: {{admissionChecksStrategy: {{admissionChecks: [{{name: $dispatch, "
                        "onFlavors: {}}}]}}}}",
                        flavors)));
  };
  check_on("[another]");
  eventually(queue.cluster,
             is_false(condition::kActive, "MultiKueueAdmissionCheckAppliedPerFlavor"));
  check_on("[$main]");
  eventually(queue.cluster, is_true(condition::kActive));
  await_running(await_copy(submit(job("train"))));
  await_running(await_copy(submit(with_container(job("flavorless"), "resources: null"))));
}

TEST_F(AsInKueue, AnAnnotationThatCouldHaveNoEffectIsRefused) {
  add_queue(hub);
  await_set_up();
  const auto refusal = [&](const Manifest& work) {
    const Result<Json> answer = hub.try_create(work);
    return answer ? "" : answer.error().message;
  };
  for (const char* least : {"0", "4", "two"}) {
    EXPECT_THAT(
        refusal(job("partial", {.pods = 3}).with_annotation(annotation::kMinParallelism, least)),
        testing::HasSubstr("expected a number from 1 to the Job's 3 Pods"));
  }
  EXPECT_THAT(refusal(asking(job("grouped"), "group-name", "all")),
              testing::HasSubstr("podset-group-name needs"));
  EXPECT_THAT(refusal(job("moved").with_annotation(annotation::kMoveTo, "worker-1")),
              testing::HasSubstr("is for a job that exists"));
}

}  // namespace
}  // namespace kferry::e2e

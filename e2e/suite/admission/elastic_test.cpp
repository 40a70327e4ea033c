// Jobs that change their size while they run, on one cluster and through the hub.
#include "e2e/harness/elastic.h"

#include <gmock/gmock.h>

#include "e2e/harness/plugin.h"
#include "e2e/harness/topology.h"

namespace kferry::e2e {
namespace {

class Elastic : public QuotaFixture {
 protected:
  static Check growth_waits(std::string_view words) {
    return says(condition::kResizePending, words);
  }
  static Check has_all_its_quota() { return !is_true(condition::kResizePending); }

  static void expect_never_restarted(const Ref& work) {
    EXPECT_EQ(onsets(work, !suspended()).size(), 1U);
    EXPECT_EQ(work.cluster->ever(kinds::kWorkload).front().incarnations(), 1U);
    currently(work.workload(), never_evicted());
  }
};

TEST_F(Elastic, GrowsByTheDifferenceAndShrinksWithoutARestart) {
  const Queue queue = add_queue(hub, {.cpu = "500m"});
  const Ref train = submit(elastic_job("train", {.pods = 3}));
  await_pods(hub, {3, 0});
  resize(train, 5);
  await_pods(hub, {5, 0});
  eventually(queue.cluster, cpu_in_use("500m") && workloads(0, 1, 1));
  const Ref next = enqueue(job("next", {.cpu = "300m"}));

  resize(train, 2);
  eventually(next, admitted());
  currently(train.workload(), charged("cpu", "200m"));
  expect_never_restarted(train);
  EXPECT_EQ(train.pods().size(), 5U);
}

TEST_F(Elastic, RaysLabelForItsCleanUpOpensNoGate) {
  add_queue(hub, {.cpu = "100m"});
  const Ref train = submit(
      elastic_job("train", {.pods = 1})
          .with("spec: {template: {metadata: {labels: {ray.io/node-type: redis-cleanup}}}}"));
  await_pods(hub, {1, 0});
  resize(train, 3);
  await_pods(hub, {1, 2});
  consistently("two Pods stay gated", [&] { return tally_pods(hub).running == 1; });
}

TEST_F(Elastic, FurtherPodsStayGatedUntilThereIsQuota) {
  const Queue queue = add_queue(hub, {.cpu = "400m"});
  const Ref other = submit(job("other", {.cpu = "200m"}));
  const Ref train = submit(elastic_job("train", {.pods = 2}));
  await_pods(hub, {3, 0});
  resize(train, 4);
  eventually(train.workload(), growth_waits("insufficient unused quota for cpu"));
  await_pods(hub, {3, 2});
  eventually(queue.cluster, cpu_in_use("400m") && workloads(1, 2, 2));
  EXPECT_THAT(User().output({"explain", "job/train"}),
              testing::HasSubstr("further Pods wait for quota"));
  // They are no sign that the job has failed.
  consistently(train.workload(), is_true(condition::kPodsReady));

  manager.kill();
  manager.start();
  finish(other);
  await_pods(hub, {4, 0});
  eventually(train.workload(), has_all_its_quota() && charged("cpu", "400m"));
  expect_never_restarted(train);
}

TEST_F(Elastic, QuotaComesBackOnlyOnceThePodsHaveStopped) {
  add_queue(hub, {.cpu = "200m"});
  const Ref train = submit(elastic_job("train", {.pods = 2, .stop_seconds = 3}));
  await_pods(hub, {2, 0});
  const Ref next = enqueue(job("next"));
  resize(train, 1);
  eventually(train.workload(), field("spec.podSets.0.count", 1));
  consistently(next, !reserved());
  eventually(next, admitted());
}

TEST_F(Elastic, GrowthPreemptsAndStaysInItsFlavor) {
  hub.create(flavor({.name = "spare"}));
  add_queue(hub, {.more = own(R"(
preemption: {withinClusterQueue: LowerPriority}
resourceGroups:
  - coveredResources: [cpu]
    flavors:
      - {name: $main, resources: [{name: cpu, nominalQuota: 300m}]}
      - {name: $spare, resources: [{name: cpu, nominalQuota: 100m}]})")});
  const Ref low = admit(job("low", {.cpu = "200m", .priority_class = "low"}));
  const Ref train = submit(elastic_job("train", {.priority_class = "high"}));
  await_running(train);
  resize(train, 2);
  eventually(train.workload(),
             charged("cpu", "200m") &&
                 field("status.admission.podSetAssignments.0.flavors.cpu", scoped("main")));
  currently(low, evicted_once("Preempted"));
}

TEST_F(Elastic, AfterAnEvictionItStartsAgainAtItsNewSize) {
  add_queue(hub);
  const Ref train = submit(elastic_job("train", {.pods = 1}));
  await_pods(hub, {1, 0});
  resize(train, 3);
  await_pods(hub, {3, 0});
  train.workload().patch("spec: {active: false}");
  eventually(train, suspended() && !has("spec.template.spec.schedulingGates.0"));
  train.workload().patch("spec: {active: true}");
  await_pods(hub, {3, 0});
  eventually(train.workload(), admitted() && charged("cpu", "300m"));
}

TEST_F(Elastic, GrowsAndShrinksInATopology) {
  hub.create(topology());
  hub.create(topology_flavor());
  add_nodes(hub, {racked("a", "b1", "r1", "2"), racked("b", "b1", "r2", "2")});
  add_queue(hub, {.cpu = "10"});
  const Ref train = submit(elastic_job("train", {.cpu = "1", .pods = 2}));
  await_pods(hub, {2, 0});
  resize(train, 4);
  eventually(train.workload(), placed({{"a", 2}, {"b", 2}}));
  await_pods(hub, {4, 0});
  resize(train, 5);
  eventually(train.workload(), is_true(condition::kResizePending, "TopologyPlacementFailed"));
  resize(train, 1);
  eventually(train.workload(), has_all_its_quota() && (placed({{"a", 1}}) || placed({{"b", 1}})));
  submit(job("next", {.cpu = "1", .pods = 3}));
  await_pods(hub, {4, 0});
}

TEST_F(Elastic, GrowthDoesNotPassAnAdmissionCheckUnasked) {
  add_check(hub, "budget");
  add_queue(hub, {.checks = {"budget"}});
  const Ref train = submit(elastic_job("train", {}));
  answer_check(train.workload(), "budget", "state: Ready");
  await_pods(hub, {1, 0});
  resize(train, 2);
  eventually(train.workload(), growth_waits("Suspend and resume the job"));
  await_pods(hub, {1, 1});
}

TEST_F(Elastic, IsRefusedWhereItCouldNotWork) {
  add_queue(hub);
  const auto refusal = [&](const Manifest& work) { return hub.try_create(work).error().message; };
  EXPECT_THAT(refusal(elastic(pod("one"))), testing::HasSubstr("cannot be used on a Pod"));
  EXPECT_THAT(
      refusal(elastic_job("some", {.pods = 2}).with_annotation(annotation::kMinParallelism, "1")),
      testing::HasSubstr("with partial admission"));
  EXPECT_THAT(refusal(asking(elastic_job("close", {}), "required-topology", kRack)),
              testing::HasSubstr("with a required or preferred topology"));
  const Ref fixed = submit(job("fixed"));
  EXPECT_THAT(fixed.try_patch("metadata: {annotations: {kueue.x-k8s.io/elastic-job: 'true'}}")
                  .error()
                  .message,
              testing::HasSubstr("only when the job is created"));
}

TEST_F(Elastic, ADispatchedJobNeedsTheQuotaOfTheHubAndOfItsWorker) {
  const Queue theirs = add_queue(worker1, {.cpu = "400m"});
  add_namespace(worker2);
  const Queue ours = federate({.policy = "{}", .queue = {.cpu = "300m"}});
  const Ref train = submit(elastic_job("train", {.pods = 2}));
  await_pods(worker1, {2, 0});
  resize(train, 3);
  await_pods(worker1, {3, 0});
  resize(train, 5);
  await_pods(worker1, {3, 2});
  eventually(train.workload(), is_true(condition::kResizePending, "WaitingForQuota"));

  ours.cluster.update([](Json& queue) {
    queue.edit_at("spec.resourceGroups.0.flavors.0.resources.0.nominalQuota") = "1";
  });
  eventually(train.workload(), growth_waits("On worker-1: Its further Pods wait for quota"));
  await_pods(worker1, {3, 2});
  resize(train, 4);
  await_pods(worker1, {4, 0});
  eventually(ours.cluster, cpu_in_use("400m"));

  resize(train, 1);
  for (const Queue& each : {ours, theirs}) eventually(each.cluster, cpu_in_use("100m"));
  eventually(train.workload(), has_all_its_quota());
  expect_never_restarted(train);
  EXPECT_EQ(train.on(worker1).incarnations(), 1U);
  EXPECT_EQ(runs_of(train), 4U);
}

TEST_F(Elastic, AJobThatFellBackIsResizedOnTheHub) {
  add_namespace(worker1);
  add_namespace(worker2);
  const Queue local = add_queue(hub, {.name = "local"});
  federate({.policy = "fallback: {localQueue: local}"});
  const Ref train = submit(elastic_job("train", {.pods = 1}));
  await_pods(hub, {1, 0});
  resize(train, 3);
  await_pods(hub, {3, 0});
  eventually(local.cluster, cpu_in_use("300m"));
}

}  // namespace
}  // namespace kferry::e2e

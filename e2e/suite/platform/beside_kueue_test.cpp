// Federations with stock Kueue on one side. The scripts in e2e/peer set those up.
#include <cstdlib>

#include "e2e/harness/elastic.h"
#include "e2e/harness/fallback_fixture.h"

namespace kferry::e2e {
namespace {

constexpr std::string_view kBestFit = "dispatcher: BestFit";

// These hold with our agent on the workers too.
using AnyWorkerUnderBestFit = FallbackFixture;

TEST_F(AnyWorkerUnderBestFit, AJobAndAPodGoOnlyWhereThereIsRoomAndComplete) {
  fill(worker1);
  add_queue(worker2);
  eventually(worker1.ref(kinds::kClusterQueue, {.name = scoped("main")}), cpu_in_use("100m"));
  federate({.policy = std::string(kBestFit)});
  const Ref train = submit(job("train"));
  const Ref serve = submit(pod("serve"));

  for (const Ref& each : {train, serve}) finish(each.on(worker2));
  eventually(train, complete());
  eventually(serve, phase("Succeeded"));
  for (const Ref& each : {train, serve}) {
    eventually(each.workload().on(worker2), gone() || is_true(condition::kFinished));
    EXPECT_EQ(each.workload().on(worker1).incarnations(), 0U);
    EXPECT_EQ(runs_of(each), 1U);
  }
}

TEST_F(AnyWorkerUnderBestFit, WorkIsEvictedOnTheHubAndOnItsWorkerAndDeleted) {
  const Queue drained = add_queue(worker1);
  add_queue(worker2);
  federate({.policy = std::string(kBestFit)});
  const Ref train = submit(job("train"));
  const Ref stopped = submit(pod("stopped"));
  const Ref evicted = submit(pod("evicted"));
  for (const Ref& each : {train, stopped, evicted}) await_running(each.on(worker1));

  for (const Ref& each : {train, stopped}) each.workload().patch("spec: {active: false}");
  eventually(stopped, phase("Failed"));
  eventually(train, suspended() && counter("status.active", 0));
  for (const Ref& each : {train, stopped}) eventually(each.workload().on(worker1), gone());
  train.workload().patch("spec: {active: true}");
  await_running(train.on(worker1));

  drained.cluster.patch("spec: {stopPolicy: HoldAndDrain}");
  eventually(evicted, phase("Failed"));
  const Ref deleted = submit(pod("deleted"));
  for (const Ref& each : {train, deleted}) await_running(each.on(worker2));

  for (const Ref& each : {train, deleted}) each.remove();
  await_clean_workers();
  EXPECT_EQ(runs_of(train), 3U);
  for (const Ref& each : {stopped, evicted, deleted}) EXPECT_EQ(runs_of(each), 1U);
}

class AnyWorkerThatMustPreempt : public QuotaFixture {
 protected:
  // Returns the copy of the preemptor's Workload.
  Ref preempt_on(TestCluster& worker) {
    add_queue(worker, {.cpu = "100m", .more = "preemption: {withinClusterQueue: LowerPriority}"});
    const Ref victim = submit(worker, job("victim"));
    await_running(victim);
    federate({.clusters = {worker.name()}, .policy = std::string(kBestFit)});
    const Ref urgent = submit(job("urgent", {.priority_class = "high"}));

    await_running(urgent.on(worker));
    currently(victim.workload(), evicted_once("Preempted"));
    finish(urgent.on(worker));
    eventually(urgent, complete());
    Ref copy = urgent.workload().on(worker);
    EXPECT_EQ(copy.incarnations(), 1U);
    return copy;
  }
};

// Kueue on worker-1 has the feature gate MultiKueueOrchestratedPreemption.
TEST_F(AnyWorkerThatMustPreempt, WaitsUntilTheHubLiftsTheGate) {
  at_some_time(preempt_on(worker1), is_true("BlockedOnPreemptionGates"));
}

class KueueWorker : public AnyWorkerThatMustPreempt {
 protected:
  void SetUp() override {
    if (!workers_run_kueue()) GTEST_SKIP() << "e2e/kueue-compat/kueue-workers runs this";
  }
};

TEST_F(KueueWorker, ThatKnowsNoPreemptionGatesPreemptsAtOnce) {
  always(preempt_on(worker2), !is_true("BlockedOnPreemptionGates"));
}

TEST_F(KueueWorker, CannotBeFencedSoItsJobIsWaitedFor) {
  const Link link = link_to(worker1);
  add_worker_queues();
  federate({.clusters = {scoped("worker-1"), "worker-2"},
            .policy = "{dispatcher: BestFit, onWorkerLost: Fence, workerLostTimeout: 2s}"});
  const Ref train = submit(job("train"));
  await_running(train.on(worker1));
  eventually(train, counter("status.ready", 1));

  link.relay.hang_up();
  eventually(train.workload(), dispatch("WorkerLost"));
  // A fenced job would move after its Pods' grace period and another 30 s.
  consistently(train.workload(), dispatch("WorkerLost") && never_evicted(), 35s);
  finish(train.on(worker1));
  link.relay.heal();
  eventually(train, complete(), 2 * kPatience);
  EXPECT_EQ(runs_of(train), 1U);
}

class KueueManager : public Fixture {
 protected:
  void SetUp() override {
    if (std::getenv("KFERRY_KUEUE_AS_HUB") == nullptr) {
      GTEST_SKIP() << "e2e/kueue-compat/kueue-hub runs this";
    }
    add_worker_queues();
    queue = federate();
  }

  // Kueue keeps no Dispatched condition.
  Ref await_running_copy(const Ref& work) {
    const Json workload = eventually(work.workload(), admitted() && has("status.clusterName"));
    Ref copy = work.on(workload.at("status.clusterName").str() == "worker-1" ? worker1 : worker2);
    await_running(copy);
    return copy;
  }

  void expect_clean_end() {
    await_clean_workers();
    eventually(queue.cluster, counter("status.reservingWorkloads", 0));
    for (TestCluster* worker : {&worker1, &worker2}) {
      for (const Ref& copy : worker->ever(kinds::kWorkload)) {
        always(copy, !is_true(condition::kFinished, "OutOfSync"));
      }
    }
  }

  Queue queue;
};

// Kueue and the API server each rewrite some of this between a job and its Workload.
Manifest elaborate(Manifest work) {
  Json& spec = work.json.edit_at(work.kind == &kinds::kJob ? "spec.template.spec" : "spec");
  Json& container = spec.edit("containers").edit_items().at(0);
  merge_patch(container, yaml(R"(
env: [{name: A, value: one}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
      {name: A, value: two}]
ports: [{containerPort: 8080}]
resources: {requests: null, limits: {cpu: "0.1"}})"));
  Json first = yaml(R"({name: first, command: ["true"]})");
  first.edit("image") = container["image"];
  spec.edit("initContainers").push(std::move(first));
  spec.edit("tolerations") = yaml("[{key: example.com/spot, operator: Exists}]");
  return work;
}

TEST_F(KueueManager, RunsJobsAndPodsToTheirEnd) {
  const std::vector<Ref> all{submit(job("train")), submit(elaborate(job("tune"))),
                             submit(pod("serve")), submit(elaborate(pod("score")))};
  for (const Ref& each : all) finish(await_running_copy(each));
  for (const Ref& each : all) {
    eventually(each, complete() || phase("Succeeded"));
    eventually(each.workload(), is_true(condition::kFinished, "Succeeded"));
    EXPECT_EQ(runs_of(each), 1U);
  }
  expect_clean_end();
}

TEST_F(KueueManager, ResizesAnElasticJobSliceBySlice) {
  const Ref train = submit(elastic_job("train", {.pods = 1}));
  const auto has_pods = [](TestCluster& worker) { return tally_pods(worker).running > 0; };
  eventually("it runs", [&] { return has_pods(worker1) || has_pods(worker2); });
  TestCluster& worker = has_pods(worker1) ? worker1 : worker2;
  const Ref theirs = worker.ref(kinds::kClusterQueue, {.name = scoped("main")});
  // The worker has quota for 10, so the old and the new slice would not fit side by side.
  for (const int pods : {6, 9, 2}) {
    resize(train, pods);
    await_pods(worker, {static_cast<size_t>(pods), 0});
    eventually(theirs, cpu_in_use(fmt::format("{}00m", pods)) && workloads(0, 1, 1));
  }
  EXPECT_EQ(onsets(train.on(worker), !suspended()).size(), 1U);
  EXPECT_EQ(runs_of(train), 9U);
}

TEST_F(KueueManager, EvictsAJobAndRunsItAgain) {
  const Ref train = submit(job("train"));
  await_running_copy(train);
  eventually(train, counter("status.active", 1));

  train.workload().patch("spec: {active: false}");
  eventually(train.workload(), is_true(condition::kEvicted) && !has("status.admission"));
  eventually(train, suspended() && counter("status.active", 0));
  await_clean_workers();

  train.workload().patch("spec: {active: true}");
  finish(await_running_copy(train));
  eventually(train, complete());
  EXPECT_EQ(runs_of(train), 2U);
  expect_clean_end();
}

TEST_F(KueueManager, EvictsAPod) {
  const Ref serve = submit(pod("serve"));
  await_running_copy(serve);
  eventually(serve, phase("Running"));

  serve.workload().patch("spec: {active: false}");
  expect_clean_end();
  EXPECT_EQ(runs_of(serve), 1U);
}

TEST_F(KueueManager, DeletesAJobAndAPod) {
  const std::vector<Ref> all{submit(job("train")), submit(pod("serve"))};
  for (const Ref& each : all) await_running_copy(each);

  for (const Ref& each : all) each.remove();
  for (const Ref& each : all) eventually(each.workload(), gone());
  expect_clean_end();
}

}  // namespace
}  // namespace kferry::e2e

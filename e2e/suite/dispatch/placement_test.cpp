// Which workers a job is offered to: the dispatchers, and what operators and owners can restrict.
#include <algorithm>
#include <cstdlib>

#include "e2e/harness/fallback_fixture.h"

namespace kferry::e2e {
namespace {

// The harness would otherwise ask for AllAtOnce.
constexpr const char* kDefaultDispatcher = "dispatcher: null";

const QueueSpec kRoomForOne{.cpu = "100m"};
const QueueSpec kPreemptingOne{.cpu = "100m",
                               .more = "preemption: {withinClusterQueue: LowerPriority}"};

Check nominates(const std::vector<std::string>& clusters) {
  return field("status.nominatedClusterNames", Json::of(clusters));
}

size_t offers(const Ref& work, TestCluster& worker) {
  return work.workload().on(worker).incarnations();
}

Manifest only_on(Manifest work, std::string_view clusters) {
  work.json.edit_at("metadata.annotations").edit(annotation::kClusters) = clusters;
  return work;
}

class Placement : public FallbackFixture {
 protected:
  // Gives the worker a queue, and returns once that shows a Job of the worker's own using 100m.
  Ref occupy(TestCluster& worker, const QueueSpec& spec = kRoomForOne, const Work& work = {}) {
    const Queue queue = add_queue(worker, spec);
    Ref resident = submit(worker, job("resident", work));
    await_running(resident);
    eventually(queue.cluster, cpu_in_use("100m"));
    return resident;
  }

  Ref config() { return hub.ref(kinds::kMultiKueueConfig, {.name = scoped("dispatch")}); }
};

using BestFit = Placement;

TEST_F(BestFit, SendsOneCopyToTheFirstWorkerInTheConfigThatHasRoom) {
  add_worker_queues({.cpu = "200m"});
  federate({.clusters = {"worker-2", "worker-1"}, .policy = kDefaultDispatcher});
  const std::vector<std::pair<Manifest, TestCluster*>> cases{
      {job("first"), &worker2}, {pod("second"), &worker2}, {job("third"), &worker1}};

  for (const auto& [manifest, worker] : cases) {
    const Ref work = submit(manifest);
    await_running(work.on(*worker));
    always(work.workload(), !has("status.nominatedClusterNames") || nominates({worker->name()}));
    EXPECT_EQ(offers(work, worker1) + offers(work, worker2), 1U) << work.text();
  }
}

TEST_F(BestFit, SpreadsABurstByWhatIsInFlight) {
  add_worker_queues({.cpu = "400m"});
  const Queue queue = federate({.policy = kDefaultDispatcher});
  await_set_up();
  queue.cluster.patch("spec: {stopPolicy: Hold}");
  eventually(queue.cluster, is_false(condition::kActive, "Stopped"));
  std::vector<Ref> burst;
  burst.reserve(8);
  for (int i = 0; i < 8; ++i) burst.push_back(submit(job(fmt::format("train-{}", i))));
  for (const Ref& each : burst) eventually(each.workload(), waits_for("Suspended"));

  open(queue);
  for (const Ref& each : burst) eventually(each, counter("status.ready", 1));
  EXPECT_EQ(worker1.ever(kinds::kWorkload).size(), 4U);
  EXPECT_EQ(worker2.ever(kinds::kWorkload).size(), 4U);
}

TEST_F(BestFit, PrefersAFreeWorkerToOneThatWouldPreempt) {
  const Ref resident = occupy(worker1, kPreemptingOne);
  add_queue(worker2, kPreemptingOne);
  federate({.policy = kDefaultDispatcher});
  const Ref urgent = submit(job("urgent", {.priority_class = "high"}));

  await_running(urgent.on(worker2));
  EXPECT_EQ(offers(urgent, worker1), 0U);
  always(resident.workload(), never_evicted());
}

TEST_F(BestFit, LetsOnlyOneWorkerPreemptWhenBothWouldHaveTo) {
  // While the first victim is stopping, the other worker has time to take one too.
  const std::vector residents{occupy(worker1, kPreemptingOne, {.stop_seconds = 2}),
                              occupy(worker2, kPreemptingOne, {.stop_seconds = 2})};
  federate({.policy = kDefaultDispatcher});
  const Ref urgent = submit(job("urgent", {.priority_class = "high"}));

  const Ref copy = await_copy(urgent);
  await_running(copy);
  at_some_time(urgent.workload(), dispatch("Waiting", "preempting on " + copy.cluster->name()));
  for (const Ref& resident : residents) {
    if (resident.cluster == copy.cluster) {
      currently(resident.workload(), evicted_once("Preempted"));
      continue;
    }
    const Ref spare = urgent.workload().on(*resident.cluster);
    eventually(spare, gone());
    always(spare, field("spec.preemptionGates.0.name", kMultiKueue));
    always(resident.workload(), never_evicted());
  }
}

TEST_F(BestFit, LeavesNoJobWaitingOnAFullWorkerWhenAnotherBecomesIdle) {
  const std::vector residents{occupy(worker1), occupy(worker2)};
  federate({.policy = kDefaultDispatcher});
  const Ref first = submit(job("first"));
  eventually(first.workload(), both_say("full"));

  finish(residents[1]);
  await_running(first.on(worker2));
  const Ref second = submit(job("second"));
  eventually(second.workload(), both_say("full"));

  finish(residents[0]);
  await_running(second.on(worker1));
  eventually(second.workload().on(worker2), gone());
}

TEST_F(BestFit, LeavesNoJobWaitingOnAWorkerWhoseUnusedQuotaIsNotToBeHad) {
  occupy(worker1, {.cpu = "200m", .more = "queueingStrategy: StrictFIFO"});
  eventually(submit(worker1, job("ahead", {.cpu = "200m"})).workload(),
             waits_for("WaitingForQuota"));
  await_next_second();
  add_queue(worker2);
  federate({.policy = kDefaultDispatcher});
  const Ref train = submit(job("train"));

  await_running(train.on(worker2));
  eventually(train.workload().on(worker1), gone());
  always(train.workload(), never_evicted());
}

TEST_F(BestFit, MovesOnFromAWorkerThatHasRoomAndRefusesTheJob) {
  add_worker_queues();
  federate({.policy = kDefaultDispatcher});
  submit(worker1, job("train", {.queue = ""}));
  const Ref train = submit(job("train"));

  await_running(train.on(worker2));
  eventually(train.workload(), dispatch("OnWorker", "worker-1: rejected (") && never_evicted());
}

TEST_F(BestFit, MovesOnFromAWorkerWhoseAgentIsDown) {
  add_worker_queues();
  federate({.policy = kDefaultDispatcher});
  await_set_up();
  agent1.kill();
  const Ref train = submit(job("train"));

  at_some_time(train.workload(), nominates({"worker-1"}));
  await_running(train.on(worker2));
  agent1.start();
  finish(train.on(worker2));
  eventually(train, complete());
  await_clean_workers();
  EXPECT_EQ(runs_of(train), 1U);
}

class Incremental : public Placement {
 protected:
  // The first worker is full for "small", and too small for "large". The second has room for both.
  void submit_both(const std::string& policy) {
    resident = occupy(worker1);
    add_queue(worker2);
    federate({.policy = policy});
    small = submit(job("small"));
    large = submit(job("large", {.cpu = "200m"}));
  }

  void expect_small_to_wait_for_the_first_worker() {
    const Check waiting = nominates({"worker-1"}) && dispatch("Waiting", "worker-1: full (");
    eventually(small.workload(), waiting);
    // This is longer than BestFit would wait.
    consistently(small.workload(), waiting, 3500ms);
    finish(resident);
    await_running(small.on(worker1));
    EXPECT_EQ(offers(small, worker2), 0U);
  }

  Ref resident;
  Ref small;
  Ref large;
};

TEST_F(Incremental, UnderAPolicyWaitsForAFullWorkerButMovesOnFromARejection) {
  restart_with(manager, "multiKueue: {incrementalDispatcherConfig: {stepSize: 1}}");
  submit_both("dispatcher: Incremental");

  at_some_time(large.workload(), nominates({"worker-1"}));
  await_running(large.on(worker2));
  always(large.workload(), never_evicted());
  expect_small_to_wait_for_the_first_worker();
}

TEST_F(Incremental, WithoutAPolicyDoesTheSame) {
  restart_with(manager, R"(
multiKueue:
  dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental
  incrementalDispatcherConfig: {stepSize: 1})");
  submit_both("");

  await_running(large.on(worker2));
  always(large.workload(), never_evicted());
  expect_small_to_wait_for_the_first_worker();
}

TEST_F(Incremental, BeginsWithThreeWorkersByDefault) {
  submit_both("dispatcher: Incremental");
  for (const Ref& work : {small, large}) {
    await_running(work.on(worker2));
    always(work.workload(),
           !has("status.nominatedClusterNames") || nominates({"worker-1", "worker-2"}));
  }
}

class External : public Placement {
 protected:
  void expect_offers_to_follow_the_nominations(const std::string& policy) {
    occupy(worker1);
    add_queue(worker2);
    federate({.policy = policy});
    const Ref train = submit(job("train"));
    const auto nominate = [&](const char* cluster) {
      train.workload().update_status(
          [&](Json& status) { status.edit("nominatedClusterNames") = Json::Array(1, cluster); });
    };
    const Check waiting = reserved() && !admitted() && !has("status.nominatedClusterNames");
    eventually(train.workload(), waiting && dispatch("Waiting"));
    consistently(train.workload(), waiting);
    EXPECT_EQ(offers(train, worker1), 0U);

    nominate("worker-1");
    eventually(train.workload(), nominates({"worker-1"}) && dispatch("Waiting", "worker-1: full"));
    EXPECT_EQ(offers(train, worker2), 0U);

    nominate("worker-2");
    finish(train.on(worker2));
    eventually(train, complete());
    eventually(train.workload().on(worker1), gone());
  }
};

TEST_F(External, ChosenByAPolicyOffersAJobOnlyWhereItIsNominated) {
  expect_offers_to_follow_the_nominations("dispatcher: External");
}

TEST_F(External, NamedInTheConfigurationOffersAJobOnlyWhereItIsNominated) {
  restart_with(manager, "multiKueue: {dispatcherName: example.com/by-hand}");
  expect_offers_to_follow_the_nominations("");
}

using NamedClusters = Placement;

TEST_F(NamedClusters, AreTheOnlyOnesAskedEvenWhileTheyAreFull) {
  add_queue(worker1);
  const Ref resident = occupy(worker2);
  federate();
  const std::vector ours{submit(only_on(job("train", {.script = "true"}), "worker-2")),
                         submit(only_on(pod("serve", {.script = "true"}), "elsewhere, worker-2"))};
  for (const Ref& work : ours) eventually(work.workload(), dispatch("Waiting", "worker-2: full ("));

  finish(resident);
  for (const Ref& work : ours) eventually(work, complete() || phase("Succeeded"));
  EXPECT_TRUE(worker1.ever(kinds::kWorkload).empty());
}

TEST_F(NamedClusters, AllowAFallbackOnlyIfTheHubIsAmongThem) {
  add_queue(worker1, {.cpu = "50m"});
  add_queue(worker2);
  federate_with_fallback({}, kDefaultDispatcher);
  const Ref without = submit(only_on(job("without"), "worker-1"));
  const Ref nowhere = submit(only_on(job("nowhere"), "elsewhere"));

  for (const char* clusters : {"worker-1,hub", "hub"}) {
    const Ref with =
        submit(only_on(job(fmt::format("with-{}", stand_ins_ever().size())), clusters));
    eventually(with.workload(), on_hub());
    await_running(with);
  }
  eventually(without.workload(), dispatch("Rejected", "worker-1: rejected ("));
  eventually(nowhere.workload(), says(condition::kDispatched, annotation::kClusters));
  for (const Ref& work : {without, nowhere}) {
    always(work.workload(), !admitted() && field("spec.queueName", "main"));
  }
  EXPECT_TRUE(worker2.ever(kinds::kWorkload).empty());
}

class Maintenance : public Placement {
 protected:
  // Sets the annotation on the worker's MultiKueueCluster, or with null takes it off.
  void mark(const TestCluster& worker, std::string_view key, const Json& value = "true") {
    const auto set = [key, cluster = hub.ref(kinds::kMultiKueueCluster, {.name = worker.name()})](
                         const Json& to) {
      Json changes;
      changes.edit_at("metadata.annotations").edit(key) = to;
      cluster.patch(changes.dump());
    };
    hub.at_end([set] { set(nullptr); });
    set(value);
  }
};

TEST_F(Maintenance, ACordonedWorkerKeepsItsWorkAndGetsNoMoreUntilItIsUncordoned) {
  add_queue(worker1);
  const Ref resident = occupy(worker2);
  federate();
  const Ref before = submit(job("before"));
  await_running(before.on(worker1));

  mark(worker1, annotation::kCordon);
  const Ref during = submit(job("during"));
  finish(resident);
  await_running(during.on(worker2));
  const Ref waiting = submit(job("waiting"));
  eventually(waiting.workload(),
             dispatch("Waiting", "cordoned") && dispatch("Waiting", "worker-2: full ("));
  EXPECT_EQ(worker1.ever(kinds::kWorkload).size(), 1U);

  mark(worker1, annotation::kCordon, nullptr);
  await_running(waiting.on(worker1));
  always(before.workload(), never_evicted());
}

TEST_F(Maintenance, ACordonWithdrawsAnOfferAndCountsAsARejection) {
  occupy(worker1);
  federate_with_fallback({}, kDefaultDispatcher);
  const Ref train = submit(job("train"));
  eventually(train.workload(), dispatch("Waiting", "worker-1: full ("));

  mark(worker1, annotation::kCordon);
  eventually(train.workload(), on_hub() && dispatch("OnHub", "cordoned"));
  eventually(train.workload().on(worker1), gone());
}

TEST_F(Maintenance, ADrainMovesJobsAndOwnedPodsAndLetsALonePodFinish) {
  add_worker_queues();
  federate({.policy = kDefaultDispatcher});
  const Ref train = submit(job("train", {.stop_seconds = 1}));
  const Ref serve = submit(deployment("serve"));
  const Ref lone = submit(pod("lone"));
  for (const Ref& work : {train, serve, lone}) await_running(work.on(worker1));
  const Ref first_pod = train.on(worker1).pods().at(0);

  mark(worker1, annotation::kDrain);
  eventually(train.on(worker2), exists());
  EXPECT_TRUE((gone() || !phase("Running")).holds(first_pod.fetch()));
  await_running(serve.on(worker2));
  eventually(serve, counter("status.readyReplicas", 1));
  finish(train.on(worker2));
  eventually(train, complete() && counter("status.failed", 0));

  finish(lone.on(worker1));
  eventually(lone, phase("Succeeded"));
  always(lone.workload(), never_evicted());
  lone.remove();
  eventually("worker-1 is empty", [&] {
    return worker1.present(kinds::kPod).empty() && worker1.present(kinds::kWorkload).empty();
  });
}

struct Dispatching {
  std::string name;
  std::string policy;
};

class ConfigChange : public Placement, public testing::WithParamInterface<Dispatching> {};

INSTANTIATE_TEST_SUITE_P(Under, ConfigChange,
                         testing::Values(Dispatching{"NoPolicy", ""},
                                         Dispatching{"BestFit", "dispatcher: BestFit"},
                                         Dispatching{"Incremental", "dispatcher: Incremental"}),
                         ByName());

TEST_P(ConfigChange, ReachesAWaitingJob) {
  occupy(worker1);
  add_queue(worker2, kRoomForOne);
  federate({.clusters = {"worker-1"}, .policy = GetParam().policy});
  const Ref first = submit(job("first"));
  eventually(first.workload(), dispatch("Waiting", "worker-1: full ("));

  config().patch("spec: {clusters: [worker-1, worker-2]}");
  await_running(first.on(worker2));
  const Ref second = submit(job("second"));
  eventually(second.workload(), both_say("full"));

  config().patch("spec: {clusters: [worker-2]}");
  eventually(second.workload().on(worker1), gone());
  eventually(second.workload(), nominates({"worker-2"}));
}

TEST_F(Placement, OurCrdsAllowAConfigOfAHundredClusters) {
  if (std::getenv("KFERRY_SANDBOX_CRDS") != nullptr) GTEST_SKIP() << "The CRDs are not ours";
  std::vector<std::string> clusters;
  while (clusters.size() < 99) clusters.push_back(fmt::format("planned-{}", clusters.size()));
  clusters.emplace_back("worker-2");
  add_queue(worker2);
  federate({.clusters = clusters, .policy = kDefaultDispatcher});
  eventually(submit(job("train", {.script = "true"})), complete());

  clusters.emplace_back("worker-1");
  const Result<Json> answer = hub.try_create(multikueue_config("too-many", clusters));
  ASSERT_FALSE(answer);
  EXPECT_TRUE(answer.error().message.contains("at most 100")) << answer.error().message;
}

using AutomatedQuota = Placement;

Check cpu_quota_is(std::string_view amount) {
  return field("spec.resourceGroups.0.flavors.0.resources.0.nominalQuota", amount);
}

TEST_F(AutomatedQuota, FollowsTheSumOverTheConnectedWorkers) {
  add_queue(worker1, {.cpu = "100m"});
  const Queue second = add_queue(worker2, {.cpu = "200m"});
  const Link link = link_to(worker1);
  const Queue queue =
      federate({.clusters = {link.cluster.key.name, "worker-2"}, .queue = {.cpu = "50m"}});
  const Ref train = submit(job("train", {.script = "true"}));
  eventually(train.workload(), waits_for("ExceedsMaxQuota"));
  always(queue.cluster, cpu_quota_is("50m"));

  config().patch("spec: {quotaManagement: Automated}");
  eventually(queue.cluster,
             cpu_quota_is("300m") && is_true(condition::kQuotaAutomation, "QuotaAutomated"));
  eventually(train, complete());

  second.cluster.patch("spec: " + yaml(cpu_quota("main", "nominalQuota: 400m")).dump());
  eventually(queue.cluster, cpu_quota_is("500m"));
  link.relay.hang_up();
  eventually(queue.cluster, cpu_quota_is("400m"));
  link.relay.heal();
  eventually(queue.cluster, cpu_quota_is("500m"));

  config().patch("spec: {quotaManagement: Manual}");
  eventually(queue.cluster, !is_true(condition::kQuotaAutomation));
  second.cluster.patch("spec: " + yaml(cpu_quota("main", "nominalQuota: 900m")).dump());
  consistently(queue.cluster, cpu_quota_is("500m"));
}

TEST_F(AutomatedQuota, SumsEachOfSeveralFlavorsByItsName) {
  add_queue(worker1, {.cpu = "100m"});
  add_queue(worker2, {.cpu = "300m", .flavor = "spare"});
  hub.create(flavor({.flavor = "spare"}));
  const Queue queue = federate({.queue = {.more = own(R"(
resourceGroups:
  - coveredResources: [cpu]
    flavors:
      - {name: $main, resources: [{name: cpu, nominalQuota: 50m}]}
      - {name: $spare, resources: [{name: cpu, nominalQuota: 50m}]})")}});

  config().patch("spec: {quotaManagement: Automated}");
  eventually(queue.cluster,
             cpu_quota_is("100m") && is_true(condition::kQuotaAutomation, "QuotaAutomated") &&
                 field("spec.resourceGroups.0.flavors.1.resources.0.nominalQuota", "300m"));
}

}  // namespace
}  // namespace kferry::e2e

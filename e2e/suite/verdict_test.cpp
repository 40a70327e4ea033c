// What the hub does when workers are full or say no: waiting, backing off and falling back.
#include "e2e/suite/harness/fixture.h"

namespace kferry::e2e {
namespace {

const std::string kFallBack = "fallback: {localQueue: local}";

Check both_say(std::string_view verdict) {
  return says(condition::kDispatched, fmt::format("worker-1: {} (", verdict)) &&
         says(condition::kDispatched, fmt::format("worker-2: {} (", verdict));
}

WallTime time_of(const Json& text) { return parse_time(text.str()).value(); }

WallTime since(const Json& object, std::string_view type) {
  return time_of(find_condition(object.at("status.conditions"), type)["lastTransitionTime"]);
}

// Keeps an object from going away, as a stranger's finalizer would.
class Hold {
 public:
  explicit Hold(Ref held) : held_(std::move(held)) {
    held_.update([](Json& json) { json.edit_at("metadata.finalizers").push(kFinalizer); });
  }

  ~Hold() {
    attempt([this] {
      held_.update([](Json& json) {
        std::erase(json.edit_at("metadata.finalizers").edit_items(), Json(kFinalizer));
      });
    });
  }

  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;

 private:
  static constexpr std::string_view kFinalizer = "example.com/hold";

  Ref held_;
};

class Verdicts : public Fixture {
 protected:
  // Takes all of the worker's quota with a Pod of its own.
  Ref fill(TestCluster& worker) {
    add_queue(worker, {.cpu = "100m"});
    Ref blocker = submit(worker, pod("blocker"));
    eventually(blocker.workload(), admitted());
    return blocker;
  }

  Queue federate_with_fallback() {
    add_queue(hub, {.name = "local"});
    return federate({.policy = kFallBack});
  }
};

TEST_F(Verdicts, FullWorkersAreWaitedForEvenWithAFallback) {
  federate_with_fallback();
  fill(worker1);
  const Ref blocker = fill(worker2);
  const Ref serve = submit(pod("serve"));
  const Check waiting = reserved() && dispatch("Waiting", "Attempt 1") && both_say("full") &&
                        says(condition::kDispatched, "insufficient unused quota");
  eventually(serve.workload(), waiting);
  consistently(serve.workload(), waiting);

  finish(blocker);
  eventually(serve.workload(), dispatch("OnWorker", "Attempt 1 on worker-2"));
  eventually(serve, phase("Running") && gated());
  eventually(serve.workload().on(worker1), gone());
}

TEST_F(Verdicts, OneRejectionIsNoCauseToFallBackWhileAnotherWorkerIsOnlyFull) {
  federate_with_fallback();
  const Ref blocker = fill(worker2);
  const Ref serve = submit(pod("serve"));
  const Check waiting = reserved() && dispatch("Waiting", "worker-1: rejected (") &&
                        dispatch("Waiting", "worker-2: full (");
  eventually(serve.workload(), waiting);
  consistently(serve.workload(), waiting);

  finish(blocker);
  await_running(serve.on(worker2));
}

TEST_F(Verdicts, WithoutAPolicyRejectionsAreShownAndTheJobKeepsWaiting) {
  add_namespace(worker1);
  add_namespace(worker2);
  federate();
  const Ref train = submit(job("train"));
  const Check waiting = reserved() && dispatch("Waiting", "LocalQueue main doesn't exist") &&
                        both_say("rejected") && !has("status.schedulingStats");
  eventually(train.workload(), waiting);
  consistently(train.workload(), waiting);

  add_queue(worker1);
  await_running(train.on(worker1));
}

TEST_F(Verdicts, NobodyIsAskedWhileAnotherCheckIsPending) {
  add_queue(worker1);
  add_check(hub, "approval");
  add_queue(hub, {.name = "local"});
  federate({.policy = kFallBack, .queue = {.checks = {"approval"}}});
  const Ref serve = submit(pod("serve"));
  eventually(serve.workload(), reserved());
  consistently(serve.workload(), reserved() && !has("status.nominatedClusterNames") &&
                                     field("spec.queueName", "main"));
  EXPECT_TRUE(worker1.ever(kinds::kWorkload).empty());

  answer_check(serve.workload(), "approval", "state: Ready");
  await_running(serve.on(worker1));
  always(serve, gated());
}

TEST_F(Verdicts, WithoutAFallbackARejectedPodHoldsNoQuotaAndIsOfferedAgainLater) {
  const Queue queue = federate({.policy = "{}", .queue = {.cpu = "100m"}});
  const Ref serve = submit(pod("serve"));
  const Json rejected =
      eventually(serve.workload(), dispatch("Rejected") && both_say("rejected") &&
                                       evictions("RejectedByWorkers", 1) &&
                                       !has("status.admission") && has("status.requeueState"));
  add_queue(worker2);
  eventually(queue.cluster, workloads(0, 0, 0) && cpu_in_use("0"));

  const Json placed = eventually(serve.workload(), dispatch("OnWorker", "on worker-2"));
  EXPECT_GE(since(placed, condition::kQuotaReserved),
            time_of(rejected.at("status.requeueState.requeueAt")));
  finish(serve.on(worker2));
  eventually(serve, phase("Succeeded"));
  always(serve, gated());
}

TEST_F(Verdicts, ARejectedJobDoesNotFallBackButBacksOffLongerEachTime) {
  federate_with_fallback();
  const Ref train = submit(job("train"));
  for (const auto& [round, delay] : {std::pair{1, 5s}, {2, 10s}}) {
    const Json rejected = at_some_time(
        train.workload(), evictions("RejectedByWorkers", round) && !has("status.admission") &&
                              counter("status.requeueState.count", round));
    EXPECT_GE(time_of(rejected.at("status.requeueState.requeueAt")),
              since(rejected, condition::kEvicted) + delay);
  }
  always(train.workload(), field("spec.queueName", "main"));
  always(train, suspended());
}

TEST_F(Verdicts, APodIsNotUngatedWhileItsCopyExists) {
  const Queue drained = add_queue(worker1);
  federate_with_fallback();
  // Only a Pod whose copy never had a node may run again, and none has this label yet.
  const std::string rack = scoped("rack");
  const Ref serve = submit(pod("serve", {.node_selector = {{rack, "a"}}}));
  const Ref copy = await_copy(serve);
  eventually(copy, is_false("PodScheduled", "Unschedulable"));
  hub.label_nodes(rack, "a");
  {
    const Hold hold(copy);
    drained.cluster.patch("spec: {stopPolicy: HoldAndDrain}");
    eventually(copy, has("metadata.deletionTimestamp"));
    consistently(serve, gated());
  }
  eventually(serve.workload(), dispatch("OnHub"));
  eventually(serve, phase("Running") && has("spec.nodeName"));
  EXPECT_EQ(runs_of(serve), 1U);
}

struct Rejection {
  enum class Cause { NoNamespace, NoQueue, TooLarge, ResourceQuota };

  std::string name;
  Cause cause;
  std::string words;
};

class Fallback : public Verdicts, public testing::WithParamInterface<Rejection> {
 protected:
  void make_reject(TestCluster& worker) {
    switch (GetParam().cause) {
      case Rejection::Cause::NoNamespace:
        break;
      case Rejection::Cause::NoQueue:
        add_namespace(worker);
        break;
      case Rejection::Cause::TooLarge:
        add_queue(worker, {.cpu = "50m"});
        break;
      case Rejection::Cause::ResourceQuota:
        add_queue(worker);
        const Manifest quota = namespaced(kResourceQuota, "none").with("spec.hard.pods", "0");
        eventually(worker.create(quota), has("status.used.pods"));
        break;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(
    When, Fallback,
    testing::Values(
        Rejection{"TheNamespaceIsMissing", Rejection::Cause::NoNamespace, "not found"},
        Rejection{"TheLocalQueueIsMissing", Rejection::Cause::NoQueue, "main doesn't exist"},
        Rejection{"TheRequestExceedsAllQuota", Rejection::Cause::TooLarge, "maximum capacity"},
        Rejection{"TheApiRefusesTheCopy", Rejection::Cause::ResourceQuota, "exceeded quota"}),
    ByName());

TEST_P(Fallback, APodThatEveryWorkerRejectsRunsOnTheHub) {
  make_reject(worker1);
  make_reject(worker2);
  const Queue federated = federate_with_fallback();
  const Ref serve = submit(pod("serve"));
  const Ref workload = serve.workload();

  eventually(serve, !has("spec.schedulingGates"));
  for (TestCluster* worker : {&worker1, &worker2}) {
    EXPECT_TRUE((gone() || has("metadata.deletionTimestamp")).holds(workload.on(*worker).fetch()))
        << "the Pod was ungated while it was still on offer to " << worker->name();
  }
  eventually(workload, admitted() && field("spec.queueName", "local") &&
                           field("status.admission.clusterQueue", scoped("local")) &&
                           annotated(annotation::kFallbackFrom, "main") &&
                           evictions("RejectedByWorkers", 1) &&
                           dispatch("OnHub", GetParam().words) && both_say("rejected"));
  eventually(federated.cluster, workloads(0, 0, 0) && cpu_in_use("0"));

  finish(serve);
  eventually(serve, phase("Succeeded") && !has_finalizer(finalizer::kManagedPod));
  eventually(workload, is_true(condition::kFinished, "Succeeded"));
  await_clean_workers();
  EXPECT_EQ(workload.incarnations(), 1U);
  EXPECT_EQ(runs_of(serve), 1U);
}

}  // namespace
}  // namespace kferry::e2e

// A deleted hub object stays Terminating, with its quota, until its copy has stopped.
#include "e2e/harness/custom_kind_fixture.h"
#include "e2e/harness/fallback_fixture.h"

namespace kferry::e2e {
namespace {

Check held() { return has_finalizer(finalizer::kDispatched); }

void keep(const Ref& object, bool kept) {
  object.update([&](Json& json) {
    Json::Array& finalizers = json.edit_at("metadata.finalizers").edit_items();
    std::erase(finalizers, Json("example.com/slow"));
    if (kept) finalizers.emplace_back("example.com/slow");
  });
}

// `runner` is the copy or the stand-in, which here takes as long to stop as the test likes.
void expect_deletion_to_wait(const Ref& original, const Ref& runner, const Queue& queue) {
  eventually(original, held());
  keep(runner, true);
  original.remove();
  eventually(runner, deleting());
  eventually(queue.cluster, !cpu_in_use("0"));
  consistently(original, deleting());
  currently(queue.cluster, !cpu_in_use("0"));
  keep(runner, false);
  eventually(original, gone());
  eventually(queue.cluster, cpu_in_use("0"));
}

using Deletion = FallbackFixture;

TEST_F(Deletion, OfAJobOrAStatefulSetWaitsForItsCopy) {
  add_queue(worker1);
  const Queue queue = federate({.clusters = {"worker-1"}});
  for (const Manifest& work : {job("train"), stateful_set("store")}) {
    const Ref original = submit(work);
    await_running(original.on(worker1));
    expect_deletion_to_wait(original, original.on(worker1), queue);
  }
}

TEST_F(Deletion, WaitsForAStandIn) {
  federate_with_fallback();
  const Ref train = submit(job("train"));
  const Ref stand_in = await_stand_in(train);
  eventually(train, counter("status.ready", 1));
  expect_deletion_to_wait(train, stand_in, local);
}

TEST_F(Deletion, WaitsForAWorkerThatIsOutOfReachUntilItIsLost) {
  add_queue(worker1);
  const Link link = link_to(worker1);
  federate({.clusters = {link.cluster.key.name}, .policy = "workerLostTimeout: 6s"});
  const Ref train = submit(job("train"));
  eventually(train, held() && counter("status.ready", 1));
  link.relay.hang_up();
  eventually(link.cluster, is_false(condition::kActive));
  train.remove();
  consistently(train, held(), 2s);
  currently(train.workload(), admitted());
  eventually(train, gone());
  link.relay.heal();
  await_empty_workers();
}

TEST_F(Deletion, NeedsNoManagerForAJobThatIsPausedOrFinished) {
  add_queue(worker1);
  federate({.clusters = {"worker-1"}});
  const Ref paused = submit(job("paused"));
  const Ref done = submit(job("done"));
  for (const Ref& each : {paused, done}) eventually(each, held() && counter("status.ready", 1));
  paused.patch("spec: {suspend: true}");
  finish(done.on(worker1));
  eventually(paused, !held());
  eventually(done, complete());
  always(done, !(complete() && held()));
  manager.stop();
  for (const Ref& each : {paused, done}) {
    each.remove();
    eventually(each, gone());
  }
}

// So nobody can pass it on, or refuse it. If this fails, that has become possible.
TEST_F(Deletion, OfAGatedPodLosesTheRequestsGracePeriodInTheApiServer) {
  add_held_queue();
  const Ref serve = submit(pod("serve"));
  Json options;
  const TestWebhook observer(
      hub,
      [&](const Json& request) {
        if (writes("DELETE", kinds::kPod).holds(request) && options.is_null())
          options = request["options"];
        return TestWebhook::allow();
      },
      TestWebhook::Writers::All);
  const Json stored =
      hub.call({Action::Verb::Delete, &kinds::kPod, serve.key, yaml("gracePeriodSeconds: 600")});
  EXPECT_EQ(options["gracePeriodSeconds"], Json(0));
  EXPECT_EQ(stored.at("metadata.deletionGracePeriodSeconds"), Json(0));
}

TEST_F(CustomKinds, StayTerminatingUntilTheirCopiesHaveStopped) {
  add_pool_queue(worker1);
  const Queue queue = add_federated_queue();
  const Submitted original = submit_custom(custom_job(custom::kRayCluster));
  expect_deletion_to_wait(original.ref, run_on_worker(original).ref, queue);
}

}  // namespace
}  // namespace kferry::e2e

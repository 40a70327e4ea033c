// `kubectl kferry move`, by somebody who has only the role edit on the hub.
#include "e2e/harness/researcher_fixture.h"

namespace kferry::e2e {
namespace {

using testing::HasSubstr;

class Move : public ResearcherFixture {
 protected:
  Ref run_on_worker1(const Manifest& work) {
    add_queue(worker1, {.cpu = "2"});
    add_namespace(worker2);
    federate();
    Ref original = submit(work);
    await_running(original.on(worker1));
    eventually(original, has_finalizer(finalizer::kDispatched) || phase("Running"));
    return original;
  }

  static Check concluded() { return !annotated(annotation::kMoveTo); }

  const User user{(add_namespace(hub), contexts_with("edit"))};
};

TEST_F(Move, TakesAJobWithItsProgressToAWorkerOnceThatHasRoom) {
  const Ref sweep =
      run_on_worker1(job("sweep").with("spec: {completionMode: Indexed, completions: 2}"));
  finish(sweep.on(worker1));
  eventually(sweep, field("status.completedIndexes", "0") && counter("status.ready", 1));
  const Ref blocker = fill(worker2);
  EXPECT_EQ(user.output({"move", "job/sweep", "--to", "worker-1"}),
            "job/sweep stays on worker-1\n");
  EXPECT_EQ(user.output({"move", "job/sweep", "--to", "worker-2", "--dry-run=server"}),
            "job/sweep is to move to worker-2 (server dry run)\n");
  always(sweep, concluded());

  eventually(worker2.ref(kinds::kClusterQueue, {.name = scoped("main")}), workloads(0, 1, 1));
  Command moving(user.command_line({"move", "job/sweep", "--to", "worker-2"}));
  moving.await("it moves to worker-2 as soon as that has room");
  consistently(sweep.workload(), never_evicted());
  finish(blocker);
  EXPECT_EQ(moving.wait().out, "job/sweep is to move to worker-2\njob/sweep moved to worker-2\n");
  eventually(sweep, concluded());
  finish(sweep.on(worker2));
  eventually(sweep, complete());
  currently(sweep.workload(), evicted_once("Moved"));
  EXPECT_EQ(runs_of(sweep), 3U);
}

TEST_F(Move, NeverStopsAJobWhoseNameIsTakenThereOrThatAResourceQuotaWouldRefuse) {
  const Ref train = run_on_worker1(job("train"));
  add_queue(worker2);
  const Ref namesake = submit(worker2, job("train", {.queue = ""}));
  EXPECT_THAT(user.error({"move", "job/train", "--to", "worker-2"}), HasSubstr("already exists"));
  namesake.remove();
  eventually(worker2.create(
                 namespaced(kResourceQuota, "none").with("spec: {hard: {count/jobs.batch: 0}}")),
             has("status.used"));
  EXPECT_THAT(user.error({"move", "job/train", "--to", "worker-2"}), HasSubstr("exceeded quota"));
  currently(train.workload(), never_evicted());
}

TEST_F(Move, NeverStopsAJobForAWorkerThatCouldNotRunIt) {
  const Ref train = run_on_worker1(job("train", {.cpu = "2"}));
  const auto refusal = [&](const char* worker) {
    return user.error({"move", "job/train", "--to", worker});
  };
  EXPECT_THAT(refusal("worker-9"),
              HasSubstr("It cannot move to worker-9: that is not one of its queue's workers"));
  EXPECT_THAT(refusal("worker-2"), HasSubstr("It cannot move to worker-2: "));
  add_queue(worker2, {.cpu = "1"});
  await_set_up();
  EXPECT_THAT(refusal("worker-2"), HasSubstr("quota"));
  train.patch("metadata: {annotations: {kferry.io/clusters: worker-1}}");
  EXPECT_THAT(refusal("worker-2"),
              HasSubstr("which its annotation kferry.io/clusters does not name"));
  always(train.workload(), never_evicted());
  eventually(train, concluded());
  EXPECT_EQ(runs_of(train), 1U);
}

TEST_F(Move, StopsOnlyAsManyJobsAsTheWorkerHasRoomFor) {
  const Ref one = run_on_worker1(job("one").with("metadata: {labels: {sweep: a}}"));
  const Ref two = submit(job("two").with("metadata: {labels: {sweep: a}}"));
  await_running(two.on(worker1));
  const Ref blocker = fill(worker2);
  eventually(worker2.ref(kinds::kClusterQueue, {.name = scoped("main")}), workloads(0, 1, 1));
  user.output({"move", "-l", "sweep=a", "--to", "worker-2", "--wait=false"});
  for (const Ref& each : {one, two})
    eventually(each.workload(), says(condition::kDispatched, "has room"));
  finish(blocker);
  const auto has_gone = [&](const Ref& each) { return !each.on(worker2).versions().empty(); };
  ASSERT_TRUE(wait_until([&] { return has_gone(one) || has_gone(two); }));
  const bool one_went = has_gone(one);
  const Ref& first = one_went ? one : two;
  const Ref& second = one_went ? two : one;
  await_running(first.on(worker2));
  consistently(second.workload(), never_evicted());
  finish(first.on(worker2));
  await_running(second.on(worker2));
}

TEST_F(Move, RefusesAPodWhichCouldNotStartAgain) {
  run_on_worker1(pod("serve"));
  EXPECT_THAT(user.error({"move", "pod/serve", "--to", "worker-2"}),
              HasSubstr("a Pod cannot move"));
}

TEST_F(Move, SendsAJobThatWaitsToThatWorkerAlone) {
  const Ref first = fill(worker1);
  const Ref second = fill(worker2);
  federate();
  const Ref train = submit(job("train"));
  eventually(train.workload(), dispatch("Waiting", "worker-2: full"));
  EXPECT_THAT(user.error({"move", "job/train", "--to", "worker-9"}),
              HasSubstr("not one of its queue's workers"));
  user.output({"move", "job/train", "--to", "worker-2", "--wait=false"});
  eventually(train.workload().on(worker1), gone());
  finish(first);
  consistently(train.workload(), !admitted());
  finish(second);
  EXPECT_EQ(await_copy(train).cluster, &worker2);
  eventually(train, concluded());
  always(train.workload(), never_evicted());
}

TEST_F(Move, TakesAJobThatFellBackOffTheHub) {
  add_namespace(worker1);
  federate_with_fallback();
  const Ref train = submit(job("train"));
  const Ref stand_in = await_stand_in(train);
  eventually(train, counter("status.ready", 1));
  add_queue(worker1);
  await_set_up();
  EXPECT_THAT(user.output({"move", "job/train", "--to", "worker-1"}),
              HasSubstr("moved to worker-1"));
  currently(stand_in, gone());
  await_running(train.on(worker1));
}

}  // namespace
}  // namespace kferry::e2e

#include "manager/remote/reconcile.h"

#include <gtest/gtest.h>

#include "common/api/names.h"
#include "common/api/testing/objects.h"
#include "manager/remote/copy_objects.h"

namespace kferry::remote {
namespace {

using namespace testing;

// A Pod with quota on the hub, and the worker "a", which has nothing of it until a row says so.
struct Sides {
  Sides() {
    hub.meta.uid = "hub-uid";
    hub.status.admission = Admission{"q"};
    hub.status.dispatch.attempt = 1;
  }

  void nominate() { hub.status.nominated_clusters = {"a"}; }
  void offer() {
    nominate();
    its_workload = Workload::decode(workload_copy(seen));
    seen.worker.workload = &its_workload;
  }
  void choose() {
    offer();
    hub.status.nominated_clusters.clear();
    hub.status.dispatch.cluster = "a";
    its_workload.status.admission = Admission{"q"};
    its_workload.status.conditions.set(condition::kAdmitted, true, "Admitted", "", kEpoch, 0);
  }
  void run() {
    choose();
    its_job = jobs::pod_adapter().decode(job_copy(seen, original));
    its_workload.meta.controller = Owner{"v1", "Pod", "p", "copy-uid"};
    seen.worker.job = &its_job;
  }
  void finish() {
    run();
    original.outcome = its_job.outcome = jobs::Outcome{true};
    for (Workload* each : {&hub, &its_workload})
      each->status.conditions.set(condition::kFinished, true, "Succeeded", "", kEpoch, 0);
  }
  void evict() { hub.status.conditions.set(condition::kEvicted, true, "Preempted", "", kEpoch, 0); }

  Plan deletes_workload(DeleteOptions options = {}) const {
    return {.actions = {remove(kinds::kWorkload, its_workload.meta, options,
                               "delete the workload's copy")}};
  }

  Workload hub = Workload::decode(make_workload("p", "q"));
  jobs::Job original = jobs::pod_adapter().decode(pod("p", "q"));
  Workload its_workload;
  jobs::Job its_job;
  RemoteState state;
  Observation seen{
      .hub = &hub,
      .hub_job = &original,
      .worker = {.name = "a", .connected = true, .state = &state},
      .options = {.may_offer = true, .retain_finished = 1h, .flavors = FlavorConstraints{}},
      .origin = "us",
      .now = {.wall = kEpoch}};
};

TEST(RemoteReconcile, MakesTheCopiesAgreeWithTheHub) {
  // Each sets the two sides up, and returns the plan that must follow.
  const std::pair<std::string_view, Plan (*)(Sides&)> rows[] = {
      {"a worker that is not nominated gets nothing", [](Sides& /*s*/) { return Plan{}; }},
      {"a nominee gets the Workload",
       [](Sides& s) {
         s.nominate();
         return Plan{
             .actions = {create(kinds::kWorkload, workload_copy(s.seen), "offer the workload")}};
       }},
      {"but not before its refusal is over",
       [](Sides& s) {
         s.nominate();
         s.state.refusal = {.retry_at = SteadyTime{} + 7s};
         return Plan{.wake_after = 7s};
       }},
      {"and never the job",
       [](Sides& s) {
         s.choose();
         s.hub.status.dispatch.cluster.clear();
         s.nominate();
         return Plan{};
       }},
      {"a loser's Workload goes",
       [](Sides& s) {
         s.choose();
         s.hub.status.dispatch.cluster = "b";
         return s.deletes_workload();
       }},
      {"so does that of an earlier attempt, but only the version that has no job",
       [](Sides& s) {
         s.offer();
         s.hub.status.dispatch.attempt = 2;
         return s.deletes_workload({.only_this_version = true});
       }},
      {"the chosen worker gets the job",
       [](Sides& s) {
         s.choose();
         return Plan{.actions = {create(kinds::kPod, job_copy(s.seen, s.original),
                                        "create the job's copy")}};
       }},
      {"but not a second time",
       [](Sides& s) {
         s.run();
         s.seen.worker.job = nullptr;
         return Plan{};
       }},
      {"nor while an earlier job has its name",
       [](Sides& s) {
         s.choose();
         s.seen.namesakes["p"] = {&s.original};
         return Plan{};
       }},
      {"a running job is left alone",
       [](Sides& s) {
         s.run();
         return Plan{};
       }},
      {"an evicted job goes first, and only as it was seen",
       [](Sides& s) {
         s.run();
         s.evict();
         return Plan{.actions = {remove(kinds::kPod, s.its_job.meta, {.only_this_version = true},
                                        "delete the job's copy")}};
       }},
      {"a Workload that no job has joined goes only as it was seen",
       [](Sides& s) {
         s.choose();
         s.evict();
         return s.deletes_workload({.only_this_version = true});
       }},
      {"one whose job is out of sight stays",
       [](Sides& s) {
         s.run();
         s.evict();
         s.seen.worker.job = nullptr;
         s.seen.worker.list_error = Error{Failure::Rejected};
         return Plan{};
       }},
      {"a finished job is retained",
       [](Sides& s) {
         s.finish();
         s.seen.now.wall += 59min;
         return Plan{.wake_after = 1min};
       }},
      {"until its time is over",
       [](Sides& s) {
         s.finish();
         s.seen.now.wall += 1h;
         return s.deletes_workload();
       }},
  };
  for (const auto& [name, set_up] : rows) {
    Sides sides;
    const Plan want = set_up(sides);
    const Plan plan = reconcile(sides.seen);
    EXPECT_EQ(plan.actions, want.actions) << name;
    EXPECT_EQ(plan.events, want.events) << name;
    EXPECT_EQ(plan.wake_after, want.wake_after) << name;
  }
}

}  // namespace
}  // namespace kferry::remote

// One row for each transition in docs/internals/dispatch.md, and for staying short of it.
#include "manager/dispatch/reconcile.h"

#include <gtest/gtest.h>

#include "common/api/names.h"
#include "common/api/testing/objects.h"

namespace kferry::dispatch {
namespace {

using namespace testing;
using enum DispatchPhase;
using Cause = DispatchCause;

// Everything that a pass decides.
struct Decided {
  DispatchState state;
  std::vector<std::string> nominees;
  std::string cluster_name;
  std::string evicted_for;
  Json patch;
  std::vector<std::string> events;
  std::optional<Duration> wake_after;
  bool may_be_running = false;
  std::vector<std::string_view> writes;

  bool operator==(const Decided&) const = default;
  friend void PrintTo(const Decided& it, std::ostream* out) {
    *out << fmt::format(
        "{} nominees={} cluster={} evicted={} patch={} events={} wake={} runs={} writes={}",
        it.state.encode(), fmt::join(it.nominees, ","), it.cluster_name, it.evicted_for,
        it.patch.dump(), fmt::join(it.events, ","),
        it.wake_after ? format_duration(*it.wake_after) : "-", it.may_be_running,
        fmt::join(it.writes, ","));
  }
};

// A Job with quota in a federated queue of two connected workers, which a row then changes.
struct World {
  World() {
    hub.meta.uid = "hub-uid";
    hub.status.admission = Admission{"federated"};
    hub.status.checks = {{.name = "multikueue", .since = kEpoch}};
    set(hub, condition::kQuotaReserved, true, "QuotaReserved");
    listers.cluster_queues.put({.name = "local"},
                               decoded<ClusterQueue>(cluster_queue("local", "8")));
    listers.local_queues.put({"team", "local"}, decoded<LocalQueue>(local_queue("local", "local")));
    for (const char* name : {"a", "b"})
      seen.workers.push_back({{.name = name, .connected = true, .server = "s"}});
  }

  static void set(Workload& on, std::string_view type, bool status, std::string_view reason) {
    on.status.conditions.set(type, status, reason, "why", kEpoch, 0);
  }

  Workload& copy_on(size_t worker) {
    Workload& copy = copies.at(worker);
    copy.meta.annotations = {{std::string(annotation::kHubUid), "hub-uid"},
                             {std::string(annotation::kAttempt), "1"}};
    seen.workers.at(worker).workload = &copy;
    return copy;
  }
  void answers(size_t worker, std::string_view reason) {
    set(copy_on(worker), condition::kQuotaReserved, false, reason);
  }
  void admits(size_t worker) {
    copy_on(worker).status.admission = Admission{"federated"};
    for (const std::string_view type : {condition::kQuotaReserved, condition::kAdmitted})
      set(copies.at(worker), type, true, type);
  }

  void offered() {
    hub.status.dispatch = {.phase = Offered, .cause = Cause::AwaitingAnswers, .attempt = 1};
    hub.status.nominated_clusters = {"a", "b"};
  }
  void placed(DispatchPhase phase = Placed) {
    admits(0);
    seen.placed = seen.workers.at(0);
    hub.status.dispatch = {.phase = phase, .attempt = 1, .cluster = "a", .server = "s"};
    hub.status.checks.at(0).state = CheckState::State::Ready;
    hub.status.cluster_name = "a";
    set(hub, condition::kAdmitted, true, "Admitted");
  }
  void evicted() {
    set(hub, condition::kEvicted, true, "Preempted");
    hub.status.cluster_name.clear();
    hub.status.nominated_clusters.clear();
  }
  void silent_for(Duration time) { seen.placed = {{.name = "a", .lost_for = time}}; }
  void rejected() {
    hub.status.dispatch = {.phase = Rejected, .attempt = 1};
    hub.status.admission.reset();
    hub.status.requeue_at = kEpoch + 1h;
    set(hub, condition::kEvicted, true, reason::kRejectedByWorkers);
  }
  void fallen_back() {
    hub.meta.annotations.emplace(annotation::kFallbackFrom, "federated");
    hub.status.checks.clear();
  }

  Decided decide() const {
    workload::Draft draft(hub, kEpoch);
    const workload::DispatchResult result = reconcile(draft, seen);
    Decided it{.state = draft.status.dispatch,
               .nominees = draft.status.nominated_clusters,
               .cluster_name = draft.status.cluster_name,
               .evicted_for = std::string(draft.status.conditions.reason(condition::kEvicted)),
               .patch = draft.patch,
               .wake_after = draft.extras.wake_after,
               .may_be_running = result.may_be_running};
    // The digests are for comparing with each other.
    it.state.rejection.inputs.clear();
    it.state.copy.clear();
    for (const Event& event : draft.extras.events) it.events.push_back(event.reason);
    for (const Action& action : result.for_job.actions) it.writes.push_back(action.intent);
    if (result.deletion_record) it.writes.push_back(result.deletion_record->intent);
    return it;
  }

  scheduler::Listers listers;
  DispatchPolicy policy;
  Workload hub = Workload::decode(make_workload("j", "federated"));
  std::array<Workload, 2> copies;
  jobs::Job original = jobs::batch_job_adapter().decode(
      with(job("j", "federated"), "spec: {managedBy: kueue.x-k8s.io/multikueue}"));
  Observation seen{.listers = listers,
                   .job = &original,
                   .owner_is_supported = true,
                   .check = "multikueue",
                   .policy = &policy,
                   .worker_lost_timeout = 15min,
                   .workers_in_config = 2};
};

struct Row {
  std::string_view name;
  void (*set_up)(World&);
  Decided want;
};

void expect_rows(std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    World world;
    row.set_up(world);
    EXPECT_EQ(world.decide(), row.want) << row.name;
  }
}

TEST(DispatchPhases, Pending) {
  expect_rows({
      {"without quota nothing is stored", [](World& w) { w.hub.status.admission.reset(); }, {}},
      {"with quota it is offered",
       [](World& /*w*/) {},
       {.state = {Offered, Cause::AwaitingAnswers, "offered to a, b", 1},
        .nominees = {"a", "b"},
        .wake_after = 2s}},
      {"another check comes first",
       [](World& w) { w.hub.status.checks.push_back({.name = "budget"}); },
       {.state = {Pending, Cause::NotReady, "waiting for admission check budget"}}},
      {"a restored hub takes a running copy back",
       [](World& w) {
         static jobs::Job copy;
         w.admits(1);
         copy = w.original;
         copy.meta.annotations = w.copies[1].meta.annotations;
         w.seen.workers[1].job = &copy;
       },
       {.state = {.phase = Placed, .attempt = 1, .cluster = "b", .server = "s"},
        .cluster_name = "b",
        .events = {"MultiKueue"},
        .may_be_running = true}},
  });
}

TEST(DispatchPhases, Offered) {
  const Verdict a_rejects{"a", Answer::Rejected, RejectionReason::ExceedsMaxQuota, "why"};
  const Verdict b_rejects{"b", Answer::Rejected, RejectionReason::NoNodeFits, "why"};
  const Verdict b_is_full{.cluster = "b", .answer = Answer::Full, .message = "why"};
  expect_rows({
      {"the first to admit it is chosen",
       [](World& w) {
         w.offered();
         w.answers(0, "ExceedsMaxQuota");
         w.admits(1);
       },
       {.state =
            {.phase = Placed, .attempt = 1, .cluster = "b", .server = "s", .verdicts = {a_rejects}},
        .cluster_name = "b",
        .events = {"MultiKueue"},
        .may_be_running = true}},
      {"it waits while one is only full",
       [](World& w) {
         w.offered();
         w.answers(0, "ExceedsMaxQuota");
         w.answers(1, "WaitingForQuota");
       },
       {.state = {.phase = Offered, .attempt = 1, .verdicts = {a_rejects, b_is_full}},
        .nominees = {"a", "b"}}},
      {"all reject it",
       [](World& w) {
         w.offered();
         w.answers(0, "ExceedsMaxQuota");
         w.answers(1, "NoNodeFits");
       },
       {.state = {.phase = Rejected,
                  .message = "no worker can run it, and the policy has no fallback",
                  .attempt = 1,
                  .verdicts = {a_rejects, b_rejects},
                  .rejection = {.at = kEpoch, .is_lasting = true, .in_all_flavors = true}},
        .evicted_for = "RejectedByWorkers",
        .events = {"EvictedDueToRejectedByWorkers"}}},
      {"the time before its fallback is over",
       [](World& w) {
         w.offered();
         w.policy.fallback_queue = "local";
         w.policy.fallback_after = 10s;
         w.hub.status.conditions.remove(condition::kQuotaReserved);
         w.hub.status.conditions.set(condition::kQuotaReserved, true, "QuotaReserved", "",
                                     kEpoch - 11s, 0);
         w.answers(0, "ExceedsMaxQuota");
         w.answers(1, "WaitingForQuota");
       },
       {.state = {.phase = Rejected,
                  .cause = Cause::Timeout,
                  .message = "no worker admitted it within 10s",
                  .attempt = 1,
                  .verdicts = {a_rejects, b_is_full}},
        .evicted_for = "RejectedByWorkers",
        .events = {"EvictedDueToRejectedByWorkers"}}},
      {"an eviction withdraws the offer",
       [](World& w) {
         w.offered();
         w.evicted();
       },
       {.state = {.phase = Pending, .attempt = 1}, .evicted_for = "Preempted"}},
  });
}

TEST(DispatchPhases, ATurnToRequestNodesIsPassedOnAndGetsLongerEachTime) {
  const auto turn_after = [](Duration offered_for, Duration turn_for) {
    World w;
    w.offered();
    w.hub.status.conditions.remove(condition::kQuotaReserved);
    w.hub.status.conditions.set(condition::kQuotaReserved, true, "QuotaReserved", "",
                                kEpoch - offered_for, 0);
    w.hub.status.checks.at(0).since = kEpoch - offered_for;
    w.hub.status.dispatch.preemptor = "a";
    w.hub.status.dispatch.provisions_since = kEpoch - turn_for;
    for (const size_t worker : {0U, 1U}) {
      w.copy_on(worker).status.admission = Admission{"federated"};
      World::set(w.copies.at(worker), condition::kQuotaReserved, true, "QuotaReserved");
    }
    World::set(w.copies.at(1), condition::kBlockedOnProvisioningGate, true, "ProvisioningGated");
    return w.decide().state.preemptor;
  };
  EXPECT_EQ(turn_after(14min, 14min), "a");
  EXPECT_EQ(turn_after(15min, 15min), "b");
  EXPECT_EQ(turn_after(100min, 40min), "a");
  EXPECT_EQ(turn_after(120min, 60min), "b");
}

TEST(DispatchPhases, PlacedAndStopping) {
  const DispatchState stopping{Stopping, Cause::None, "waiting for its copy there to stop",
                               1,        "a",         "s"};
  expect_rows({
      {"it stays while the worker has it",
       [](World& w) { w.placed(); },
       {.state = {.phase = Placed, .attempt = 1, .cluster = "a", .server = "s"},
        .cluster_name = "a",
        .may_be_running = true}},
      {"an eviction on the hub waits for the copy",
       [](World& w) {
         w.placed();
         w.evicted();
       },
       {.state = stopping, .evicted_for = "Preempted", .may_be_running = true}},
      {"an eviction on the worker is one on the hub",
       [](World& w) {
         w.placed();
         World::set(w.copies[0], condition::kEvicted, true, "Preempted");
       },
       {.state = stopping,
        .evicted_for = "AdmissionCheck",
        .events = {"EvictedDueToAdmissionCheck"},
        .may_be_running = true}},
      {"a drain leaves what can run nowhere else",
       [](World& w) {
         w.placed();
         w.seen.placed.draining = true;
       },
       {.state = {Placed, Cause::BlocksDrain,
                  "the worker is being drained, but no other cluster could take the job", 1, "a",
                  "s"},
        .cluster_name = "a",
        .may_be_running = true}},
      {"a refused job is offered again, with its quota",
       [](World& w) {
         static const remote::RemoteState kRefused{
             .refusal = {{{RejectionReason::Denied, "no"}, true, 1, 0, SteadyTime::max()}}};
         w.placed();
         w.seen.placed.state = w.seen.workers[0].state = &kRefused;
       },
       {.state = {Offered, Cause::AwaitingAnswers, "offered to a, b", 2},
        .nominees = {"a", "b"},
        .events = {"MultiKueue"},
        .wake_after = 2s}},
      {"the copy has stopped",
       [](World& w) {
         w.placed(Stopping);
         w.evicted();
         w.seen.placed.workload = nullptr;
       },
       {.state =
            {.phase = Pending, .message = "its copy on a has stopped", .attempt = 1, .ran_on = "a"},
        .evicted_for = "Preempted"}},
  });
}

TEST(DispatchPhases, Lost) {
  const DispatchState placed{.phase = Placed, .attempt = 1, .cluster = "a", .server = "s"};
  expect_rows({
      {"a short silence changes nothing",
       [](World& w) {
         w.placed();
         w.silent_for(899s);
       },
       {.state = placed, .cluster_name = "a", .wake_after = 1s, .may_be_running = true}},
      {"Wait outlasts the timeout",
       [](World& w) {
         w.placed();
         w.silent_for(900s);
       },
       {.state = {Lost, Cause::None,
                  "a has been unreachable for 15m, and the job may still be running there, so the "
                  "hub waits. If it is dead: kubectl kferry abandon a",
                  1, "a", "s"},
        .cluster_name = "a",
        .may_be_running = true}},
      {"Fence sits out the grace period and the margin",
       [](World& w) {
         w.placed();
         w.policy.on_worker_lost = DispatchPolicy::OnWorkerLost::Fence;
         w.hub.status.dispatch.fence_after = 900s;
         w.silent_for(959s);
       },
       {.state = {Lost, Cause::None,
                  "a has been unreachable for 15m; after 16m its agent must have stopped the job",
                  1, "a", "s", 900s},
        .cluster_name = "a",
        .wake_after = 1s,
        .may_be_running = true}},
      {"the deletion record comes before giving up",
       [](World& w) {
         w.placed();
         w.policy.on_worker_lost = DispatchPolicy::OnWorkerLost::Redispatch;
         w.seen.deletion_record = Action{.intent = "record"};
         w.silent_for(900s);
       },
       {.state = placed, .cluster_name = "a", .may_be_running = true, .writes = {"record"}}},
      {"an operator's word gives it up",
       [](World& w) {
         w.placed(Lost);
         w.hub.meta.annotations.emplace(annotation::kAbandonedAttempt, "1");
         w.silent_for(1h);
       },
       {.state = {Pending, Cause::GivenUp, "a was abandoned by an operator", 1},
        .evicted_for = "AdmissionCheck",
        .events = {"EvictedDueToAdmissionCheck"}}},
      {"the worker is back, and has finished the job",
       [](World& w) {
         static remote::RemoteState state;
         w.placed(Lost);
         jobs::Job copy = w.original;
         copy.meta.annotations = w.copies[0].meta.annotations;
         copy.outcome = jobs::Outcome{true};
         state.history.finished = std::make_shared<jobs::Job>(copy);
         w.seen.placed.state = &state;
       },
       {.state = placed,
        .cluster_name = "a",
        .may_be_running = true,
        .writes = {"mark the job as started"}}},
      {"the worker is back",
       [](World& w) { w.placed(Lost); },
       {.state = placed, .cluster_name = "a", .may_be_running = true}},
  });
}

TEST(DispatchPhases, RejectedAndOnHub) {
  const auto moved = [](std::string_view queue, Json from, Json node_fit) {
    Json patch;
    patch.edit_at("spec.queueName") = queue;
    patch.edit_at("metadata.annotations").edit(annotation::kFallbackFrom) = std::move(from);
    patch.edit_at("metadata.annotations").edit(annotation::kRequireNodeFit) = std::move(node_fit);
    return patch;
  };
  expect_rows({
      {"without a fallback it only backs off",
       [](World& w) { w.rejected(); },
       {.state = {.phase = Rejected, .attempt = 1}, .evicted_for = "RejectedByWorkers"}},
      {"with one it moves to that queue",
       [](World& w) {
         w.rejected();
         w.policy.fallback_queue = "local";
       },
       {.state = {.phase = Rejected, .attempt = 1},
        .evicted_for = "RejectedByWorkers",
        .patch = moved("local", "federated", "true")}},
      {"federated quota brings the next attempt",
       [](World& w) { w.hub.status.dispatch = {.phase = Rejected, .attempt = 1}; },
       {.state = {Offered, Cause::AwaitingAnswers, "offered to a, b", 2},
        .nominees = {"a", "b"},
        .wake_after = 2s}},
      {"the fallback queue admits it",
       [](World& w) {
         w.hub.status.dispatch = {.phase = Rejected, .cause = Cause::Timeout, .attempt = 1};
         w.fallen_back();
       },
       {.state = {.phase = OnHub, .cause = Cause::Timeout, .attempt = 1}}},
      {"the hub refuses its stand-in",
       [](World& w) {
         w.hub.status.dispatch = {.phase = OnHub, .attempt = 1};
         w.fallen_back();
         World::set(w.hub, condition::kAdmitted, true, "Admitted");
         w.seen.hub_refusal = {RejectionReason::Denied, "no"};
       },
       {.state = {.phase = Rejected,
                  .attempt = 1,
                  .hub_verdict = Verdict{"hub", Answer::Rejected, RejectionReason::Denied, "no"}},
        .evicted_for = "RejectedByHub",
        .events = {"EvictedDueToRejectedByHub"}}},
      {"without that quota it goes back to the workers",
       [](World& w) {
         w.hub.status.dispatch = {.phase = OnHub, .attempt = 1};
         w.fallen_back();
         w.hub.status.admission.reset();
       },
       {.state = {.phase = Pending, .attempt = 1}, .patch = moved("federated", nullptr, nullptr)}},
  });
}

}  // namespace
}  // namespace kferry::dispatch

// Replays what format 1 stored. `e2e/upgrade/run --save` has saved the objects in testdata.
#include "common/api/migration.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "common/api/dispatch_state.h"
#include "common/api/federation.h"
#include "common/api/fence.h"
#include "common/api/names.h"
#include "common/api/testing/objects.h"
#include "common/api/worker_summary.h"
#include "common/api/workload.h"

namespace kferry {
namespace {

Json saved_list(const std::string& name) {
  std::ifstream file(std::filesystem::path(__FILE__).parent_path() / "testdata/2fc4ab7" / name);
  EXPECT_TRUE(file.is_open()) << name;
  return testing::yaml(std::string(std::istreambuf_iterator<char>(file), {}))["items"];
}

// Names end in a hash that differs each time they are saved.
Json saved_workload(const std::string& cluster, std::string_view name_prefix) {
  const Json list = saved_list(cluster + "-workloads.yaml");
  for (const Json& each : list.items()) {
    if (key_of(each).name.starts_with(name_prefix)) return each;
  }
  ADD_FAILURE() << cluster << " has no Workload " << name_prefix;
  return {};
}

std::string stored_message(const Json& object, std::string_view type) {
  return find_condition(object.at("status.conditions"), type)["message"].str();
}

// As the next status write leaves it.
Json written_again(Json object) {
  object.edit("status") = Workload::decode(object).status.encode();
  return object;
}

void expect_state(const Json& object, const DispatchState& want) {
  const Workload workload = Workload::decode(object);
  const DispatchState& state = workload.status.dispatch;
  EXPECT_EQ(state, want) << state.encode() << "\nis not\n" << want.encode();
  EXPECT_EQ(state.reason(), workload.status.conditions.reason(condition::kDispatched));
  EXPECT_EQ(DispatchState::decode(state.encode()), state);
  const Json written = written_again(object);
  EXPECT_EQ(Workload::decode(written).status.dispatch, state);
  EXPECT_EQ(written_again(written).dump(), written.dump());
}

void expect_state_and_sentence(const Json& object, const DispatchState& want) {
  expect_state(object, want);
  EXPECT_EQ(Workload::decode(object).status.dispatch.sentence(),
            stored_message(object, condition::kDispatched));
}

// Format 1 kept no reasons.
Verdict rejected_by(std::string cluster, std::string message) {
  return {std::move(cluster), Answer::Rejected, RejectionReason::Other, std::move(message)};
}

Verdict full_at(std::string cluster, std::string message) {
  return {std::move(cluster), Answer::Full, RejectionReason::Other, std::move(message)};
}

// It is a digest of an address whose port differs each time.
std::string saved_server(std::string_view name_prefix) {
  std::string digest = stored_message(saved_workload("hub", name_prefix), condition::kServer);
  EXPECT_EQ(digest.size(), 12U) << name_prefix;
  return digest;
}

TEST(Migration, ReadsTheHubsSavedWorkloads) {
  using enum DispatchPhase;
  const std::string not_named = "the job's annotation kferry.io/clusters does not name it";
  const std::string too_large =
      "couldn't assign flavors to pod set main: insufficient quota for cpu in flavor default, "
      "previously considered podsets requests (0) + current podset request (6) > maximum capacity "
      "(4)";
  const std::string no_room =
      "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor "
      "default, 3 more needed";
  const std::map<std::string, DispatchState> want{
      {"job-offered-",
       {.phase = Offered,
        .attempt = 1,
        .verdicts = {full_at("worker-1", no_room), rejected_by("worker-2", not_named)}}},
      {"job-running-",
       {.phase = Placed,
        .attempt = 1,
        .cluster = "worker-1",
        .server = saved_server("job-running-"),
        .verdicts = {rejected_by("worker-2", not_named)}}},
      {"pod-pod-",
       {.phase = Placed,
        .attempt = 1,
        .cluster = "worker-1",
        .server = saved_server("job-running-"),
        .verdicts = {rejected_by("worker-2", not_named)}}},
      {"job-fenced-",
       {.phase = Placed,
        .attempt = 1,
        .cluster = "worker-1",
        .server = saved_server("job-running-"),
        .fence_after = 30s}},
      {"job-lost-",
       {.phase = Lost,
        .message = "worker-2 has been unreachable for 10s, and the policy is to wait",
        .attempt = 1,
        .cluster = "worker-2",
        .server = saved_server("job-lost-")}},
      {"job-fallback-",
       {.phase = OnHub,
        .message = "no worker can run it",
        .attempt = 1,
        .verdicts = {rejected_by("worker-1", too_large), rejected_by("worker-2", too_large)}}},
  };
  for (const auto& [name, state] : want) {
    SCOPED_TRACE(name);
    expect_state_and_sentence(saved_workload("hub", name), state);
  }
  expect_state(saved_workload("hub", "job-pending-"), {});
  EXPECT_EQ(saved_list("hub-workloads.yaml").items().size(), want.size() + 1);
}

TEST(Migration, ReadsTheFenceOfASavedCopy) {
  const Json saved = saved_workload("worker-1", "job-fenced-");
  for (const Json& object : {saved, written_again(saved)}) {
    const Fence fence = Fence::of(Workload::decode(object)).value_or(Fence{});
    EXPECT_EQ(fence.lease, (Key{"kueue-system", "kferry-fence-bace98c51319"}));
    EXPECT_EQ(fence.after, 30s);
    EXPECT_EQ(fence.sentence(), stored_message(saved, condition::kFence));
  }
  expect_state(saved, {});
}

TEST(Migration, AddsNothingToTheOtherSavedCopies) {
  for (const auto& [cluster, name] : {std::pair("worker-1", "job-running-"),
                                      {"worker-1", "pod-pod-"},
                                      {"worker-1", "job-offered-"},
                                      {"worker-2", "job-lost-"}}) {
    SCOPED_TRACE(name);
    const Json saved = saved_workload(cluster, name);
    const Conditions conditions = Conditions::decode(saved.at("status.conditions"));
    EXPECT_EQ(migrated(conditions), conditions);
    EXPECT_FALSE(Fence::of(Workload::decode(saved)).has_value());
    expect_state(saved, {});
  }
}

Resources cpu_and_memory(std::string_view cpu, std::string_view memory) {
  return {{"cpu", Quantity::parse(cpu).value()}, {"memory", Quantity::parse(memory).value()}};
}

TEST(Migration, ReadsTheSummariesOfTheSavedClusters) {
  const Resources nominal = cpu_and_memory("4", "16Gi");
  const std::map<std::string, WorkerSummary> want{
      {"worker-1", {"v1.34.3", {cpu_and_memory("3", "0"), nominal}}},
      {"worker-2", {"v1.34.3", {cpu_and_memory("1", "0"), nominal}}}};
  const Json list = saved_list("hub-multikueueclusters.yaml");
  ASSERT_EQ(list.items().size(), want.size());
  for (Json object : list.items()) {
    const MultiKueueCluster cluster = MultiKueueCluster::decode(object);
    const WorkerSummary summary = WorkerSummary::of(cluster.conditions);
    EXPECT_EQ(summary, want.at(cluster.meta.key.name)) << summary.encode();
    EXPECT_EQ(summary.sentence(), stored_message(object, condition::kSummary));
    object.edit_at("status.conditions") = cluster.conditions.encode();
    EXPECT_EQ(MultiKueueCluster::decode(object).conditions, cluster.conditions);
  }
}

enum class HubQuota { None, Reserved, Evicted };

// Format 1 gave each condition an observedGeneration.
Json workload_in_format_1(HubQuota quota, std::string_view reason, std::string_view message) {
  Conditions conditions;
  conditions.set(condition::kQuotaReserved, quota != HubQuota::None, "Test", "", testing::kEpoch,
                 1);
  conditions.set(condition::kEvicted, quota == HubQuota::Evicted, "Test", "", testing::kEpoch, 1);
  conditions.set(condition::kDispatched, reason.starts_with("On"), reason, message, testing::kEpoch,
                 1);
  Json object = testing::make_workload("train", "federated");
  object.edit_at("status.conditions") = conditions.encode();
  return object;
}

TEST(Migration, FindsThePhaseAndCauseOfEachMessage) {
  using enum DispatchPhase;
  using Cause = DispatchCause;
  constexpr HubQuota kHeld = HubQuota::Reserved;
  const struct {
    HubQuota quota;
    std::string_view reason;
    std::string cluster;
    std::string message;
    DispatchPhase phase;
    Cause cause = Cause::None;
  } cases[] = {
      {kHeld, "Waiting", "", "offered to a, b", Offered, Cause::AwaitingAnswers},
      {kHeld, "Waiting", "", "waiting for the external dispatcher to nominate workers", Offered,
       Cause::NotReady},
      {kHeld, "Waiting", "", "waiting for admission check budget", Pending, Cause::NotReady},
      {kHeld, "Waiting", "", "the admission check has no MultiKueueConfig", Pending,
       Cause::NotReady},
      {kHeld, "Waiting", "", "its JobSet is not among the jobsets that the hub has", Pending,
       Cause::NotReady},
      {kHeld, "Waiting", "", "a refused the job: denied", Pending},
      {HubQuota::None, "Waiting", "", "its copy on a has stopped", Pending},
      {HubQuota::None, "WorkerLost", "", "a has been unreachable for 15m", Pending, Cause::GivenUp},
      {kHeld, "WorkerLost", "a",
       "a has been unreachable for 5m; after 6m its agent must have stopped the job", Lost},
      {kHeld, "OnWorker", "a", "cannot create the job yet: timeout", Placed, Cause::CannotWrite},
      {kHeld, "OnWorker", "a",
       "the worker is being drained, but a Pod without an owner is left to finish", Placed,
       Cause::LeftToFinish},
      {HubQuota::Evicted, "OnWorker", "a", "waiting for its copy there to stop", Stopping},
      {HubQuota::Evicted, "OnWorker", "a", "cannot stop its copy there yet: timeout", Stopping,
       Cause::CannotWrite},
      {HubQuota::None, "Rejected", "", "no worker admitted it within 10m", Rejected,
       Cause::Timeout},
  };
  for (const auto& [quota, reason, cluster, message, phase, cause] : cases) {
    SCOPED_TRACE(message);
    const std::string sentence =
        fmt::format("Attempt 2{}{}: {}", cluster.empty() ? "" : " on ", cluster, message);
    expect_state_and_sentence(
        workload_in_format_1(quota, reason, sentence),
        {.phase = phase, .cause = cause, .message = message, .attempt = 2, .cluster = cluster});
  }
}

TEST(Migration, ReadsThePreemptor) {
  expect_state_and_sentence(
      workload_in_format_1(HubQuota::Reserved, "Waiting",
                           "Attempt 3: preempting on b; a: unreachable; b: full (needs victims); "
                           "c: not asked; d: no answer yet"),
      {.phase = DispatchPhase::Offered,
       .attempt = 3,
       .preemptor = "b",
       .verdicts = {{"a", Answer::Unreachable},
                    full_at("b", "needs victims"),
                    {"c", Answer::NotAsked},
                    {"d", Answer::Awaited}}});
}

TEST(Migration, KeepsSemicolonsAndBracketsInAVerdictsMessage) {
  for (const std::string message :
       {"no cpu; no memory", "too large (6 > 4)", "cpu (6 > 4); memory (2 > 1); and more", "a) b (",
        "denied; disk: full", "denied; gpu: rejected (by policy)", "one; two..."}) {
    SCOPED_TRACE(message);
    const std::string sentence =
        fmt::format("Attempt 1: a: rejected ({0}); b: full ({0})", message);
    expect_state_and_sentence(workload_in_format_1(HubQuota::Reserved, "Waiting", sentence),
                              {.phase = DispatchPhase::Offered,
                               .attempt = 1,
                               .verdicts = {rejected_by("a", message), full_at("b", message)}});
  }
}

TEST(Migration, ReadsTheHubsOwnVerdict) {
  expect_state_and_sentence(
      workload_in_format_1(
          HubQuota::None, "Rejected",
          "Attempt 1: no worker can run it; a: rejected (too large); this hub: full (2 cpu; 1Gi)"),
      {.phase = DispatchPhase::Rejected,
       .message = "no worker can run it",
       .attempt = 1,
       .verdicts = {rejected_by("a", "too large")},
       .hub_verdict = full_at(std::string(kHubName), "2 cpu; 1Gi")});
}

TEST(Migration, KeepsTheVerdictsBeforeTheCutOfALongMessage) {
  // Each length of the first name puts the cut at another place in a later verdict.
  for (size_t length = 1; length <= 50; ++length) {
    std::vector<Verdict> verdicts{full_at(std::string(length, 'w'), "")};
    for (int i = 100; i < 199; ++i)
      verdicts.push_back(rejected_by(fmt::format("worker-in-europe-{}", i), "too large"));
    // Format 1 did not group them.
    std::vector<std::string> parts;
    parts.reserve(verdicts.size());
    for (const Verdict& each : verdicts) parts.push_back(describe({&each, 1}));
    const Json object =
        workload_in_format_1(HubQuota::Reserved, "Waiting", "Attempt 4: " + join(parts, "; "));
    const std::string stored = stored_message(object, condition::kDispatched);
    SCOPED_TRACE(stored.substr(4040));
    ASSERT_EQ(stored.size(), 4096U);

    // The last verdict counts if the bracket of its message opens before the cut.
    verdicts.resize(1 + static_cast<size_t>(std::ranges::count(stored, '(')));
    const std::string last = stored.substr(stored.rfind('(') + 1);
    if (!last.contains("); ")) verdicts.back().message = last;
    expect_state(object, {.phase = DispatchPhase::Offered, .attempt = 4, .verdicts = verdicts});
  }
}

// The data says that attempt 1 is on a, and the sentence that attempt 2 is on b.
Json workload_whose_sentence_differs(int64_t observed_generation) {
  const DispatchState ours{.phase = DispatchPhase::Placed, .attempt = 1, .cluster = "a"};
  Conditions conditions;
  conditions.set_data(condition::kDispatchState, ours.encode(), testing::kEpoch);
  conditions.set(condition::kDispatched, true, "OnWorker", "Attempt 2 on b", testing::kEpoch,
                 observed_generation);
  Json object = testing::make_workload("train", "federated");
  object.edit_at("status.conditions") = conditions.encode();
  return object;
}

TEST(Migration, BelievesAManagerOfFormat1ThatHasLedAfterOurs) {
  expect_state_and_sentence(workload_whose_sentence_differs(1),
                            {.phase = DispatchPhase::Placed, .attempt = 2, .cluster = "b"});
}

TEST(Migration, NeverReadsOurOwnSentence) {
  expect_state(workload_whose_sentence_differs(0),
               {.phase = DispatchPhase::Placed, .attempt = 1, .cluster = "a"});
}

TEST(Migration, BelievesTheSummaryOfAManagerOfFormat1ThatHasLedAfterOurs) {
  for (const auto& [observed_generation, version] : {std::pair(1, "v1.34.1"), {0, "v1.33.0"}}) {
    Conditions conditions;
    conditions.set_data(condition::kSummaryState, WorkerSummary{.version = "v1.33.0"}.encode(),
                        testing::kEpoch);
    conditions.set(condition::kSummary, true, "Observed", "Kubernetes v1.34.1; no quota is known",
                   testing::kEpoch, observed_generation);
    EXPECT_EQ(WorkerSummary::of(migrated(conditions)), WorkerSummary{.version = version});
  }
}

}  // namespace
}  // namespace kferry

// Plays Pods and Nodes through the simulator's decisions, with time as data.
#include "e2e/sandbox/node/kubelet.h"

#include <gtest/gtest.h>

#include "common/base/yaml.h"
#include "e2e/sandbox/node/script.h"

namespace kferry::node {
namespace {

// Off the whole second, so that a decision which trusts status.startTime is caught.
constexpr WallTime kStart{1'700'000'000'900ms};

Json shell(std::string text) { return Json::array({"sh", "-c", std::move(text)}); }

TEST(Script, IsReadFromTheCommand) {
  const std::string await(kAwaitFinish);
  const struct {
    Json words;
    Script want;
  } cases[] = {
      {Json::array({"true"}), {.exit_code = 0}},
      {Json::array({"false"}), {.exit_code = 1}},
      {Json::array({"sleep", "1.5"}), {.sleep = 1500ms, .exit_code = 0}},
      {Json::array({"sleep", "infinity"}), {}},
      {Json::array({"nginx"}), {}},
      {Json(), {}},
      {shell("sleep 2; exit 3; sleep 9"), {.sleep = 2s, .exit_code = 3}},
      {shell("false; sleep 1m\n"), {.sleep = 1min, .exit_code = 0}},
      {shell("sleep 1 && false && sleep 5"), {.sleep = 1s, .exit_code = 1}},
      {shell("echo 'a b'; sleep 1; seq 3; " + await + "; echo c >&2"),
       {1s, 0s, 0, {{0s, false, "a b"}, {1s, false, {}, 3}, {0s, true, "c"}}}},
      {shell(await), {.sleep_after_finish = 0s, .exit_code = 0}},
      {shell(await + "; sleep 1; exit 4"), {.sleep_after_finish = 1s, .exit_code = 4}},
  };
  for (const auto& [words, want] : cases) EXPECT_EQ(parse_script(words), want) << words;
}

class SimulatedPod : public testing::Test {
 protected:
  void start(std::string_view spec, std::string_view restart_policy = "Never") {
    pod_ = new_object(kinds::kPod, {"team", "train"});
    pod_.edit("spec") = parse_yaml(spec).value().root;
    pod_.edit_at("spec.restartPolicy") = restart_policy;
    at(0s);
  }

  // Decides, and applies any status write as the API server would.
  Plan at(Duration age) {
    const Object seen = Object::decode(pod_);
    history_.note(seen, kStart + age);
    Plan plan = decide_pod(seen, history_, kStart + age);
    for (const Action& action : plan.actions) {
      if (action.verb == Action::Verb::PatchStatus) merge_patch(pod_, action.body);
    }
    return plan;
  }

  std::string phase_at(Duration age) {
    at(age);
    return pod_.at("status.phase").str();
  }

  void mark_deleted(int grace_seconds) {
    pod_.edit_at("metadata.deletionTimestamp") = format_time(kStart);
    pod_.edit_at("metadata.deletionGracePeriodSeconds") = grace_seconds;
  }

  bool is(std::string_view type) { return condition_is_true(pod_.at("status.conditions"), type); }
  const Json& container() { return pod_.at("status.containerStatuses").item(0); }

  Json pod_;
  PodHistory history_{.pod_ip = "10.244.0.2", .host_ip = "192.0.2.1"};
};

TEST_F(SimulatedPod, RunsForAsLongAsItSleepsAndWritesOnlyChanges) {
  start("containers: [{name: main, command: [sleep], args: ['2']}]");
  EXPECT_TRUE(is("Ready"));
  EXPECT_EQ(pod_.at("status.podIP"), "10.244.0.2");
  const Plan waiting = at(1999ms);
  EXPECT_TRUE(waiting.actions.empty());
  EXPECT_EQ(waiting.wake_after, 1ms);
  EXPECT_EQ(phase_at(2s), "Succeeded");
  EXPECT_FALSE(is("Ready"));
  EXPECT_TRUE(at(3s).actions.empty());
}

TEST_F(SimulatedPod, FailsOnceEveryContainerHasEnded) {
  start("containers: [{name: a, command: ['false']}, {name: b, command: [sleep, '1']}]");
  EXPECT_EQ(phase_at(999ms), "Running");
  EXPECT_EQ(container().at("state.terminated.exitCode"), 1);
  EXPECT_EQ(phase_at(1s), "Failed");
}

TEST_F(SimulatedPod, RunsInitContainersFirstAndStopsSidecarsLast) {
  start(R"(
initContainers: [{name: proxy, restartPolicy: Always}, {name: fetch, command: [sleep, '1']}]
containers: [{name: main, command: [sleep, '1']}])");
  EXPECT_EQ(phase_at(999ms), "Pending");
  EXPECT_EQ(container().at("state.waiting.reason"), "PodInitializing");
  EXPECT_EQ(phase_at(1999ms), "Running");
  EXPECT_TRUE(is("Initialized"));
  EXPECT_EQ(phase_at(2s), "Succeeded");
}

TEST_F(SimulatedPod, FailsWithItsInitContainer) {
  start("{initContainers: [{name: fetch, command: ['false']}], containers: [{name: main}]}");
  EXPECT_EQ(phase_at(0s), "Failed");
  EXPECT_FALSE(is("Initialized"));
}

TEST_F(SimulatedPod, RestartsWithBackOffIfItsPolicySaysSo) {
  start("containers: [{name: main, command: [sh, -c, 'sleep 1; exit 1']}]", "OnFailure");
  EXPECT_EQ(at(2s).wake_after, 10s);
  EXPECT_EQ(container().at("state.waiting.reason"), "CrashLoopBackOff");
  EXPECT_EQ(phase_at(12s), "Running");
  EXPECT_EQ(container()["restartCount"], 2);
}

TEST_F(SimulatedPod, IsNeverReadyIfItsProbeFails) {
  start("containers: [{name: main, readinessProbe: {exec: {command: ['false']}}}]");
  EXPECT_EQ(phase_at(1h), "Running");
  EXPECT_FALSE(is("Ready"));
}

TEST_F(SimulatedPod, EndsWhenItIsAnnotated) {
  start(fmt::format("containers: [{{name: main, command: [sh, -c, '{}']}}]", kAwaitFinish));
  EXPECT_EQ(phase_at(1h), "Running");
  pod_.edit_at("metadata.annotations.finish") = "now";
  EXPECT_EQ(phase_at(1h), "Succeeded");
}

TEST_F(SimulatedPod, IsKilledAfterItsPreStopHookAndThenDeletedOnce) {
  start("containers: [{name: main, lifecycle: {preStop: {exec: {command: [sleep, '3']}}}}]",
        "Always");
  mark_deleted(30);
  EXPECT_EQ(at(10s).wake_after, 3s);
  EXPECT_EQ(phase_at(13s), "Failed");
  EXPECT_EQ(container().at("state.terminated.exitCode"), kKilled);

  const Plan plan = at(13s);
  ASSERT_EQ(plan.actions.size(), 1U);
  EXPECT_EQ(plan.actions[0].verb, Action::Verb::Delete);
  EXPECT_EQ(plan.actions[0].body["gracePeriodSeconds"], 0);
  mark_deleted(0);
  EXPECT_TRUE(at(14s).actions.empty());
}

TEST_F(SimulatedPod, GetsNoLongerThanItsGracePeriodToStop) {
  start("containers: [{name: main, lifecycle: {preStop: {exec: {command: [sleep, '9']}}}}]");
  mark_deleted(2);
  EXPECT_EQ(at(1s).wake_after, 2s);
}

TEST(SimulatedNode, IsRegisteredAndKeptAlive) {
  const Plan first = decide_node("hub-node-1", nullptr, nullptr, kStart);
  ASSERT_EQ(first.actions.size(), 2U);
  Object node = Object::decode(first.actions[0].body);
  const Object lease = Object::decode(first.actions[1].body);
  EXPECT_TRUE(decide_node("hub-node-1", &node, &lease, kStart + 9s).actions.empty());

  node.json.edit("status").erase("conditions");
  const Plan late = decide_node("hub-node-1", &node, &lease, kStart + kLeaseRenewal);
  ASSERT_EQ(late.actions.size(), 2U);
  EXPECT_TRUE(condition_is_true(late.actions[0].body.at("status.conditions"), "Ready"));
  EXPECT_EQ(late.actions[1].body.at("spec.renewTime"), "2023-11-14T22:13:30.000000Z");
}

TEST(SimulatedNode, ThatWasAddedKeepsItsSizeAndFailsAndRecoversOnRequest) {
  Json node = new_object(kinds::kNode, {.name = "small"});
  node.edit_at("status.allocatable.cpu") = "1";
  for (const auto& [kubelet, ready] :
       {std::pair{"running", "True"}, {"failed", "False"}, {"running", "True"}}) {
    node.edit_at("metadata.annotations").edit(kKubeletAnnotation) = kubelet;
    const Object before = Object::decode(node);
    const Plan plan = decide_node("small", &before, nullptr, kStart);
    ASSERT_EQ(plan.actions.size(), 2U);
    merge_patch(node, plan.actions[0].body);
    EXPECT_EQ(find_condition(node.at("status.conditions"), "Ready")["status"], ready);
    EXPECT_EQ(node.at("status.allocatable.cpu"), "1");

    const Object after = Object::decode(node);
    const Object lease = Object::decode(plan.actions[1].body);
    EXPECT_EQ(lease.meta.controller.value().name, "small");
    EXPECT_TRUE(decide_node("small", &after, &lease, kStart).actions.empty());
  }
}

}  // namespace
}  // namespace kferry::node

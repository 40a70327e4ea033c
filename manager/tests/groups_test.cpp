// Pod groups through the hub.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using namespace condition;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Json member(const std::string& name, int size, std::string_view cpu = "1") {
  return with(pod(name, "federated", cpu), fmt::format(R"(metadata:
    labels: {{kueue.x-k8s.io/pod-group-name: g}}
    annotations: {{kueue.x-k8s.io/pod-group-total-count: "{}"}})",
                                                       size));
}

std::vector<std::string> pods_in(const FakeCluster& site) {
  std::vector<std::string> names;
  for (const Json& each : site.server.list(kinds::kPod)) names.push_back(key_of(each).name);
  return names;
}

std::optional<kube::Response> add_finalizer(Json& object) {
  if (object["kind"].str() == "Pod")
    object.edit_at("metadata.finalizers").push(finalizer::kManagedPod);
  return {};
}

void play_webhook(Clusters& all) { all.w1.server.admit = all.w2.server.admit = add_finalizer; }

class Groups : public FederationTest {
 protected:
  Groups() { play_webhook(*this); }

  void run_pair() {
    submit(member("a", 2));
    submit(member("b", 2));
    run_pod(w1, "a");
    run_pod(w1, "b");
  }

  void end(const std::string& name, std::string_view how) {
    w1.change(kinds::kPod, name, fmt::format("status: {{phase: {}}}", how));
    settle();
  }

  // As the garbage collector does for deletions with the policy Orphan.
  void orphan_workload() {
    hub.change_workload("g", "metadata: {ownerReferences: null}");
    for (const char* name : {"a", "b"}) hub.remove(kinds::kPod, name);
  }
};

TEST_F(Groups, GoOnlyWhenWholeAndEndWhenAllHaveSucceeded) {
  submit(member("a", 2));
  EXPECT_THAT(hub.server.list(kinds::kWorkload), IsEmpty());
  submit(member("b", 2, "2"));
  EXPECT_EQ(hub.workload("g").spec.pod_sets.size(), 2U);
  EXPECT_FALSE(w1.pod_is_gated("a") || w1.pod_is_gated("b"));
  end("a", "Succeeded");
  EXPECT_EQ(phase("a") + hub.condition("g", kFinished), "Succeededabsent");
  end("b", "Succeeded");
  EXPECT_EQ(hub.message("g", kFinished), "Pods succeeded: 2/2.");
  EXPECT_TRUE(hub.pod_is_gated("a") && w1.is_idle() && w2.is_clean());
  EXPECT_TRUE(hub.get(kinds::kPod, "a").at("metadata.finalizers").empty());
}

TEST_F(Groups, AReplacementJoinsTheOthersAndASurplusPodIsDeleted) {
  run_pair();
  submit(member("extra", 2));
  EXPECT_THAT(pods_in(hub), ElementsAre("a", "b"));
  end("a", "Failed");
  EXPECT_EQ(hub.condition("g", kWaitingForReplacementPods), "True/PodsFailed");
  submit(member("c", 2));
  EXPECT_THAT(pods_in(w1), ElementsAre("b", "c"));
  EXPECT_FALSE(w1.pod_is_gated("c"));
  EXPECT_EQ(hub.condition("g", kWaitingForReplacementPods), "False/PodsReplaced");
  EXPECT_THAT(hub.workload("g").status.evictions, IsEmpty());
}

TEST_F(Groups, ACopyThatVanishedUnseenIsNotSentAgain) {
  submit(member("a", 2));
  submit(member("b", 2));
  hub.kill();
  w1.remove(kinds::kPod, "a");
  settle();
  hub.start();
  settle();
  EXPECT_EQ(phase("a"), "Failed");
  EXPECT_EQ(copies_made(kinds::kPod), 2U);
}

TEST_F(Groups, ACreateThatLandsAfterThePodHasRunDoesNotMakeItRunAgain) {
  run_pair();
  Json late = w1.get(kinds::kPod, "b");
  late.edit("spec").erase("nodeName");
  late.edit("status") = yaml("phase: Pending");
  for (const char* field : {"uid", "resourceVersion", "finalizers"})
    late.edit("metadata").erase(field);
  hub.kill();
  hub.change_workload("g", "spec: {active: false}");
  w1.kill();
  w1.change(kinds::kPod, "b", "metadata: {finalizers: null}");
  w1.remove(kinds::kPod, "b");
  w1.server.add(late);
  hub.start();
  settle();
  w1.start();
  hub.change_workload("g", "spec: {active: true}");
  loop.run_for(1min);
  EXPECT_EQ(phase("b"), "Failed");
}

TEST_F(Groups, TheAgentDoesNotTakeSuchACreateForAReplacement) {
  submit(member("a", 2));
  submit(member("b", 2));
  hub.kill();
  run_pod(w1, "a");
  run_pod(w1, "b");
  Json late = w1.get(kinds::kPod, "b");
  late.edit("spec").erase("nodeName");
  late.edit_at("spec.schedulingGates").push(Json::object({{"name", gate::kAdmission}}));
  late.edit("status") = yaml("phase: Pending");
  w1.remove(kinds::kPod, "b");
  end("b", "Failed");
  ASSERT_THAT(pods_in(w1), ElementsAre("a"));
  w1.server.add(late);
  settle();
  EXPECT_FALSE(w1.get(kinds::kPod, "b").at("spec.schedulingGates").empty());
  hub.start();
  loop.run_for(1min);
  EXPECT_EQ(phase("b"), "Failed");
  EXPECT_THAT(pods_in(w1), ElementsAre("a"));
}

class GroupsThatLostASuccess : public Groups {
 protected:
  GroupsThatLostASuccess() {
    run_pair();
    end("a", "Succeeded");
    for (FakeCluster* site : {&hub, &w1}) {
      site->change(kinds::kPod, "a", "metadata: {finalizers: null}");
      site->remove(kinds::kPod, "a");
    }
    submit(member("c", 2));
  }

  bool has_started(const std::string& name) {
    const Json copy = w1.get(kinds::kPod, name);
    return !copy.is_null() && copy.at("spec.schedulingGates").empty();
  }
};

TEST_F(GroupsThatLostASuccess, ItsReplacementWaitsForTheShareOfAnother) {
  EXPECT_FALSE(has_started("c"));
  for (FakeCluster* site : {&hub, &w1})
    EXPECT_EQ(site->workload("g").status.reclaimable_pods.size(), 1U);
  end("b", "Succeeded");
  EXPECT_TRUE(has_started("c"));
}

TEST_F(GroupsThatLostASuccess, OnceNothingRunsItAsksForAllItsQuotaAgain) {
  end("b", "Failed");
  submit(member("d", 2));
  loop.run_for(1min);
  EXPECT_EQ(hub.workload("g").status.dispatch.attempt, 2);
  EXPECT_TRUE(has_started("c") && has_started("d"));
}

TEST_F(Groups, AfterAnEvictionOnlyWhatHasNotSucceededRunsAgain) {
  run_pair();
  end("a", "Succeeded");
  hub.change_workload("g", "spec: {active: false}");
  settle();
  hub.change_workload("g", "spec: {active: true}");
  settle();
  EXPECT_EQ(phase("b") + hub.condition("g", kQuotaReserved), "FailedFalse/OnHold");
  submit(member("c", 2));
  EXPECT_THAT(pods_in(w1), ElementsAre("c"));
  end("c", "Succeeded");
  EXPECT_EQ(hub.condition("g", kFinished), "True/Succeeded");
}

TEST_F(Groups, OneThatAWorkerTakesOnlyInPartFallsBackWhole) {
  set_policy("{fallback: {localQueue: local}}");
  w2.remove(kinds::kLocalQueue, "federated");
  w1.server.admit = [](Json& object) -> std::optional<kube::Response> {
    return key_of(object).name == "b" ? refusal(403, "exceeded quota") : add_finalizer(object);
  };
  submit(member("a", 2));
  submit(member("b", 2));
  EXPECT_EQ(hub.condition("g", kDispatched), "True/OnHub");
  EXPECT_FALSE(hub.pod_is_gated("a") || hub.pod_is_gated("b"));
  EXPECT_TRUE(w1.is_clean());
}

TEST_F(Groups, OneThatHasSucceededInPartOnTheHubFallsBackAgain) {
  set_policy("{fallback: {localQueue: local}}");
  for (FakeCluster* worker : {&w1, &w2}) worker->remove(kinds::kLocalQueue, "federated");
  for (const char* name : {"a", "b"}) submit(member(name, 2));
  hub.change(kinds::kPod, "a", "status: {phase: Succeeded}");
  hub.change(kinds::kPod, "b", "status: {phase: Failed}");
  for (const char* active : {"false", "true"}) {
    hub.change_workload("g", fmt::format("spec: {{active: {}}}", active));
    settle();
  }
  submit(member("c", 2));
  loop.run_for(1min);
  EXPECT_FALSE(hub.pod_is_gated("c"));
}

TEST_F(Groups, APodThatGivesAnotherSizeDoesNotEndTheOthers) {
  run_pair();
  end("a", "Succeeded");
  submit(member("odd", 1));
  EXPECT_EQ(hub.condition("g", kFinished), "absent");
  EXPECT_THAT(pods_in(w1), ElementsAre("a", "b"));
}

TEST_F(Groups, OneThatStaysIncompleteSaysSo) {
  submit(member("a", 2));
  EXPECT_THAT(hub.event_reasons(kinds::kPod),
              ::testing::Not(::testing::Contains("IncompleteGroup")));
  loop.run_for(10s);
  EXPECT_THAT(hub.event_reasons(kinds::kPod), ::testing::Contains("IncompleteGroup"));
}

TEST_F(Groups, AConfigMapThatComesAfterTheJobIsStillCopied) {
  set_policy("{propagate: [ConfigMap]}");
  submit(with(member("a", 1), "spec: {volumes: [{name: v, configMap: {name: late}}]}"));
  submit(with(new_object(kinds::kConfigMap, {"team", "late"}), "data: {k: v}"));
  loop.run_for(2 * manager::Propagator::kRetry);
  EXPECT_EQ(w1.get(kinds::kConfigMap, "late").at("data.k").str(), "v");
}

TEST_F(Groups, OneThatIsNotRetriableHoldsItsQuotaUntilADeletedPodsCopyHasStopped) {
  for (const char* name : {"a", "b"}) {
    submit(with(member(name, 2),
                "metadata: {annotations: {kueue.x-k8s.io/retriable-in-group: 'false'}}"));
  }
  for (const char* name : {"a", "b"}) run_pod(w1, name);
  end("a", "Failed");
  hub.server.has_controllers = w1.server.has_controllers = true;
  hub.remove(kinds::kPod, "b");
  settle();
  ASSERT_FALSE(w1.get(kinds::kPod, "b").at("metadata.deletionTimestamp").empty());
  EXPECT_TRUE(hub.workload("g").status.reserved());
  w1.change(kinds::kPod, "b", "status: {phase: Failed}");
  w1.server.remove(kinds::kPod, {"team", "b"}, yaml("gracePeriodSeconds: 0"));
  settle();
  EXPECT_EQ(hub.condition("g", kFinished), "True/Failed");
}

TEST_F(Groups, ADeletedPodWaitsForAWorkerThatIsOutOfSightUntilThatIsLost) {
  run_pair();
  w1.server.silent = true;
  loop.run_for(30s);
  hub.server.has_controllers = true;
  hub.remove(kinds::kPod, "a");
  settle();
  EXPECT_THAT(pods_in(hub), ElementsAre("a", "b"));
  hub.remove(kinds::kPod, "b");
  settle();
  EXPECT_THAT(pods_in(hub), ElementsAre("a", "b"));
  loop.run_for(20min);
  EXPECT_THAT(pods_in(hub), IsEmpty());
}

TEST_F(Groups, ItsNameCanBeUsedAgain) {
  set_policy("{retainFinished: 1h}");
  run_pair();
  end("a", "Succeeded");
  end("b", "Succeeded");
  submit(member("c", 1));
  EXPECT_THAT(pods_in(w1), ElementsAre("c"));
}

TEST_F(Groups, ANewOneDoesNotWaitForTheLostWorkerOfAnEndedOneOfItsName) {
  run_pair();
  hub.kill();
  w1.server.silent = true;
  hub.change_workload("g",
                      R"(status: {conditions: [{type: Finished, status: "True", reason: Failed},
      {type: kferry.io/Dispatched, status: "True", reason: OnWorker},
      {type: kferry.io/DispatchState, status: "True", reason: Recorded,
       message: '{"attempt":1,"cluster":"w1","phase":"Placed","v":1}'}]})");
  hub.server.has_controllers = true;
  for (const char* name : {"a", "b"}) {
    hub.change(kinds::kPod, name, "metadata: {finalizers: null}");
    hub.server.remove(kinds::kPod, {"team", name}, yaml("gracePeriodSeconds: 0"));
  }
  for (const char* name : {"c", "d"}) hub.server.add(member(name, 2));
  hub.start();
  loop.run_for(2min);
  EXPECT_FALSE(hub.workload("g").status.finished());
}

TEST_F(Groups, AWorkloadThatItsPodsHaveOrphanedGivesItsQuotaBack) {
  for (const char* name : {"a", "b"}) submit(member(name, 2, "3"));
  hub.kill();
  for (const char* name : {"a", "b"}) hub.change(kinds::kPod, name, "metadata: {finalizers: null}");
  orphan_workload();
  hub.start();
  settle();
  EXPECT_EQ(hub.condition("g", kFinished), "True/OwnerNotFound");
}

TEST_F(Groups, AWorkloadGoesAlsoIfItsPodsOrphanItBetweenTwoWrites) {
  for (const char* name : {"a", "b"}) submit(member(name, 2, "5"));
  hub.kill();
  hub.server.has_controllers = true;
  for (const char* name : {"a", "b"}) {
    hub.change(kinds::kPod, name, "metadata: {finalizers: null}");
    hub.remove(kinds::kPod, name);
  }
  hub.server.after_write = [this](const kube::Request& request) {
    if (request.path.ends_with("/workloads/g")) hub.kill();
  };
  hub.start();
  settle();
  ASSERT_FALSE(hub.running());
  hub.server.after_write = nullptr;
  hub.change_workload("g", "metadata: {ownerReferences: null}");
  hub.start();
  settle();
  EXPECT_THAT(hub.server.list(kinds::kWorkload), IsEmpty());
}

TEST_F(Groups, AReplacementThatNeverRanDoesNotTakeTheSuccessOfThePodBeforeIt) {
  run_pair();
  hub.kill();
  hub.change(kinds::kPod, "b", "metadata: {finalizers: null}");
  hub.server.has_controllers = true;
  hub.remove(kinds::kPod, "b");
  w1.server.silent = true;
  hub.start();
  submit(member("c", 2));
  hub.kill();
  w1.server.silent = false;
  end("a", "Succeeded");
  end("b", "Succeeded");
  hub.start();
  loop.run_for(1min);
  EXPECT_EQ(phase("a") + phase("c"), "SucceededFailed");
}

TEST_F(Groups, NorDoesOneThatCameInTheSecondOfTheReservationWithoutAGap) {
  for (const char* name : {"a", "b"}) hub.server.add(member(name, 2));
  loop.run_for(200ms);
  ASSERT_THAT(pods_in(w1), ElementsAre("a", "b"));
  w1.server.silent = true;
  hub.change(kinds::kPod, "b", "status: {phase: Failed}");
  submit(member("c", 2));
  hub.kill();
  w1.server.silent = false;
  for (const char* name : {"a", "b"}) {
    run_pod(w1, name);
    end(name, "Succeeded");
  }
  hub.start();
  loop.run_for(1min);
  EXPECT_NE(phase("c"), "Succeeded");
}

TEST_F(Groups, AForgottenOneWhosePodsHaveAllEndedGivesWayToANewOneOfItsName) {
  run_pair();
  end("a", "Succeeded");
  end("b", "Failed");
  hub.kill();
  hub.change_workload("g", "metadata: {finalizers: null}");
  hub.remove(kinds::kWorkload, "g");
  for (const char* name : {"a", "b"}) {
    hub.change(kinds::kPod, name, "metadata: {finalizers: null}");
    hub.remove(kinds::kPod, name);
  }
  hub.start();
  for (const char* name : {"c", "d"}) submit(member(name, 2));
  loop.run_for(2min);
  EXPECT_EQ(hub.condition("g", kDispatched), "True/OnWorker");
}

TEST_F(Groups, NothingIsRetainedForAnOrphanedWorkload) {
  set_policy("{retainFinished: 1h}");
  run_pair();
  end("a", "Succeeded");
  end("b", "Succeeded");
  orphan_workload();
  settle();
  EXPECT_TRUE(w1.is_clean());
}

TEST_F(Groups, AReplacementThatFindsTheCopyFinishedIsOfferedAgain) {
  run_pair();
  end("a", "Succeeded");
  end("b", "Failed");
  w1.kill();
  submit(member("c", 2));
  ASSERT_TRUE(w1.pod_is_gated("c"));
  w1.change_workload("g",
                     "status: {conditions: [{type: Finished, status: 'True', reason: Succeeded}]}");
  w1.start();
  settle();
  EXPECT_EQ(hub.workload("g").status.dispatch.attempt, 2);
  EXPECT_EQ(phase("c"), "Pending");
}

TEST_F(Groups, APodWhoseCreateIsUnderWayWhenItsWorkerIsGivenUpIsNotSentAgain) {
  w1.server.after_write = [this](const kube::Request& request) {
    if (request.method == "POST" && request.path.ends_with("/pods")) w1.server.silent = true;
  };
  for (const char* name : {"a", "b"}) submit(member(name, 2));
  loop.run_for(20s);
  hub.change_workload("g", "metadata: {annotations: {kferry.io/abandoned-attempt: '1'}}");
  settle();
  EXPECT_EQ(phase("a") + phase("b"), "FailedFailed");
  EXPECT_THAT(pods_in(w2), IsEmpty());
}

TEST(KilledManager, EachPodOfAGroupRunsOnce) {
  kill_after_every_write([](Clusters& all, const auto& carry_on) {
    play_webhook(all);
    for (const char* name : {"a", "b", "c"}) all.hub.server.add(member(name, 3));
    carry_on();
    FakeCluster& chosen = all.hub.workload("g").status.cluster_name == "w1" ? all.w1 : all.w2;
    for (const char* name : {"a", "b", "c"}) {
      ASSERT_FALSE(chosen.pod_is_gated(name));
      chosen.change(kinds::kPod, name, "status: {phase: Succeeded}");
    }
    carry_on();
    EXPECT_EQ(all.hub.condition("g", kFinished), "True/Succeeded");
    EXPECT_EQ(all.copies_made(kinds::kPod), 3U);
    EXPECT_TRUE(all.w1.is_idle() && all.w2.is_idle());
  });
}

}  // namespace
}  // namespace kferry::testing

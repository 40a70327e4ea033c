// Jobs that no worker takes, over hours, and the flavors that they are tried in.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using ::testing::HasSubstr;

class Rejected : public FederationTest {
 protected:
  size_t take_write_count() {
    size_t count = 0;
    for (FakeCluster* site : {&hub, &w1, &w2})
      count += std::exchange(site->server.writes, {}).size();
    return count;
  }

  // Each is a flavor's name and its quota of cpu.
  static void set_flavors(FakeCluster& site,
                          const std::vector<std::pair<std::string, std::string>>& flavors,
                          const std::string& queue = "federated") {
    Json group = yaml("coveredResources: [cpu]");
    for (const auto& [name, cpu] : flavors) {
      if (site.server.get(kinds::kResourceFlavor, {.name = name}).is_null())
        site.server.add(new_object(kinds::kResourceFlavor, {.name = name}));
      group.edit("flavors").push(yaml(
          fmt::format("{{name: {}, resources: [{{name: cpu, nominalQuota: {}}}]}}", name, cpu)));
    }
    site.server.change(kinds::kClusterQueue, {.name = queue},
                       fmt::format("spec: {{resourceGroups: [{}]}}", group.dump()));
  }

  static std::string flavor_of(const FakeCluster& site, const std::string& name) {
    const std::optional<Admission> admission = site.workload(name).status.admission;
    return admission ? admission->pod_sets.at(0).flavors.at("cpu") : "";
  }
};

TEST_F(Rejected, ManyThatNothingCanRunCostAFewWritesAnHourEach) {
  constexpr size_t kJobs = 40;
  for (size_t i = 0; i < kJobs; ++i) hub.server.add(federated_job(fmt::format("j{}", i), "8"));
  loop.run_for(1min);
  EXPECT_LT(copies_made(kinds::kWorkload), 10U);
  take_write_count();
  loop.run_for(50min);
  EXPECT_EQ(take_write_count(), 0U);
  loop.run_for(1h);
  EXPECT_LT(take_write_count(), 4 * kJobs);
}

TEST_F(Rejected, ARestartTriesNothingAgainUnlessAWorkerChangedMeanwhile) {
  submit(federated_job("j", "8"));
  loop.run_for(1min);
  take_write_count();
  hub.start();
  loop.run_for(1min);
  EXPECT_EQ(take_write_count(), 0U);
  hub.kill();
  set_flavors(w2, {{"default", "8"}});
  settle();
  hub.start();
  settle();
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

TEST_F(Rejected, AWorkerThatWasAwayForTheLastFlavorIsAskedAsSoonAsItReturns) {
  set_policy("{workerLostTimeout: 20s}");
  set_flavors(hub, {{"a100", "8"}, {"h100", "8"}});
  set_flavors(w1, {{"a100", "1"}, {"h100", "1"}});
  set_flavors(w2, {{"a100", "1"}, {"h100", "8"}});
  loop.run_for(10s);
  hub.server.after_write = [this](const kube::Request& request) {
    if (request.body.contains("no worker can run it in flavor a100")) w2.server.silent = true;
  };
  submit(federated_job("j", "4"));
  loop.run_for(2min);
  ASSERT_EQ(hub.condition("j", condition::kDispatched), "False/Rejected");
  hub.server.after_write = nullptr;
  w2.server.silent = false;
  loop.run_for(2min);
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w2");
}

TEST_F(Rejected, AnEditOfTheJobIsTriedAtOnce) {
  submit(with(federated_job("j", "4"), "spec: {parallelism: 2, completions: 2}"));
  loop.run_for(1min);
  hub.change(kinds::kJob, "j", "spec: {parallelism: 1}");
  settle();
  EXPECT_EQ(hub.workload("j").status.cluster_name, "w1");
}

TEST_F(Rejected, AnUrgentOneDoesNotPreemptAgainForNothing) {
  hub.server.change(kinds::kClusterQueue, {.name = "federated"},
                    "spec: {preemption: {withinClusterQueue: LowerPriority}}");
  hub.server.add(with(new_object(kinds::kWorkloadPriorityClass, {.name = "high"}), "value: 10"));
  submit(with(federated_job("urgent", "8"),
              "metadata: {labels: {kueue.x-k8s.io/priority-class: high}}"));
  loop.run_for(1min);
  submit(federated_job("long"));
  w1.change(kinds::kJob, "long", "status: {active: 1, ready: 1}");
  loop.run_for(3h);
  EXPECT_TRUE(hub.workload("long").status.evictions.empty());
  EXPECT_THAT(hub.message("urgent", condition::kQuotaReserved), HasSubstr("It preempts nobody"));
}

TEST_F(Rejected, AnUrgentOneThatExceedsEveryWorkersQuotaPreemptsOnlyOnceOneHasGrown) {
  hub.server.change(kinds::kClusterQueue, {.name = "federated"},
                    "spec: {preemption: {withinClusterQueue: LowerPriority}}");
  hub.server.add(with(new_object(kinds::kWorkloadPriorityClass, {.name = "high"}), "value: 10"));
  submit(federated_job("long"));
  w1.change(kinds::kJob, "long", "status: {active: 1, ready: 1}");
  submit(with(federated_job("urgent", "8"),
              "metadata: {labels: {kueue.x-k8s.io/priority-class: high}}"));
  loop.run_for(3h);
  EXPECT_TRUE(hub.workload("long").status.evictions.empty());
  EXPECT_THAT(hub.message("urgent", condition::kQuotaReserved),
              HasSubstr("It preempts nobody, since no worker could run it"));

  set_flavors(w2, {{"h100", "8"}});
  settle();
  EXPECT_EQ(hub.condition("long", condition::kEvicted), "True/Preempted");
}

class Urgent : public Rejected {
 protected:
  Urgent() {
    set_policy("{requireNodeFit: true}");
    hub.server.change(kinds::kClusterQueue, {.name = "federated"},
                      "spec: {preemption: {withinClusterQueue: LowerPriority}}");
    hub.server.add(with(new_object(kinds::kWorkloadPriorityClass, {.name = "high"}), "value: 10"));
    set_flavors(hub, {{"default", "4"}});
  }

  void submit_urgent(std::string_view pod_spec) {
    submit(with(federated_job("urgent", "4"),
                fmt::format("{{metadata: {{labels: {{kueue.x-k8s.io/priority-class: high}}}}, "
                            "spec: {{template: {{spec: {}}}}}}}",
                            pod_spec)));
  }

  bool was_evicted(const std::string& name) { return !hub.workload(name).status.evictions.empty(); }
};

TEST_F(Urgent, OneThatFitsNoNodePreemptsNobodyAndCostsNoWritesUntilANodeComes) {
  submit(federated_job("long", "4"));
  w1.change(kinds::kJob, "long", "status: {active: 1, ready: 1}");
  submit_urgent("{nodeSelector: {pool: large}}");
  loop.run_for(1min);
  take_write_count();
  loop.run_for(1h);
  EXPECT_EQ(take_write_count(), 0U);
  EXPECT_FALSE(was_evicted("long"));
  EXPECT_THAT(hub.message("urgent", condition::kQuotaReserved), HasSubstr("w2: rejected"));
  EXPECT_THAT(hub.message("urgent", condition::kQuotaReserved), HasSubstr("no node fits"));

  w2.server.add(with(node("large", "8"), "metadata: {labels: {pool: large}}"));
  loop.run_for(65s);
  EXPECT_TRUE(was_evicted("long"));
  w1.change(kinds::kJob, "long",
            "status: {active: 0, ready: 0, conditions: [{type: Suspended, status: 'True'}]}");
  loop.run_for(1min);
  EXPECT_EQ(hub.workload("urgent").status.cluster_name, "w2");
}

TEST_F(Urgent, OneTakesNoVictimForTheRoomThatAFinishedJobsCopyStillHolds) {
  w2.remove(kinds::kLocalQueue, "federated");
  for (const char* name : {"done", "first", "second", "third"}) submit(federated_job(name));
  w1.server.intercept = [](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.method == "DELETE" && request.path.contains("/workloads/job-done"))
      return refusal(500, "etcd is slow");
    return {};
  };
  w1.kill();
  w1.change(kinds::kJob, "done",
            R"(status: {succeeded: 1, conditions: [{type: Complete, status: "True"}]})");
  settle();
  ASSERT_TRUE(hub.workload("done").status.finished());
  submit(with(federated_job("urgent", "2"),
              "metadata: {labels: {kueue.x-k8s.io/priority-class: high}}"));
  EXPECT_TRUE(was_evicted("third"));
  EXPECT_FALSE(was_evicted("first") || was_evicted("second"));
}

TEST_F(Urgent, OneWhoseServiceAccountNoWorkerHasPreemptsNobody) {
  submit(federated_job("long", "4"));
  submit_urgent("{serviceAccountName: trainer}");
  loop.run_for(1min);
  EXPECT_FALSE(was_evicted("long"));
  EXPECT_THAT(hub.message("urgent", condition::kQuotaReserved), HasSubstr("trainer"));
}

TEST_F(Urgent, OnePreemptsOnlyInTheFlavorThatAWorkerHasNodesFor) {
  for (FakeCluster* site : {&hub, &w1, &w2}) {
    set_flavors(*site, {{"a100", "4"}, {"h100", "4"}});
    for (const char* name : {"a100", "h100"}) {
      site->server.change(kinds::kResourceFlavor, {.name = name},
                          fmt::format("spec: {{nodeLabels: {{gpu: {}}}}}", name));
    }
  }
  w1.server.add(with(node("a", "8"), "metadata: {labels: {gpu: a100}}"));
  w1.server.add(with(node("h", "8"), "metadata: {labels: {gpu: h100, pool: large}}"));
  settle();
  for (const char* name : {"in-a100", "in-h100"}) submit(federated_job(name, "4"));
  w2.server.intercept = [](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.path.contains("dryRun")) return refusal(500, "failed calling the webhook");
    return {};
  };
  submit_urgent("{nodeSelector: {pool: large}}");
  loop.run_for(1min);
  EXPECT_FALSE(was_evicted("in-a100"));
  EXPECT_TRUE(was_evicted("in-h100"));
  EXPECT_EQ(flavor_of(w1, "urgent"), "h100");
}

TEST_F(Urgent, OneThatLacksOnlyCpuIsAskedAboutInEachFlavorOfItsGpus) {
  for (FakeCluster* site : {&hub, &w1, &w2}) {
    for (const char* name : {"a100", "h100"}) {
      site->server.add(with(new_object(kinds::kResourceFlavor, {.name = name}),
                            fmt::format("spec: {{nodeLabels: {{gpu: {}}}}}", name)));
    }
    site->server.edit(kinds::kClusterQueue.plural, {.name = "federated"}, [](Json& queue) {
      queue.edit_at("spec.resourceGroups").push(yaml(R"(
coveredResources: [example.com/gpu]
flavors:
  - {name: a100, resources: [{name: example.com/gpu, nominalQuota: 8}]}
  - {name: h100, resources: [{name: example.com/gpu, nominalQuota: 8}]})"));
    });
  }
  w1.server.add(
      with(node("h", "8"),
           "{metadata: {labels: {gpu: h100}}, status: {allocatable: {example.com/gpu: 8}}}"));
  settle();
  submit(federated_job("long", "4"));
  submit_urgent("{containers: [{name: c, resources: {requests: {cpu: 4, example.com/gpu: 1}}}]}");
  loop.run_for(1min);
  EXPECT_TRUE(was_evicted("long"));
  EXPECT_EQ(hub.workload("urgent").status.cluster_name, "w1");
  EXPECT_TRUE(hub.workload("urgent").status.evictions.empty());
}

TEST_F(Urgent, OneNeedsTheWordOfOnlyOneWorker) {
  submit(federated_job("long", "4"));
  w1.server.intercept = [](const kube::Request& request) -> std::optional<Result<kube::Response>> {
    if (request.path.contains("dryRun")) return refusal(500, "failed calling the webhook");
    return {};
  };
  w2.server.intercept = w1.server.intercept;
  submit_urgent("{}");
  EXPECT_FALSE(was_evicted("long"));
  w2.server.intercept = nullptr;
  loop.run_for(15s);
  EXPECT_TRUE(was_evicted("long"));
}

TEST_F(Rejected, InOneFlavorIsTriedInTheNext) {
  set_flavors(hub, {{"a100", "8"}, {"v100", "8"}, {"h100", "8"}});
  for (FakeCluster* worker : {&w1, &w2}) set_flavors(*worker, {{"h100", "4"}});
  settle();
  submit(federated_job("j"));
  EXPECT_EQ(flavor_of(hub, "j"), "h100");
  EXPECT_EQ(flavor_of(w1, "j"), "h100");
}

TEST_F(Rejected, WithItsPodSetsInTwoFlavorsIsTriedWithAllInOne) {
  set_flavors(hub, {{"a100", "2"}, {"h100", "8"}});
  set_flavors(w1, {{"a100", "4"}});
  set_flavors(w2, {{"h100", "4"}});
  settle();
  for (const char* cpu : {"1", "2"}) {
    submit(with(pod(fmt::format("p{}", cpu), "federated", cpu), R"(metadata:
      labels: {kueue.x-k8s.io/pod-group-name: g}
      annotations: {kueue.x-k8s.io/pod-group-total-count: "2"})"));
  }
  EXPECT_EQ(hub.workload("g").status.dispatch.cluster, "w2");
}

TEST_F(Rejected, AtItsCreationInEveryFlavorBacksOff) {
  for (FakeCluster* site : {&hub, &w1, &w2}) set_flavors(*site, {{"a100", "4"}, {"h100", "4"}});
  for (FakeCluster* worker : {&w1, &w2}) refuse(*worker, "jobs", 403, "exceeded quota");
  settle();
  submit(federated_job("j"));
  EXPECT_EQ(hub.condition("j", condition::kDispatched), "False/Rejected");
}

TEST_F(Rejected, InTheOnlyFlavorWithQuotaFallsBack) {
  set_policy("{fallback: {localQueue: local}}");
  set_flavors(hub, {{"a100", "8"}, {"h100", "0"}});
  for (FakeCluster* worker : {&w1, &w2}) set_flavors(*worker, {{"h100", "4"}});
  settle();
  submit(pod("p", "federated"));
  EXPECT_EQ(hub.condition("p", condition::kDispatched), "True/OnHub");
  EXPECT_THAT(dispatched("p"), HasSubstr("flavor h100 is not a100, which the hub has charged"));
}

TEST_F(Rejected, InItsFirstFlavorGetsThatBackWhenAWorkerGainsIt) {
  set_flavors(hub, {{"a100", "8"}, {"h100", "1"}});
  for (FakeCluster* worker : {&w1, &w2}) set_flavors(*worker, {{"h100", "4"}});
  settle();
  submit(federated_job("first"));
  submit(federated_job("second"));
  EXPECT_THAT(hub.message("second", condition::kQuotaReserved),
              HasSubstr("every worker has rejected it in flavor a100"));
  set_flavors(w2, {{"h100", "4"}, {"a100", "4"}});
  settle();
  EXPECT_EQ(flavor_of(w2, "second"), "a100");
}

TEST_F(Rejected, IsNotWhatALoneFlavorWithoutLabelsLeadsTo) {
  set_flavors(w1, {{"h100", "4"}});
  settle();
  submit(federated_job("j"));
  EXPECT_EQ(flavor_of(w1, "j"), "h100");
}

}  // namespace
}  // namespace kferry::testing

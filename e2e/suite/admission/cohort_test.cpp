// Where quota comes from: flavors, resource groups and trees of cohorts, and which are valid.
#include <gmock/gmock.h>

#include "e2e/harness/run_location_fixture.h"

namespace kferry::e2e {
namespace {

Check from_flavor(std::string_view name, std::string_view resource = "cpu") {
  return entry("status.admission.podSetAssignments.0.flavors", resource, scoped(name));
}

Check borrowing(std::string_view amount) {
  return field("status.flavorsUsage.0.resources.0.borrowed", amount);
}

class Flavors : public QuotaFixture {
 protected:
  void add_flavor(std::string_view name, std::string_view spec = "{}") {
    hub.create(cluster_scoped(kinds::kResourceFlavor, name).with("spec", yaml(spec)));
  }

  // The queue "main", with 200m in each of the flavors "first" and "second".
  Queue add_queue_of_two(const std::string& more = "") {
    return add_queue(hub, {.flavor = "first", .more = own(more + R"(
resourceGroups:
  - coveredResources: [cpu]
    flavors:
      - {name: $first, resources: [{name: cpu, nominalQuota: 200m}]}
      - {name: $second, resources: [{name: cpu, nominalQuota: 200m}]})")});
  }

  // The hold shows when the daemon has seen the change.
  static void set_fungibility(const Queue& queue, std::string_view keys) {
    queue.cluster.patch(fmt::format("spec: {{stopPolicy: Hold, flavorFungibility: {{{}}}}}", keys));
    eventually(queue.cluster, is_false(condition::kActive, "Stopped"));
    open(queue);
  }
};

TEST_F(Flavors, AreChosenForEachResourceGroupInTheirListedOrder) {
  for (const char* name : {"spare", "gpu"}) add_flavor(name);
  add_queue(hub, {.more = own(R"(
resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
      - {name: $main, resources: [{name: cpu, nominalQuota: 9}, {name: memory, nominalQuota: 1Gi}]}
      - {name: $spare, resources: [{name: cpu, nominalQuota: 9}, {name: memory, nominalQuota: 1Gi}]}
  - coveredResources: [example.com/gpu]
    flavors: [{name: $gpu, resources: [{name: example.com/gpu, nominalQuota: 9}]}])")});
  const auto asking = [](std::string_view name, std::string_view resources) {
    Manifest made = job(name);
    Json& container = made.json.edit_at("spec.template.spec.containers").edit_items().at(0);
    container.edit_at("resources.limits") = yaml(resources);
    return made;
  };
  const std::string usual = "{memory: 1Gi, example.com/gpu: 1}";
  const Check has_gpu = from_flavor("gpu", "example.com/gpu");

  currently(admit(asking("one", usual)),
            from_flavor("main") && from_flavor("main", "memory") && has_gpu);
  // The first flavor has cpu left, but a group's resources go together.
  currently(admit(asking("two", usual)),
            from_flavor("spare") && from_flavor("spare", "memory") && has_gpu);
  enqueue(asking("three", usual));
  eventually(submit(asking("odd", "example.com/fpga: 1")).workload(),
             !reserved() && says(condition::kQuotaReserved,
                                 "resource example.com/fpga unavailable in ClusterQueue"));
}

TEST_F(Flavors, MustMatchTheTolerationsAndAffinityOfThePods) {
  add_flavor("first", "{nodeLabels: {tier: spot}, nodeTaints: [{key: spot, effect: NoSchedule}]}");
  add_flavor("second", "nodeLabels: {tier: steady}");
  add_queue_of_two();
  const auto tolerant = [](const Manifest& work) {
    return work.with("spec.template.spec.tolerations", yaml("[{key: spot, operator: Exists}]"));
  };

  currently(admit(job("intolerant")), from_flavor("second"));
  // No flavor has this key, so it rules out neither.
  currently(admit(tolerant(job("tolerant", {.node_selector = {{"zone", "a"}}}))),
            from_flavor("first"));
  currently(
      admit(
          tolerant(job("averse"))
              .with("spec.template.spec.affinity.nodeAffinity."
                    "requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
                    yaml("[{matchExpressions: [{key: tier, operator: NotIn, values: [spot]}]}]"))),
      from_flavor("second"));
  currently(enqueue(job("neither", {.node_selector = {{"tier", "spot"}}}), "NoMatchingFlavor"),
            says(condition::kQuotaReserved, "untolerated taint") &&
                says(condition::kQuotaReserved, own("flavor $second doesn't match node affinity")));
}

TEST_F(Flavors, LendTheirTolerationsToAJobOnlyWhileItRuns) {
  add_flavor("main", R"(
nodeTaints: [{key: spot, effect: NoSchedule}]
tolerations: [{key: spot, operator: Exists}])");
  add_queue(hub);
  const std::string path = "spec.template.spec.tolerations";
  const Json its_own = yaml("[{key: mine, operator: Exists}]");
  const Ref train = submit(job("train").with(path, its_own));
  await_running(train);
  eventually(train,
             field(path, yaml("[{key: mine, operator: Exists}, {key: spot, operator: Exists}]")));
  always(train.pods().at(0), field("spec.tolerations.1.key", "spot"));

  train.workload().patch("spec: {active: false}");
  eventually(train, suspended() && field(path, its_own));
}

TEST_F(Flavors, AreBorrowedBeforeTheNextIsTriedUnlessFungibilitySaysOtherwise) {
  add_flavor("second");
  const Queue queue = add_queue_of_two("cohortName: $org");
  add_queue(hub, {.name = "lender", .flavor = "first", .more = own("cohortName: $org")});
  currently(admit(bare_workload("nominal", {.cpu = "200m"})), from_flavor("first"));
  currently(admit(bare_workload("borrower")), from_flavor("first"));

  set_fungibility(queue, "whenCanBorrow: TryNextFlavor");
  currently(admit(bare_workload("frugal")), from_flavor("second"));
}

TEST_F(Flavors, AreAllTriedBeforePreemptingUnlessFungibilitySaysOtherwise) {
  add_flavor("second");
  const Queue queue = add_queue_of_two("preemption: {withinClusterQueue: LowerPriority}");
  const Ref low = admit(job("low", {.cpu = "200m", .priority_class = "low"}));
  currently(admit(job("gentle", {.priority_class = "high"})), from_flavor("second"));
  always(low, never_evicted());

  set_fungibility(queue, "whenCanPreempt: MayStopSearch");
  currently(admit(job("pushy", {.priority_class = "high"})), from_flavor("first"));
  currently(low, evicted_once("Preempted"));
}

class Cohorts : public QuotaFixture {
 protected:
  Queue add_member(const std::string& name, const std::string& parent, std::string_view quota) {
    return add_queue(hub, {.name = name,
                           .flavor = "main",
                           .more = "cohortName: " + scoped(parent) + cpu_quota("main", quota)});
  }

  Manifest asking(const std::string& queue, const std::string& cpu) {
    return bare_workload(fmt::format("{}-{}", queue, ++count_), {.queue = queue, .cpu = cpu});
  }

 private:
  int count_ = 0;
};

TEST_F(Cohorts, ShareQuotaThroughATreeWithinItsBorrowingAndLendingLimits) {
  hub.create(cohort("org", cpu_quota("main", "nominalQuota: 2")));
  hub.create(
      cohort("lab", "parentName: $org" + cpu_quota("main", "nominalQuota: 0, borrowingLimit: 3")));
  const Queue capped = add_member("capped", "lab", "nominalQuota: 1, borrowingLimit: 1");
  const Queue guest = add_member("guest", "lab", "nominalQuota: 0");
  const Queue lender = add_member("lender", "org", "nominalQuota: 5, lendingLimit: 2");
  const Queue outsider = add_member("outsider", "org", "nominalQuota: 0");
  const Check one_short = says(condition::kQuotaReserved, ", 1 more needed");

  // The root has 4 to give: 2 of its own and 2 of the lender's.
  admit(asking("capped", "2"));
  const Ref over_its_queues_limit = enqueue(asking("capped", "1"));
  const Ref leaving = admit(asking("guest", "2"));
  const Ref over_its_cohorts_limit = enqueue(asking("guest", "1"));
  admit(asking("outsider", "1"));
  const Ref over_what_is_lent = enqueue(asking("outsider", "1"));
  admit(asking("lender", "3"));
  for (const Ref& each : {over_its_queues_limit, over_its_cohorts_limit, over_what_is_lent}) {
    currently(each, one_short);
  }
  eventually(capped.cluster, cpu_in_use("2") && borrowing("1"));
  eventually(guest.cluster, cpu_in_use("2") && borrowing("2"));
  eventually(outsider.cluster, cpu_in_use("1") && borrowing("1"));
  eventually(lender.cluster, cpu_in_use("3") && borrowing("0"));

  leaving.remove();
  eventually(over_its_cohorts_limit, admitted());
  eventually(over_what_is_lent, admitted());
  always(over_its_queues_limit, !reserved());
}

TEST_F(Cohorts, InACycleMakeTheirQueuesInactiveUntilItIsBroken) {
  const Ref upper = hub.create(cohort("upper", "{}"));
  hub.create(cohort("lower", "parentName: $upper"));
  const Queue queue = add_member("main", "lower", "nominalQuota: 1");
  add_queue(hub, {.name = "apart"});
  await_set_up();

  upper.patch(own("spec: {parentName: $lower}"));
  eventually(queue.cluster, is_false(condition::kActive) && says(condition::kActive, "cycle"));
  const Ref waiting = submit(asking("main", "1"));
  eventually(waiting, says(condition::kQuotaReserved, own("ClusterQueue $main is inactive")));
  admit(asking("apart", "1"));
  always(waiting, !reserved());

  upper.patch("spec: {parentName: null}");
  eventually(waiting, admitted());
  eventually(queue.cluster, is_true(condition::kActive));
}

TEST_F(Cohorts, KeepAMemberUntilWhatWasBorrowedIsCoveredWithoutThem) {
  hub.create(cohort("org", "{}"));
  const Ref lab = hub.create(cohort("lab", "parentName: $org"));
  const Queue borrower = add_member("borrower", "lab", "nominalQuota: 0");
  const Queue lender = add_member("lender", "org", "nominalQuota: 4");
  const Queue bystander = add_member("bystander", "org", "nominalQuota: 0");
  add_member("rich", "elsewhere", "nominalQuota: 4");
  admit(asking("borrower", "4"));
  const Ref waiting = enqueue(asking("lender", "4"));

  const std::string words = own("ClusterQueue $borrower has borrowed 4 cpu");
  expect_refused(borrower.cluster.try_patch("spec: {cohortName: null}"), words);
  expect_refused(lender.cluster.try_patch(own("spec: {cohortName: $elsewhere}")), words);
  expect_refused(lab.try_patch("spec: {parentName: null}"), words);
  expect_refused(hub.try_call(remove(*lab.kind, decode_meta(lab.now()), {}, "delete")), words);
  bystander.cluster.patch("spec: {cohortName: null}");
  always(waiting, !reserved());

  borrower.cluster.patch(own("spec: {cohortName: $elsewhere}"));
  eventually(waiting, admitted());
  enqueue(asking("rich", "1"));
  lab.remove();
}

TEST_F(Cohorts, UnderFairSharingStopNoJobForAQueueThatMustGiveItsGainBack) {
  restart_with(
      manager,
      "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}");
  hub.create(cohort("org", cpu_quota("main", "nominalQuota: 12")));
  hub.create(cohort("a", "{parentName: $org, fairSharing: {weight: 500m}}"));
  hub.create(cohort("b", "parentName: $org"));
  hub.create(cohort("b1", "parentName: $b"));
  hub.create(cohort("b2", "parentName: $b"));
  hub.create(cohort("b3", "{parentName: $b, fairSharing: {weight: 2}}"));
  const std::map<std::string, int64_t> fair{{"a", 4}, {"b1", 2}, {"b2", 2}, {"b3", 4}};
  std::map<std::string, Queue> queues;
  for (const auto& [name, share] : fair) {
    queues[name] = add_member(name, name, "nominalQuota: 0");
    if (name != "a")
      queues[name].cluster.patch("spec: {preemption: {reclaimWithinCohort: LowerPriority}}");
  }
  // Their Pods take a while to stop, so that all the high ones arrive meanwhile.
  std::vector<Ref> low;
  for (int i = 0; i < 6; ++i) {
    for (const char* name : {"a", "b2"}) {
      low.push_back(
          submit(job(fmt::format("{}-low-{}", name, i),
                     {.queue = name, .cpu = "1", .priority_class = "low", .stop_seconds = 2})));
    }
  }
  for (const Ref& each : low) await_running(each);
  for (int i = 0; i < 6; ++i) {
    for (const auto& [name, share] : fair) {
      submit(job(fmt::format("{}-high-{}", name, i),
                 {.queue = name, .cpu = "1", .priority_class = "high"}));
    }
  }

  for (const auto& [name, share] : fair) {
    const int64_t submitted = name == "a" || name == "b2" ? 12 : 6;
    eventually(queues[name].cluster, workloads(submitted - share, share, share), 2 * kPatience);
  }
  const auto victims = [&] {
    return std::ranges::count_if(hub.ever(kinds::kWorkload), [](const Ref& each) {
      return !never_evicted().holds(each.now());
    });
  };
  consistently("there are six victims", [&] { return victims() == 6; });
}

using QueueObjects = Fixture;

TEST_F(QueueObjects, AreRefusedWhenAppliedIfTheyAreInvalid) {
  const auto groups = [](std::string_view first, std::string_view second) {
    return fmt::format("resourceGroups: [{}, {}]", first, second);
  };
  const auto group = [](std::string_view covered, std::string_view flavor,
                        std::string_view listed) {
    return fmt::format(
        "{{coveredResources: [{}], flavors: [{{name: {}, resources: [{{name: {}, nominalQuota: "
        "1}}]}}]}}",
        covered, flavor, listed);
  };
  const std::string cpu = group("cpu", "a", "cpu");
  const Kind* queue = &kinds::kClusterQueue;
  const Kind* flavor = &kinds::kResourceFlavor;
  struct Case {
    const Kind* kind;
    std::string spec;
    const char* complaint;
  };
  std::vector<Case> cases{
      {queue, cpu_quota("f", "nominalQuota: 1, borrowingLimit: 1"), "need cohortName"},
      {queue, "cohortName: Not_A_Name", "spec.cohortName"},
      {queue, "queueingStrategy: Random", "spec.queueingStrategy"},
      {queue, "preemption: {borrowWithinCohort: {policy: LowerPriority}}", "reclaimWithinCohort"},
      {queue, "flavorFungibility: {preference: PreemptionOverBorrowing}", "TryNextFlavor"},
      {queue, "namespaceSelector: {matchExpressions: [{key: a, operator: In}]}",
       "spec.namespaceSelector"},
      {&kinds::kCohort, cpu_quota("f", "nominalQuota: 1, lendingLimit: 1"), "need parentName"},
      {&kinds::kCohort, "parentName: Not_A_Name", "spec.parentName"},
      {flavor, "nodeLabels: {tier: not a value}", "spec.nodeLabels"},
      {flavor, "nodeTaints: [{key: spot, effect: Sometimes}]", "spec.nodeTaints"},
      {flavor, "tolerations: [{key: spot, operator: Exists, value: x}]", "spec.tolerations"},
      {flavor, "topologyName: racks", "nodeLabels"},
  };
  // An older API server finds this rule too costly, and the daemon checks it instead.
  if (hub.minor_version() >= 34)
    cases.push_back({queue,
                     "cohortName: c" + cpu_quota("f", "nominalQuota: 1, lendingLimit: 1001m"),
                     "lendingLimit must not exceed nominalQuota"});
  for (const Kind* kind : {queue, &kinds::kCohort}) {
    cases.insert(
        cases.end(),
        {{kind, cpu_quota("f", "nominalQuota: -1"), "nominalQuota"},
         {kind, cpu_quota("f", "nominalQuota: plenty"), "nominalQuota"},
         {kind, "fairSharing: {weight: -1}", "spec.fairSharing.weight"},
         {kind, groups(cpu, group("memory", "b", "pods")), "list the coveredResources"},
         {kind, groups(cpu, group("cpu", "b", "cpu")), "a resource may be in one group"},
         {kind, groups(cpu, group("memory", "a", "memory")), "a flavor may be in one group"}});
  }
  for (const Case& each : cases) {
    const Result<Json> answer =
        hub.try_create(cluster_scoped(*each.kind, "bad").with("spec", yaml(each.spec)));
    EXPECT_THAT(answer ? "accepted" : answer.error().message, testing::HasSubstr(each.complaint))
        << each.kind->name << " with " << each.spec;
  }
}

}  // namespace
}  // namespace kferry::e2e

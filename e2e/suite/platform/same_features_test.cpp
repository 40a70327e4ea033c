// The same seeded steps on the hub, under kferry, and on worker-1, under stock Kueue, must give the
// same device counts, sizes and order. e2e/kueue-compat/compare runs this.
#include <random>

#include "common/api/devices.h"
#include "e2e/harness/elastic.h"
#include "e2e/harness/nodes.h"

namespace kferry::e2e {
namespace {

class SameFeaturesAsKueue : public Fixture {
 protected:
  void SetUp() override {
    if (std::getenv("KFERRY_KUEUE_AS_PEER") == nullptr)
      GTEST_SKIP() << "e2e/kueue-compat/compare runs this";
  }

  int between(int least, int most) {
    return least + static_cast<int>(random() % static_cast<unsigned>(most - least + 1));
  }

  void in_both(const std::function<void(TestCluster&)>& step) {
    for (TestCluster* cluster : {&hub, &worker1}) step(*cluster);
  }

  // Waits until both say the same, and go on doing so.
  void expect_same(const std::function<std::string(TestCluster&)>& describe,
                   Duration time = 300ms) {
    const auto agree = [&] { return describe(hub) == describe(worker1); };
    for (const SteadyTime limit = loop().now().steady + kPatience; loop().now().steady < limit;) {
      if (wait_until(agree) && !wait_until(std::not_fn(agree), time)) return;
    }
    fail(fmt::format("kferry: {}; Kueue: {}", describe(hub), describe(worker1)));
  }

  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the cases are to repeat.
};

TEST_F(SameFeaturesAsKueue, DeviceCounts) {
  constexpr std::array kClasses{"large.example.com", "small.example.com", "link.example.com"};
  in_both([&](TestCluster& cluster) {
    for (const char* name : kClasses)
      cluster.create(cluster_scoped(kinds::kDeviceClass, "class")
                         .with("metadata.name", name)
                         .with("spec: {}"));
    add_queue(cluster, {.more = own(R"(
resourceGroups:
  - coveredResources: [cpu, example.com/gpus, example.com/links]
    flavors:
      - name: $main
        resources: [{name: cpu, nominalQuota: 100}, {name: example.com/gpus, nominalQuota: 250},
                    {name: example.com/links, nominalQuota: 120}])")});
  });
  size_t admissions = 0;
  for (int i = 0; i < 40; ++i) {
    Manifest work = bare_workload(fmt::format("case-{}", i), {.pods = between(1, 4)});
    for (int claim = between(1, 2); claim > 0; --claim) {
      Manifest devices = namespaced(kinds::kClaimTemplate, fmt::format("case-{}-{}", i, claim));
      for (int request = between(1, 2); request > 0; --request) {
        devices.json.edit_at("spec.spec.devices.requests")
            .push(
                yaml(fmt::format("{{name: r{}, exactly: {{deviceClassName: {}, count: {}}}}}",
                                 request, kClasses.at(random() % kClasses.size()), between(1, 4))));
      }
      in_both([&](TestCluster& cluster) { cluster.create(devices); });
      work.json.edit_at("spec.podSets.0.template.spec.resourceClaims")
          .push(yaml(
              fmt::format("{{name: c{1}, resourceClaimTemplateName: case-{0}-{1}}}", i, claim)));
    }
    const Ref ours = submit(hub, work);
    const Ref theirs = submit(worker1, work);
    const Check decided = admitted() || waits_for("WaitingForQuota");
    const std::string usage = "status.admission.podSetAssignments.0.resourceUsage";
    EXPECT_EQ(eventually(ours, decided).at(usage), eventually(theirs, decided).at(usage)) << i;
    admissions += admitted().holds(ours.now()) ? 1U : 0U;
  }
  EXPECT_GT(admissions, 10U);
  EXPECT_LT(admissions, 40U);
}

TEST_F(SameFeaturesAsKueue, ElasticResizes) {
  const std::array<std::string, 3> names{"a", "b", "c"};
  const auto describe = [&](TestCluster& cluster) {
    std::string text = cluster.ref(kinds::kClusterQueue, {.name = scoped("main")})
                           .now()
                           .at("status.flavorsUsage.0.resources.0.total")
                           .str();
    for (const std::string& name : names) {
      const PodTally pods = tally_pods(cluster, name);
      text += fmt::format(", {}: {} running and {} gated", name, pods.running, pods.gated);
    }
    return text;
  };
  in_both([&](TestCluster& cluster) {
    add_queue(cluster, {.cpu = "900m"});
    for (const std::string& name : names) submit(cluster, elastic_job(name, {.pods = 2}));
    await_pods(cluster, {6, 0});
  });
  size_t waits = 0;
  for (int step = 0; step < 20; ++step) {
    const Key key{test_namespace(), names.at(random() % names.size())};
    const int pods = between(1, 5);
    SCOPED_TRACE(fmt::format("step {}: {} to {}", step, key.name, pods));
    in_both([&](TestCluster& cluster) { resize(cluster.ref(kinds::kJob, key), pods); });
    in_both([&](TestCluster& cluster) {
      eventually("it has its Pods", [&] {
        const PodTally tally = tally_pods(cluster, key.name);
        return std::cmp_equal(tally.running + tally.gated, pods);
      });
    });
    expect_same(describe, 1500ms);
    waits += tally_pods(hub).gated > 0 ? 1U : 0U;
  }
  EXPECT_GT(waits, 0U);
  EXPECT_LT(waits, 20U);
}

TEST_F(SameFeaturesAsKueue, FairSharingOrder) {
  constexpr int kAdmissions = 24;
  const std::array<std::string, 3> weights{"1", "2300m", "700m"};
  in_both([&](TestCluster& cluster) {
    // Else Kueue admits whichever it happens to be trying when the quota becomes free.
    add_queue(cluster, {.more = "{queueingStrategy: StrictFIFO, admissionScope: {admissionMode: "
                                "UsageBasedAdmissionFairSharing}}"});
    for (size_t i = 0; i < weights.size(); ++i) {
      eventually(cluster.create(local_queue({})
                                    .with("metadata.name", fmt::format("team-{}", i))
                                    .with("spec.fairSharing.weight", weights.at(i))),
                 is_true(condition::kActive));
    }
    eventually(submit(cluster, bare_workload("first", {.cpu = "1"})), admitted());
  });
  const auto running = [](TestCluster& cluster) {
    for (const Ref& each : cluster.present(kinds::kWorkload)) {
      if (admitted().holds(each.now())) return each.key.name;
    }
    return std::string();
  };
  // Kueue puts those that wait in a new order only if it looks while an admission's penalty is
  // pending. So each round has new Workloads, one for each queue. Each takes over half of the
  // quota.
  for (int i = 0; i < kAdmissions; ++i) {
    std::vector<Manifest> rivals;
    rivals.reserve(weights.size());
    for (int team = 0; team < std::ssize(weights); ++team) {
      rivals.push_back(bare_workload(fmt::format("case-{}-{}", i, team),
                                     {.queue = fmt::format("team-{}", team),
                                      .cpu = fmt::format("{}m", between(501, 999))})
                           .with("spec.priority", between(0, 9) * 10 + team));
    }
    in_both([&](TestCluster& cluster) {
      const Ref last = cluster.ref(kinds::kWorkload, {test_namespace(), running(cluster)});
      std::vector<Ref> waiting;
      waiting.reserve(rivals.size());
      for (const Manifest& each : rivals) waiting.push_back(cluster.create(each));
      const Ref queue = cluster.ref(kinds::kClusterQueue, {.name = scoped("main")});
      eventually(queue, workloads(3, 1, 1));
      last.remove();
      eventually(last, gone());
      eventually("the next is admitted", [&] { return !running(cluster).empty(); });
      for (const Ref& each : waiting) {
        if (each.key.name != running(cluster)) each.remove();
      }
      eventually(queue, workloads(0, 1, 1));
    });
    ASSERT_EQ(running(hub), running(worker1)) << "admission " << i;
    expect_same(running);
  }
}

}  // namespace
}  // namespace kferry::e2e

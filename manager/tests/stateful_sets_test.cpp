// StatefulSets through the hub.
#include "manager/tests/federation_fixture.h"

namespace kferry::testing {
namespace {

using namespace condition;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class StatefulSets : public FederationTest {
 protected:
  StatefulSets() {
    for (FakeCluster* site : {&hub, &w1, &w2}) {
      site->config.frameworks.emplace_back("statefulset");
      site->start();
    }
    Json set =
        with(new_object(kinds::kStatefulSet, {"team", "s"}),
             "{metadata: {labels: {kueue.x-k8s.io/queue-name: federated}}, spec: {replicas: 1}}");
    set.edit_at("spec.template.spec") = pod_spec("1");
    jobs::stateful_set_adapter().hold(set, jobs::Destination::Workers);
    submit(set);
    make_pod(hub);
    make_pod(w1);
  }

  // As the StatefulSet's controller and the webhook would.
  void make_pod(FakeCluster& site) {
    const Json set = site.get(kinds::kStatefulSet, "s");
    Json replica =
        with(pod("s-0", "federated"),
             "{metadata: {finalizers: null, annotations: {kueue.x-k8s.io/pod-suspending-parent: "
             "statefulset}}, status: {phase: Pending}}");
    merge_patch(replica, Json::object({{"metadata", set.at("spec.template.metadata")}}));
    replica.edit_at("metadata.ownerReferences")
        .push(controller_reference(kinds::kStatefulSet, decode_meta(set)));
    site.server.add(replica);
    settle();
  }
};

TEST_F(StatefulSets, TheHubsPodShowsWhicheverPodHasItsName) {
  EXPECT_TRUE(hub.pod_is_gated("s-0") && !w1.pod_is_gated("s-0"));
  run_pod(w1, "s-0");
  EXPECT_EQ(phase("s-0"), "Running");
  w1.change(kinds::kPod, "s-0", "status: {phase: Failed}");
  settle();
  EXPECT_EQ(phase("s-0"), "Pending");
  EXPECT_THAT(hub.workload("s").status.evictions, IsEmpty());
}

TEST_F(StatefulSets, AnOrphanIsNotDispatchedByItself) {
  hub.change(kinds::kPod, "s-0", "metadata: {ownerReferences: null}");
  settle();
  EXPECT_EQ(hub.server.list(kinds::kWorkload).size(), 1U);
  EXPECT_THAT(hub.event_reasons(kinds::kPod), ::testing::Contains("Unsupported"));
}

TEST_F(StatefulSets, OneWhosePodsWereNeverHeldIsNotDispatched) {
  Json older = with(new_object(kinds::kStatefulSet, {"team", "older"}),
                    "metadata: {labels: {kueue.x-k8s.io/queue-name: federated}}");
  older.edit_at("spec.template.spec") = pod_spec("1");
  submit(older);
  EXPECT_EQ(copies_made(kinds::kStatefulSet), 1U);
  EXPECT_THAT(hub.event_reasons(kinds::kStatefulSet), ::testing::Contains("Unsupported"));
}

TEST_F(StatefulSets, ANewImageIsPassedOnAndNoReplicasFreeTheQuota) {
  hub.change(kinds::kStatefulSet, "s",
             "spec: {template: {spec: {containers: [{name: main, image: new, resources: {requests: "
             "{cpu: 1}}}]}}}");
  settle();
  EXPECT_THAT(w1.get(kinds::kStatefulSet, "s").dump(), HasSubstr(R"("image":"new")"));
  EXPECT_EQ(hub.condition("s", kAdmitted), "True/Admitted");
  hub.change(kinds::kStatefulSet, "s", "spec: {replicas: 0}");
  settle();
  EXPECT_EQ(hub.condition("s", kQuotaReserved), "False/OnHold");
  EXPECT_THAT(w1.server.list(kinds::kStatefulSet), IsEmpty());
  hub.change(kinds::kStatefulSet, "s", "spec: {replicas: 3}");
  settle();
  EXPECT_EQ(w1.workload("s").status.admission->pod_sets.at(0).count, 3);
}

}  // namespace
}  // namespace kferry::testing

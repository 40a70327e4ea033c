// ProvisioningRequest checks. The test plays Cluster Autoscaler.
#include "common/api/provisioning.h"

#include <gmock/gmock.h>

#include "e2e/harness/custom_resources.h"
#include "e2e/harness/plugin.h"
#include "e2e/harness/quota_fixture.h"
#include "e2e/harness/topology.h"

namespace kferry::e2e {
namespace {

class Provisioning : public QuotaFixture {
 public:
  static void SetUpTestSuite() { in_each_cluster(install_crds); }
  static void TearDownTestSuite() { in_each_cluster(remove_crds); }

 protected:
  static void in_each_cluster(void (*step)(TestCluster&, const std::vector<const Kind*>&)) {
    choose_test_namespace();
    for (const char* name : {"hub", "worker-1", "worker-2"}) {
      TestCluster cluster(name);
      step(cluster, {&kinds::kProvisioningRequest});
    }
  }

  static Ref add_provisioning_check(TestCluster& cluster) {
    return cluster.create(cluster_scoped(kinds::kAdmissionCheck, "nodes").with(own(R"(
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: $nodes})")));
  }

  static Ref add_config(TestCluster& cluster, std::string_view more = "{}") {
    return cluster.create(cluster_scoped(kinds::kProvisioningConfig, "nodes")
                              .with("spec", yaml(more))
                              .with("spec: {provisioningClassName: queued.example.com}"));
  }

  Queue add_provisioned_queue(TestCluster& cluster, std::string_view more = "{}",
                              QueueSpec spec = {}) {
    add_config(cluster, more);
    eventually(add_provisioning_check(cluster), is_true(condition::kActive));
    spec.checks = {"nodes"};
    return add_queue(cluster, spec);
  }

  static Ref request_of(const Ref& workload, int attempt = 1) {
    return workload.cluster->ref(
        kinds::kProvisioningRequest,
        {workload.key.ns, fmt::format("{}-{}-{}", workload.key.name, scoped("nodes"), attempt)});
  }

  static void answer(const Ref& request, std::string_view type, std::string_view message = "Done",
                     bool status = true) {
    eventually(request, exists());
    request.update_status([&](Json& stored) {
      Conditions conditions = Conditions::decode(stored["conditions"]);
      for (const auto& [its_type, its_status] :
           {std::pair{std::string_view("Accepted"), true}, {type, status}})
        conditions.set(its_type, its_status, "Test", message, loop().now().wall, 0);
      stored.edit("conditions") = conditions.encode();
      stored.edit_at("provisioningClassDetails.Pool") = "new";
    });
  }
};

TEST_F(Provisioning, AJobStartsOnTheNodesThatWereRequestedForIt) {
  hub.create(node_flavor());
  add_provisioned_queue(hub, R"(
parameters: {ValidUntilSeconds: "60", maxRunDurationSeconds: "1"}
podSetUpdates: {nodeSelector: [{key: pool, valueFromProvisioningClassDetail: Pool}]})");
  const Ref train =
      submit(job("train", {.pods = 2})
                 .with_annotation("provreq.kueue.x-k8s.io/maxRunDurationSeconds", "600"));
  const Ref request = request_of(train.workload());
  const Json spec = eventually(request, field("spec.podSets.0.count", 2))["spec"];
  EXPECT_EQ(spec["parameters"], yaml(R"({ValidUntilSeconds: "60", maxRunDurationSeconds: "600"})"));
  const Ref pods =
      hub.ref(kinds::kPodTemplate, {train.key.ns, spec.at("podSets.0.podTemplateRef.name").str()});
  eventually(pods, entry("template.spec.nodeSelector", kTestNode));

  answer(request, "Provisioned", "Nodes are expected in 20 minutes", false);
  eventually(train.workload(),
             field("status.admissionChecks.0.message", "Nodes are expected in 20 minutes"));
  EXPECT_THAT(User().output({"explain", "job/train"}),
              testing::HasSubstr("expected in 20 minutes"));
  always(train, suspended());

  const Ref node = add_node(hub, {.name = "new", .labels = {{"pool", "new"}}});
  answer(request, "Provisioned");
  await_running(train);
  currently(train,
            entry("spec.template.spec.nodeSelector", "pool", "new") &&
                entry("spec.template.metadata.annotations",
                      "autoscaling.x-k8s.io/consume-provisioning-request", request.key.name));
  answer(request, "BookingExpired");
  consistently(train.workload(), admitted());
  train.workload().patch("spec: {active: false}");
  eventually(request, gone());
  eventually(pods, gone());
}

TEST_F(Provisioning, AFailureIsRetriedAndThenRejected) {
  add_provisioned_queue(hub, "retryStrategy: {backoffLimitCount: 1, backoffBaseSeconds: 2}");
  const Ref workload = submit(job("train")).workload();
  answer(request_of(workload), "Failed", "Out of stock");
  eventually(workload,
             !reserved() && says(condition::kEvicted, "Retrying after failure: Out of stock"));
  answer(request_of(workload, 2), "BookingExpired", "Too late");
  eventually(workload, field("spec.active", false) && says(condition::kEvicted, "Too late"));
  eventually("no request is left",
             [&] { return hub.present(kinds::kProvisioningRequest).empty(); });
  workload.patch("spec: {active: true}");
  eventually(request_of(workload, 1), exists());
}

TEST_F(Provisioning, ABookingThatExpiresUnusedCountsAsATry) {
  add_config(hub, "retryStrategy: {backoffLimitCount: 0}");
  eventually(add_provisioning_check(hub), is_true(condition::kActive));
  add_check(hub, "other");
  add_queue(hub, {.checks = {"nodes", "other"}});
  const Ref workload = submit(job("train")).workload();
  answer(request_of(workload), "Provisioned");
  eventually(workload, check_state(scoped("nodes"), "Ready"));
  answer(request_of(workload), "BookingExpired", "Too late");
  eventually(workload, field("spec.active", false) && says(condition::kEvicted, "Too late"));
}

TEST_F(Provisioning, AStatefulSetsClaimsAreLeftOutOfTheTemplate) {
  add_provisioned_queue(hub);
  const Ref set = submit(stateful_set("db")
                             .with("spec.template.spec.containers.0.volumeMounts",
                                   yaml("[{name: data, mountPath: /data}]"))
                             .with(R"(
spec:
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}})"));
  eventually(request_of(set.workload()), exists());
}

TEST_F(Provisioning, RevokedCapacityStopsARunningJob) {
  add_provisioned_queue(hub);
  const Ref train = submit(job("train"));
  answer(request_of(train.workload()), "Provisioned");
  await_running(train);
  answer(request_of(train.workload()), "CapacityRevoked", "The week is over");
  eventually(train.workload(), !reserved() && says(condition::kEvicted, "The week is over"));
}

TEST_F(Provisioning, AChangedConfigReplacesTheRequestAndOtherResourcesNeedNone) {
  add_provisioned_queue(hub);
  const Ref config = hub.ref(kinds::kProvisioningConfig, {.name = scoped("nodes")});
  const Ref workload = submit(job("train")).workload();
  eventually(request_of(workload), exists());
  config.patch("spec: {provisioningClassName: other.example.com}");
  eventually(request_of(workload), field("spec.provisioningClassName", "other.example.com"));
  config.patch("spec: {managedResources: [nvidia.com/gpu]}");
  eventually(workload, admitted());
  eventually(request_of(workload), gone());
}

TEST_F(Provisioning, ACheckOrAQueueThatCannotWorkSaysSo) {
  const Ref check = add_provisioning_check(hub);
  eventually(check, is_false(condition::kActive, "BadParametersRef"));
  add_config(hub);
  eventually(check, is_true(condition::kActive));
  hub.create(multikueue_config("dispatch", {"worker-1"}));
  eventually(hub.create(multikueue_check("dispatch")), is_true(condition::kActive));
  hub.create(flavor({}));
  eventually(hub.create(cluster_queue({.checks = {"dispatch", "nodes"}})),
             is_false(condition::kActive, "MultiKueueWithProvisioningRequest"));
}

TEST_F(Provisioning, PodsArePlacedInTheTopologyOnceTheNodesAreThere) {
  hub.create(topology());
  hub.create(topology_flavor());
  add_provisioned_queue(hub, "{}", {.cpu = "4"});
  const Ref train =
      submit(asking(job("train", {.cpu = "1", .pods = 2}), "required-topology", kRack));
  answer(request_of(train.workload()), "Provisioned");
  eventually(train.workload(), is_false(condition::kAdmitted, "PendingDelayedTopologyRequests") &&
                                   says(condition::kAdmitted, "couldn't assign"));
  add_nodes(hub, {racked("a", "b1", "r1", "1"), racked("b", "b1", "r1", "1")});
  eventually(train.workload(), placed({{"a", 1}, {"b", 1}}));
  await_running(train);
  currently(train.workload(), never_evicted());
}

class ProvisioningThroughTheHub : public Provisioning,
                                  public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, ProvisioningThroughTheHub, testing::Values("BestFit", "AllAtOnce"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(ProvisioningThroughTheHub, OneWorkerAtATimeRequestsNodes) {
  // Neither has a node of this flavor yet.
  for (TestCluster* worker : {&worker1, &worker2}) {
    worker->create(node_flavor());
    add_provisioned_queue(*worker);
  }
  federate({.policy = fmt::format("{{dispatcher: {}, requireNodeFit: true}}", GetParam())});
  const Ref train =
      submit(job("train").with_annotation("provreq.kueue.x-k8s.io/maxRunDurationSeconds", "600"));
  const Ref first = request_of(train.workload().on(worker1));
  const Ref second = request_of(train.workload().on(worker2));
  eventually(first, field("spec.parameters.maxRunDurationSeconds", "600"));
  answer(first, "Provisioned", "Nodes are expected in 20 minutes", false);
  eventually(train.workload(), says(condition::kDispatched, "waits for its turn") &&
                                   says(condition::kDispatched, "expected in 20 minutes"));
  EXPECT_THAT(User().output({"explain", "job/train"}),
              testing::HasSubstr("expected in 20 minutes"));
  EXPECT_EQ(second.incarnations(), 0U);

  answer(first, "Failed", "Out of stock");
  eventually(second, exists());
  EXPECT_TRUE(first.fetch().is_null());
  add_node(worker2, {"new"});
  answer(second, "Provisioned");
  await_running(train.on(worker2));
  eventually(train.workload().on(worker1), gone());
}

}  // namespace
}  // namespace kferry::e2e

// Spark: SparkApplications, whose operator the test plays, and the Pods of spark-submit.
#include <gmock/gmock.h>

#include "e2e/harness/custom_kind_fixture.h"

namespace kferry::e2e {
namespace {

Manifest spark_pi() {
  return namespaced(custom::kSparkApplication, "pi").with(R"(
metadata: {labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  type: Scala
  mode: cluster
  sparkVersion: 4.0.0
  image: example.com/spark:4.0.0
  mainApplicationFile: local:///pi.jar
  nodeSelector: {disk: ssd}
  driver: {coreRequest: 500m, memory: 512m, labels: {team: blue}}
  executor: {instances: 2, cores: 2, memory: 10g})");
}

void report_state(const Ref& application, std::string_view status) {
  application.update_status([&](Json& stored) {
    stored = yaml(status);
    stored.edit("driverInfo") = Json::object();
  });
}

TEST_F(CustomKinds, ASparkApplicationIsChargedWhatItsPodsWillAskFor) {
  const Queue queue = add_pool_queue(hub);
  const Ref pi = submit_custom(spark_pi());
  eventually(pi.workload(),
             admitted_with({{"driver", 1, "500m"}, {"executor", 2, "4"}}) &&
                 charged("memory", "896Mi") &&
                 field("status.admission.podSetAssignments.1.resourceUsage.memory", "22Gi"));
  const Json both = yaml("{disk: ssd, pool: hub}");
  eventually(pi, !suspended() && !has("spec.nodeSelector") &&
                     field("spec.driver.nodeSelector", both) &&
                     field("spec.executor.nodeSelector", both) &&
                     entry("spec.executor.annotations", annotation::kWorkload));
  report_state(pi, "{applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: RUNNING}}");
  eventually(pi.workload(), is_true(condition::kPodsReady));

  EXPECT_THAT(pi.try_patch("spec: {executor: {memory: 20g}}").error().message,
              testing::HasSubstr("cannot ask for more"));
  pi.workload().patch("spec: {active: false}");
  eventually(pi, suspended());
  consistently(pi.workload(), reserved());
  report_state(pi, "applicationState: {state: SUSPENDED}");
  eventually(pi, field("spec.driver.nodeSelector", yaml("disk: ssd")) &&
                     field("spec.driver.labels", yaml("team: blue")));
  pi.workload().patch("spec: {active: true}");
  eventually(pi, !suspended());
  report_state(pi, "applicationState: {state: FAILED, errorMessage: The driver ran out of memory}");
  eventually(pi.workload(), says(condition::kFinished, "ran out of memory"));
  eventually(queue.cluster, workloads(0, 0, 0));
  EXPECT_EQ(pi.workload().incarnations(), 1U);
}

TEST_F(CustomKinds, ASparkApplicationIsChargedWhatItsConfAsksFor) {
  add_pool_queue(hub);
  const Ref pi = submit_custom(spark_pi().with(R"(
spec:
  sparkConf:
    spark.memory.offHeap.enabled: "True"
    spark.memory.offHeap.size: "1073741824"
    spark.executor.resource.gpu.amount: "2"
    spark.executor.resource.gpu.vendor: example.com)"));
  const std::string resources = "spec.podSets.1.template.spec.containers.0.resources.";
  eventually(pi.workload(), field(resources + "requests.memory", "12288Mi") &&
                                entry(resources + "limits", "example.com/gpu", "2"));
}

TEST_F(CustomKinds, ASparkApplicationThatWouldLeaveItsQuotaIsRefused) {
  add_pool_queue(hub);
  for (const auto& [patch, words] :
       {std::pair{"spec: {mode: client}", "spec.mode"},
        {"spec: {dynamicAllocation: {enabled: true}}", "outgrow its quota"}})
    EXPECT_THAT(hub.try_create(spark_pi().with(patch)).error().message, testing::HasSubstr(words));
  const Ref bad = submit_custom(spark_pi().with("spec.executor.memory", "10Gi"));
  expect_one_event(bad, "Warning", "Unsupported", R"(spec.executor.memory: "10Gi" is no amount)");
}

class SparkSubmit : public QuotaFixture {};

TEST_F(SparkSubmit, ExecutorsAreQueuedEachByItself) {
  const Queue queue = add_queue(hub, {.cpu = "300m"});
  const Ref driver = submit(pod("driver"));
  await_running(driver);
  const auto executor = [&](std::string_view name) {
    return pod(name).with(
        "metadata.ownerReferences",
        Json::array({controller_reference(kinds::kPod, decode_meta(driver.now()))}));
  };
  const auto as_kueue_documents = [&](std::string_view name) {
    return executor(name)
        .with("metadata: {labels: {kueue.x-k8s.io/managed: 'true'}}")
        .with_annotation(annotation::kSuspendingParent, "spark-driver");
  };
  const Ref first = submit(as_kueue_documents("exec-1"));
  await_running(first);
  await_running(submit(executor("exec-2")));
  const Ref third = submit(as_kueue_documents("exec-3"));
  eventually(queue.cluster, workloads(1, 3, 3));
  always(third, gated());
  finish(first);
  await_running(third);
}

}  // namespace
}  // namespace kferry::e2e

#include "manager/kubectl/doctor/diagnosis.h"

#include <gmock/gmock.h>

#include "manager/kubectl/doctor/kueue_features.h"
#include "manager/report/testing/sample_jobs.h"

namespace kferry::kubectl {
namespace {

using namespace testing;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Level = Finding::Level;

Json named(const Kind& kind, const std::string& name, std::string_view changes = "{}") {
  return with(new_object(kind, {.name = name}), changes);
}

HubSetup federation() {
  return {all_decoded<MultiKueueCluster>({named(kinds::kMultiKueueCluster, "w1")}),
          all_decoded<MultiKueueConfig>(
              {named(kinds::kMultiKueueConfig, "workers", "spec: {clusters: [w1, w2]}")}),
          all_decoded<DispatchPolicy>({named(
              kinds::kDispatchPolicy, "workers",
              "spec: {fallback: {localQueue: local}, onWorkerLost: Fence, propagate: [Secret]}")}),
          all_decoded<AdmissionCheck>({named(kinds::kAdmissionCheck, "check", R"(spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers})")}),
          all_decoded<ClusterQueue>(
              {with(cluster_queue("all", "8"),
                    "spec: {admissionChecksStrategy: {admissionChecks: [{name: check}]}}"),
               with_condition(cluster_queue("own", "8"), "Active", false, "FlavorNotFound",
                              "no flavor")}),
          all_decoded<LocalQueue>({local_queue("gpus", "all"), local_queue("cpus", "own")})};
}

TEST(Diagnosis, FindsWhatTheHubLacks) {
  EXPECT_EQ(render("hub", diagnose_hub(federation()), {}), R"(hub
  warning   Jobs of LocalQueue team/gpus cannot fall back: LocalQueue team/local is missing
            It must lead to a ClusterQueue without a MultiKueue check.
  problem   ClusterQueue own is inactive: no flavor
  problem   MultiKueueConfig workers lists w2, which has not joined
            $ kubectl kferry join w2 --worker-context CONTEXT
)");
}

TEST(Diagnosis, AsksOfAWorkerOnlyWhatIsFederatedToIt) {
  const WorkerRequirements needs = WorkerRequirements::of(federation(), "w1");
  EXPECT_EQ(needs.local_queues, (std::set<Key>{{"team", "gpus"}}));
  EXPECT_THAT(needs.propagated, ElementsAre(&kinds::kSecret));
  EXPECT_TRUE(needs.fences);
  EXPECT_FALSE(WorkerRequirements::of(federation(), "w3").is_listed);

  const WorkerQueues bare{.cluster_queues = all_decoded<ClusterQueue>({cluster_queue("only", "1")}),
                          .missing_namespaces = {"team"}};
  EXPECT_EQ(render("w1", diagnose_queues(needs, bare, "kubectl --context c"), {}), R"(w1
  problem   Namespace team is missing
            $ kubectl --context c create namespace team
  problem   LocalQueue team/gpus is missing
            $ echo '{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"LocalQueue","metadata":{"name":"gpus","namespace":"team"},"spec":{"clusterQueue":"only"}}' | kubectl --context c create -f -
)");
  EXPECT_EQ(
      diagnose_queues(needs,
                      {.local_queues = all_decoded<LocalQueue>({local_queue("gpus", "only")})}, ""),
      (Findings{{Level::Ok, "It has the hub's 1 federated LocalQueue"}}));
}

TEST(Diagnosis, AMissingRightIsAProblemOnlyIfItIsNeeded) {
  EXPECT_EQ(diagnose_rights({fence_rule()}, {.fences = false}).front().level, Level::Warning);
  EXPECT_EQ(diagnose_rights({fence_rule()}, {.fences = true}).front().level, Level::Problem);
  const Finding jobs = diagnose_rights({{"batch", "jobs", {"create", "delete"}}}, {}).front();
  EXPECT_EQ(jobs.level, Level::Problem);
  EXPECT_EQ(jobs.text, "The hub may not create, delete jobs.batch");
}

TEST(Diagnosis, FindsKindsThatTheAgentWouldNotStart) {
  const Config hub{.frameworks = {"batch/job", "pod", "deployment", "statefulset"}};
  EXPECT_EQ(diagnose_frameworks(hub, {}).front().text,
            "The agent does not manage pod, statefulset, which the hub does");
  EXPECT_EQ(diagnose_frameworks({}, default_chart_config()), Findings{});
}

std::vector<std::string> texts_of(const Findings& findings) {
  std::vector<std::string> texts;
  for (const Finding& each : findings) texts.push_back(each.text);
  return texts;
}

TEST(KueueFeatures, ListsEveryKeyOfTheConfigurationThatKferryWouldRefuse) {
  EXPECT_THAT(texts_of(lacking_features({.configuration = R"(
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
admissionFairSharing: {usageHalfLifeTime: 1h}
clientConnection: {qps: 50}
featureGates: {PriorityBoost: true, ElasticJobsViaWorkloadSlices: true}
integrations: {frameworks: [batch/job, example.com/render, ray.io/rayjob]}
resources: {deviceClassMappings: [{name: gpu}], excludeResourcePrefixes: [example.com]})"})),
              ElementsAre(HasSubstr("featureGates.PriorityBoost"),
                          HasSubstr("does not know example.com/render"),
                          HasSubstr("resources.deviceClassMappings")));
  EXPECT_EQ(lacking_features({.configuration = "kind: Configuration"}).front().level, Level::Ok);
  EXPECT_EQ(lacking_features({.configuration = "["}).front().level, Level::Skipped);
  EXPECT_EQ(lacking_features({}), Findings{});
}

TEST(KueueFeatures, ListsTheObjectsThatUseWhatKferryLacks) {
  const auto owned_by = [](const char* kind) {
    return of_job(
        kind,
        fmt::format("metadata: {{ownerReferences: [{{kind: {}, name: x, controller: true}}]}}",
                    kind));
  };
  const std::string elastic = "metadata: {annotations: {kueue.x-k8s.io/elastic-job: 'true'}}";
  const KueueUse use{
      .configuration = "integrations: {externalFrameworks: [Render.v1.example.com]}",
      .crds = all_decoded<Document>(
          {yaml("{metadata: {name: workloads}, status: {storedVersions: [v1beta1, v1beta2]}}")}),
      .configs = all_decoded<MultiKueueConfig>(
          {named(kinds::kMultiKueueConfig, "fleet", "spec: {quotaManagement: Automated}")}),
      .workloads = all_decoded<Workload>({of_job("plain"), of_job("a", elastic), owned_by("Survey"),
                                          owned_by("Render"), owned_by("SparkApplication")})};
  EXPECT_THAT(texts_of(lacking_features(use)),
              ElementsAre(HasSubstr("CRD workloads may hold objects as v1beta1"),
                          HasSubstr("fleet: Kueue ignores its quotaManagement: Automated"),
                          HasSubstr("The kind Survey is in use")));
}

}  // namespace
}  // namespace kferry::kubectl

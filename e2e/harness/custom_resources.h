// The custom kinds that tests use, and their CRDs: small ones without a schema, or else the
// projects' own from the folder in KFERRY_PUBLISHED_CRDS.
#pragma once

#include "e2e/harness/test_cluster.h"

namespace kferry::e2e {

namespace custom {
inline constexpr Kind kJobSet{"jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets"};
inline constexpr Kind kPyTorchJob{"kubeflow.org", "v1", "PyTorchJob", "pytorchjobs"};
inline constexpr Kind kTfJob{"kubeflow.org", "v1", "TFJob", "tfjobs"};
inline constexpr Kind kXgBoostJob{"kubeflow.org", "v1", "XGBoostJob", "xgboostjobs"};
inline constexpr Kind kPaddleJob{"kubeflow.org", "v1", "PaddleJob", "paddlejobs"};
inline constexpr Kind kJaxJob{"kubeflow.org", "v1", "JAXJob", "jaxjobs"};
inline constexpr Kind kMpiJob{"kubeflow.org", "v2beta1", "MPIJob", "mpijobs"};
inline constexpr Kind kRayCluster{"ray.io", "v1", "RayCluster", "rayclusters"};
inline constexpr Kind kRayJob{"ray.io", "v1", "RayJob", "rayjobs"};
inline constexpr Kind kRayService{"ray.io", "v1", "RayService", "rayservices"};
inline constexpr Kind kSparkApplication{"sparkoperator.k8s.io", "v1beta2", "SparkApplication",
                                        "sparkapplications"};
inline constexpr Kind kTrainJob{"trainer.kubeflow.org", "v1alpha1", "TrainJob", "trainjobs"};
inline constexpr Kind kRuntime{"trainer.kubeflow.org", "v1alpha1", "TrainingRuntime",
                               "trainingruntimes"};
inline constexpr Kind kClusterRuntime{"trainer.kubeflow.org", "v1alpha1", "ClusterTrainingRuntime",
                                      "clustertrainingruntimes"};
inline constexpr Kind kAppWrapper{"workload.codeflare.dev", "v1beta2", "AppWrapper", "appwrappers"};
inline constexpr Kind kLeaderWorkerSet{"leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet",
                                       "leaderworkersets"};
// kferry does not queue these two, but LeaderWorkerSet's operator needs them.
inline constexpr Kind kDisaggregatedSet{"disaggregatedset.x-k8s.io", "v1", "DisaggregatedSet",
                                        "disaggregatedsets"};
inline constexpr Kind kRoleScaler{"disaggregatedset.x-k8s.io", "v1", "DisaggregatedSetRoleScaler",
                                  "disaggregatedsetrolescalers"};

// The rest are made up. These three are alike, but each cluster starts with the first, all but
// worker-1 with the second, and none with the third.
inline constexpr Kind kRender{"example.com", "v1", "Render", "renders"};
inline constexpr Kind kRareRender{"example.com", "v1", "RareRender", "rarerenders"};
inline constexpr Kind kLateRender{"example.com", "v1", "LateRender", "laterenders"};
// In multiKueue.externalFrameworks.
inline constexpr Kind kSurvey{"example.com", "v1", "Survey", "surveys"};
// In integrations.externalFrameworks.
inline constexpr Kind kPipeline{"example.com", "v1", "Pipeline", "pipelines"};
}  // namespace custom

inline constexpr char kNoPublishedCrds[] =
    "KFERRY_PUBLISHED_CRDS must name a folder of the projects' CRDs (docs/internals/sandbox.md)";

bool has_published_crds();
// Reads the file GROUP_PLURAL.yaml, as the projects name it.
Json published_crd(std::string_view group, std::string_view plural);

// Returns once the cluster serves them.
void install_crds(TestCluster& cluster, const std::vector<const Kind*>& kinds);
// Passes over those that are not installed.
void remove_crds(TestCluster& cluster, const std::vector<const Kind*>& kinds);

}  // namespace kferry::e2e

// Which jobs may be elastic.
#include "common/api/names.h"
#include "common/webhook/rules.h"

namespace kferry::webhook {

Result<void> check_elastic(const jobs::Job& job, const Config& config) {
  if (job.autoscaled && !config.elastic_jobs)
    return invalid(
        "its autoscaling needs the feature gate ElasticJobsViaWorkloadSlices, which is off");
  if (!config.elastic_jobs || job.prebuilt || job.meta.annotation(annotation::kElastic) != "true")
    return {};
  const auto refuse = [](std::string_view what) {
    return invalid("annotation {} cannot be used {}", annotation::kElastic, what);
  };
  if (job.meta.annotations.contains(annotation::kMinParallelism))
    return refuse("with partial admission");
  if (!job.elastic) return refuse(fmt::format("on a {}", job.kind().name));
  for (const Result<Json>& each : job.topology_requests) {
    const TopologyRequest request = TopologyRequest::decode(each.value_or(Json()));
    if (!request.level.empty() || !request.slices.empty())
      return refuse("with a required or preferred topology");
  }
  return {};
}

bool is_resizable(const Workload* workload) {
  if (workload == nullptr || !workload->is_elastic()) return false;
  const WorkloadStatus& status = workload->status;
  return status.cluster_name.empty() || status.conditions.is_true(condition::kWantedPods);
}

}  // namespace kferry::webhook

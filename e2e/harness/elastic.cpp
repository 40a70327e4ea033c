#include "e2e/harness/elastic.h"

namespace kferry::e2e {

Manifest elastic(const Manifest& work) {
  return work.with_annotation(annotation::kElastic, "true");
}

Manifest elastic_job(std::string_view name, const Work& work) {
  return elastic(job(name, work)).with("spec: {completions: 100, backoffLimit: 100}");
}

void resize(const Ref& job, int pods, Where where) {
  job.patch(fmt::format("spec: {{parallelism: {}}}", pods), where);
}

PodTally tally_pods(TestCluster& cluster, std::string_view job) {
  PodTally tally;
  for (const Ref& each : cluster.present(kinds::kPod)) {
    const Json pod = each.now();
    if (deleting().holds(pod) || !(job.empty() || labelled("job-name", job).holds(pod))) continue;
    tally.running += phase("Running").holds(pod) ? 1U : 0U;
    tally.gated += pod.at("spec.schedulingGates").empty() ? 0U : 1U;
  }
  return tally;
}

void await_pods(TestCluster& cluster, PodTally wanted, Where where) {
  eventually(
      fmt::format("{} has {} running and {} gated Pods", cluster.name(), wanted.running,
                  wanted.gated),
      [&] { return tally_pods(cluster) == wanted; }, kPatience, where);
}

}  // namespace kferry::e2e

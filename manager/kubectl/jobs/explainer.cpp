#include "manager/kubectl/jobs/explainer.h"

#include "common/api/names.h"
#include "common/kube/credentials/url.h"
#include "manager/kubectl/jobs/expected_starts.h"

namespace kferry::kubectl {

KnownJob KnownJob::of(const Workload& workload, const Owners& owners, const Workloads& others) {
  KnownJob job{workload, owners.view_of(workload)};
  if (const Meta* owner = owners.job_of(workload)) job.owner = *owner;
  if (!report::was_preempted(workload)) return job;
  job.preemptor = report::Preemptor{};
  if (const Workload* found = report::preemptor_of(workload, others))
    job.preemptor = {found->meta.key.ns, report::job_name(*found), found->spec.queue_name};
  return job;
}

report::Explanation Explainer::explain(const KnownJob& job) {
  const Workload& workload = job.workload;
  report::Explanation it =
      report::Explanation::of(workload, job.view, related_objects_of(job), session_.now());
  if (!workload.status.admission && !workload.status.finished()) it.position = position(workload);
  add_expected_starts(hub_, {&it.job, 1});
  it.preemptor = job.preemptor;
  std::vector<Document> events = events_about(workload.meta.uid);
  // The Events that name a worker are the only ones on the job that the Workload lacks.
  if (const Owner* owner = workload.owner()) {
    for (Document& each : events_about(owner->uid, ",type=Normal,reason=MultiKueue"))
      events.push_back(std::move(each));
  }
  it.history = report::history_of(std::move(events));
  return it;
}

std::vector<Document> Explainer::events_about(const std::string& uid, std::string_view fields) {
  const std::string selector = fmt::format("involvedObject.uid={}{}", uid, fields);
  return hub_.list_or_none<Document>(
      {.kind = &kinds::kEvent, .ns = session_.ns, .field_selector = selector});
}

template <typename T>
std::optional<T> Explainer::read(const std::string& name, const std::string& ns) {
  const Json object = name.empty() ? Json() : hub_.find(T::kKind, {ns, name}).value_or(Json());
  return object.is_null() ? std::nullopt : std::optional(T::decode(object));
}

std::optional<ClusterQueue> Explainer::queue_behind(const std::string& local_queue) {
  const std::optional<LocalQueue> local = read<LocalQueue>(local_queue, session_.ns);
  return read<ClusterQueue>(local ? local->cluster_queue : "");
}

report::RelatedObjects Explainer::related_objects_of(const KnownJob& job) {
  const Workload& workload = job.workload;
  const std::optional<Admission>& admission = workload.status.admission;
  report::RelatedObjects related{
      .cluster_queue = admission ? read<ClusterQueue>(admission->cluster_queue)
                                 : queue_behind(workload.spec.queue_name),
      .worker = read<MultiKueueCluster>(workload.status.dispatch.cluster),
      .config = manager_.config,
      .job = job.owner,
      .kubectl_flags = session_.kubectl_flags()};
  const std::string origin(workload.meta.annotation(annotation::kFallbackFrom));
  const std::optional<ClusterQueue> federated =
      origin.empty() ? related.cluster_queue : queue_behind(origin);
  if (!federated) return related;
  for (const CheckRule& rule : federated->spec.checks) {
    const std::optional<AdmissionCheck> check = read<AdmissionCheck>(rule.name);
    if (check && check->is_multikueue())
      related.policy = read<DispatchPolicy>(check->multikueue_config);
  }
  return related;
}

std::optional<report::Position> Explainer::position(const Workload& workload) {
  const std::string& queue = workload.spec.queue_name;
  if (!is_dns_name(queue)) return {};
  const auto [summary, is_new] = summaries_.try_emplace(queue);
  if (is_new) {
    const std::string path = kube::path_of(kinds::kPendingWorkloadsSummary, {session_.ns, queue});
    // The manager answers this, and one that hangs is a common reason for asking.
    summary->second =
        hub_.call_briefly({.path = path + "/pendingworkloads?limit=100000"}, 3s).value_or(Json());
  }
  return report::position_in(summary->second, workload, in_namespace_);
}

}  // namespace kferry::kubectl

// `kubectl kferry explain`: why a job is where it is, from the hub alone. Only the namespace's
// Workloads must be readable; what else the caller may read adds to the answer.
#include "common/api/names.h"
#include "common/kube/credentials/url.h"
#include "manager/kubectl/cli/daemon_state.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/expected_starts.h"
#include "manager/kubectl/jobs/job_search.h"
#include "manager/kubectl/output/render.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

class Explainer {
 public:
  Explainer(Session& session, const Workloads& in_namespace, const DaemonState& manager)
      : session_(session), in_namespace_(in_namespace), manager_(manager) {}

  report::Explanation explain(const Workload& workload) {
    if (workload.status.reserved()) std::ignore = owners_.load_for(workload);
    report::Explanation it = report::Explanation::of(workload, owners_.view_of(workload),
                                                     related_objects_of(workload), session_.now());
    if (!workload.status.admission && !workload.status.finished()) it.position = position(workload);
    add_expected_starts(hub_, {&it.job, 1});
    if (report::was_preempted(workload)) it.preemptor = preemptor(workload);
    std::vector<Document> events = events_about(workload.meta.uid);
    // The Events that name a worker are the only ones on the job that the Workload lacks.
    if (const Owner* job = workload.owner()) {
      for (Document& each : events_about(job->uid, ",type=Normal,reason=MultiKueue"))
        events.push_back(std::move(each));
    }
    it.history = report::history_of(std::move(events));
    return it;
  }

 private:
  std::vector<Document> events_about(const std::string& uid, std::string_view fields = "") {
    const std::string selector = fmt::format("involvedObject.uid={}{}", uid, fields);
    return hub_.list_or_none<Document>(
        {.kind = &kinds::kEvent, .ns = session_.ns, .field_selector = selector});
  }

  template <typename T>
  std::optional<T> read(const std::string& name, const std::string& ns = "") {
    const Json object = name.empty() ? Json() : hub_.find(T::kKind, {ns, name}).value_or(Json());
    return object.is_null() ? std::nullopt : std::optional(T::decode(object));
  }

  std::optional<ClusterQueue> queue_behind(const std::string& local_queue) {
    const std::optional<LocalQueue> local = read<LocalQueue>(local_queue, session_.ns);
    return read<ClusterQueue>(local ? local->cluster_queue : "");
  }

  report::RelatedObjects related_objects_of(const Workload& workload) {
    const std::optional<Admission>& admission = workload.status.admission;
    report::RelatedObjects related{
        .cluster_queue = admission ? read<ClusterQueue>(admission->cluster_queue)
                                   : queue_behind(workload.spec.queue_name),
        .worker = read<MultiKueueCluster>(workload.status.dispatch.cluster),
        .config = manager_.config,
        .kubectl_flags = session_.kubectl_flags()};
    if (const Meta* job = owners_.job_of(workload)) related.job = *job;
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

  std::optional<report::Position> position(const Workload& workload) {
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

  report::Preemptor preemptor(const Workload& workload) {
    const Workload* found = report::preemptor_of(workload, in_namespace_);
    if (found == nullptr && !everywhere_)
      std::ignore = hub_.load({&kinds::kWorkload}, everywhere_.emplace());
    if (found == nullptr) found = report::preemptor_of(workload, everywhere_->items);
    if (found == nullptr) return {};
    return {found->meta.key.ns, report::job_name(*found), found->spec.queue_name};
  }

  Session& session_;
  Server& hub_ = session_.hub;
  const Workloads& in_namespace_;
  const DaemonState& manager_;
  Owners owners_{hub_, session_.ns, "", Watch::No};
  std::map<std::string, Json> summaries_;  // By LocalQueue.
  std::optional<Listing<Workload>> everywhere_;
};

}  // namespace

Result<void> run_explain(Session& session) {
  const Options& options = session.options;
  const Target target = TRY(Target::parse_one(options.arguments));
  Listing<Workload> all;
  TRY(session.hub.load({&kinds::kWorkload, session.ns}, all));
  const std::vector<Workload> found =
      TRY(find_workloads(session.hub, session.ns, target, all.items));

  const DaemonState manager = read_manager_state(session);
  Explainer explainer(session, all.items, manager);
  Json::Array items;
  for (const Workload& workload : found) {
    const report::Explanation explanation = explainer.explain(workload);
    items.push_back(explanation.encode(session.now()));
    if (!options.wants_document())
      print((items.size() > 1 ? "\n\n" : "") + render(explanation, session.style, session.now()));
  }
  if (options.wants_document())
    print_document(items.size() == 1 ? items.front() : list_of(items), options.output);
  warn_if_idle(manager, session.now());
  return {};
}

}  // namespace kferry::kubectl

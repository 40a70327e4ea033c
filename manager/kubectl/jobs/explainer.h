// Gathers from the hub what explains a job. What the caller may not read is left out.
#pragma once

#include "manager/kubectl/cli/daemon_state.h"
#include "manager/kubectl/jobs/job_search.h"
#include "manager/report/explanation.h"

namespace kferry::kubectl {

// What lists of Workloads and their owners tell of one job.
struct KnownJob {
  Workload workload;
  report::JobView view;
  std::optional<Meta> owner;
  std::optional<report::Preemptor> preemptor;

  static KnownJob of(const Workload& workload, const Owners& owners, const Workloads& others);
};

// For jobs in the session's namespace.
class Explainer {
 public:
  // `in_namespace` only serves to name the job that is just ahead in a queue.
  Explainer(Session& session, const Workloads& in_namespace, const DaemonState& manager)
      : session_(session), in_namespace_(in_namespace), manager_(manager) {}

  report::Explanation explain(const KnownJob& job);

 private:
  std::vector<Document> events_about(const std::string& uid, std::string_view fields = "");
  template <typename T>
  std::optional<T> read(const std::string& name, const std::string& ns = "");
  std::optional<ClusterQueue> queue_behind(const std::string& local_queue);
  report::RelatedObjects related_objects_of(const KnownJob& job);
  std::optional<report::Position> position(const Workload& workload);

  Session& session_;
  Server& hub_ = session_.hub;
  const Workloads& in_namespace_;
  const DaemonState& manager_;
  std::map<std::string, Json> summaries_;  // By LocalQueue.
};

}  // namespace kferry::kubectl

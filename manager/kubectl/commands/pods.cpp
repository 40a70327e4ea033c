// `kubectl kferry pods`: a job's Pods and their Events, from wherever it runs.
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/job_pods.h"
#include "manager/kubectl/output/render.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {

Result<void> run_pods(Session& session) {
  const Options& options = session.options;
  JobPods job(session, TRY(Target::parse_one(options.arguments)));
  TRY(job.refresh());
  std::vector<PlacedPod> pods;
  std::vector<Document> events;
  for (const Workload* workload : job.placed()) {
    const std::vector<Document> found = TRY(job.pods_of(*workload));
    for (const Document& pod : found) pods.push_back({report::cluster_of(*workload), pod});
    if (options.output == "name") continue;
    const Result<std::vector<Document>> theirs = job.events_of(*workload, found);
    if (theirs) events.insert(events.end(), theirs->begin(), theirs->end());
    if (!theirs) print_stderr("Warning: " + theirs.error().message);
  }
  if (options.wants_document()) {
    Json list = list_of({});
    for (const PlacedPod& each : pods) {
      Json item = each.pod.json;
      item.edit("metadata").erase("managedFields");
      item.edit("cluster") = each.cluster;
      list.edit("items").push(std::move(item));
    }
    list.edit("events") = Json::array();
    for (Document& each : events) {
      each.json.edit("metadata").erase("managedFields");
      list.edit("events").push(std::move(each.json));
    }
    print_document(list, options.output);
  } else if (options.output == "name") {
    for (const PlacedPod& each : pods) print(printable("pod/" + each.pod.meta.key.name) + "\n");
  } else {
    if (pods.empty()) print_stderr("No Pods: " + job.phase());
    print(render(pods, std::move(events), session.style, options.output == "wide", session.now()));
  }
  return {};
}

}  // namespace kferry::kubectl

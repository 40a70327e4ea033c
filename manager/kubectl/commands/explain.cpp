// `kubectl kferry explain`: why a job is where it is, from the hub alone. Only the namespace's
// Workloads must be readable; what else the caller may read adds to the answer.
#include "manager/kubectl/cli/daemon_state.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/explainer.h"
#include "manager/kubectl/jobs/job_search.h"
#include "manager/kubectl/output/render.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {

Result<void> run_explain(Session& session) {
  const Options& options = session.options;
  const Target target = TRY(Target::parse_one(options.arguments));
  Listing<Workload> all;
  TRY(session.hub.load({&kinds::kWorkload, session.ns}, all));
  const std::vector<Workload> found =
      TRY(find_workloads(session.hub, session.ns, target, all.items));

  const DaemonState manager = read_manager_state(session);
  Explainer explainer(session, all.items, manager);
  Owners owners(session.hub, session.ns, "", Watch::No);
  std::optional<Listing<Workload>> everywhere;
  Json::Array items;
  for (const Workload& workload : found) {
    if (workload.status.reserved()) std::ignore = owners.load_for(workload);
    KnownJob job = KnownJob::of(workload, owners, all.items);
    if (job.preemptor && job.preemptor->job.empty()) {
      if (!everywhere) std::ignore = session.hub.load({&kinds::kWorkload}, everywhere.emplace());
      job = KnownJob::of(workload, owners, everywhere->items);
    }
    const report::Explanation explanation = explainer.explain(job);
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

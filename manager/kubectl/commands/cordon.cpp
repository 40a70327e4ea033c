// `kubectl kferry cordon` and `uncordon`.

#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/worker_service.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

Result<void> put(Session& session, Service service) {
  const std::vector<MultiKueueCluster> workers = TRY(session.chosen_workers());
  const bool cordons = service == Service::Out;
  for (const MultiKueueCluster& worker : workers) {
    const bool already = !TRY(set_service(session, worker, service));
    print(fmt::format("{} {}{}{}\n", worker.meta.key.name, already ? "already " : "",
                      cordons ? "cordoned" : "uncordoned", session.options.dry_run_remark()));
  }
  return {};
}

}  // namespace

Result<void> run_cordon(Session& session) { return put(session, Service::Out); }

Result<void> run_uncordon(Session& session) { return put(session, Service::In); }

}  // namespace kferry::kubectl

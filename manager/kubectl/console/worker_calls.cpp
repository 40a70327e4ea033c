#include "manager/kubectl/console/worker_calls.h"

#include "common/base/text.h"
#include "manager/kubectl/jobs/worker_service.h"

namespace kferry::kubectl::console {
namespace {

Result<DrainMode> drain_mode_in(const Json& input) {
  const std::string& mode = input["mode"].str();
  if (mode == "move") return DrainMode::Move;
  if (mode == "wait") return DrainMode::Wait;
  if (mode == "force") return DrainMode::Force;
  return invalid("mode: expected move, wait or force");
}

Result<PlacedJobs> jobs_on(Session& session, HubWatcher& watcher, const std::string& worker) {
  Workloads there;
  TRY(watcher.read([&](const Workloads& all, const Owners& /*owners*/) {
    for (const auto& [key, workload] : all) {
      if (workload.status.dispatch.cluster == worker && !workload.status.finished())
        there.emplace(key, workload);
    }
  }));
  return PlacedJobs::read(session.hub, there, {worker});
}

}  // namespace

Result<Json> plan_drain(Session& session, HubWatcher& watcher, const Json& input) {
  const DrainMode mode = TRY(drain_mode_in(input));
  const std::string name = TRY(session.worker(input["worker"].str())).meta.key.name;
  const PlacedJobs placed = TRY(jobs_on(session, watcher, name));
  const DrainPlan plan = DrainPlan::of(placed, mode);
  return Json::object({{"moving", Json::of(plan.moving)},
                       {"ending", Json::of(plan.ending)},
                       {"stranded", Json::of(plan.stranded)},
                       {"refused", plan.is_refused},
                       {"problem", placed.read_error ? placed.read_error->message : ""}});
}

Result<Json> change_worker(Session& session, HubWatcher& watcher, const Json& input) {
  const std::string& action = input["action"].str();
  const MultiKueueCluster worker = TRY(session.worker(input["worker"].str()));
  if (action == "cordon" || action == "uncordon") {
    TRY(set_service(session, worker, action == "cordon" ? Service::Out : Service::In));
    return Json::object();
  }
  if (action != "drain") return invalid("action: expected cordon, uncordon or drain");
  const DrainMode mode = TRY(drain_mode_in(input));
  const DrainPlan plan = DrainPlan::of(TRY(jobs_on(session, watcher, worker.meta.key.name)), mode);
  if (plan.is_refused)
    return invalid("nothing was changed, since {} would stop with nowhere to go",
                   count_of(plan.stranded.size(), "job"));
  TRY(begin_drain(session, worker, mode));
  return Json::object();
}

}  // namespace kferry::kubectl::console

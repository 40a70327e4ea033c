// kferry-manager: queues jobs on the hub, sends them to workers and mirrors their status back.
#include "common/aggregated/server.h"
#include "common/daemon/daemon.h"
#include "common/kube/loop/log.h"
#include "manager/api/hub_api.h"
#include "manager/controllers/manager.h"
#include "manager/metrics/dispatch_metrics.h"

int main(int argc, char** argv) {
  using namespace kferry;
  return daemon::run(
      {.name = "kferry-manager",
       .summary = "Queues jobs on a hub cluster and dispatches them to worker clusters.",
       .extend =
           [](kube::Cluster& hub, core::Controllers& core, const Config& config) {
             if (config.deschedule_for_node_affinity) {
               log::warn(
                   "kferry.deschedule.nodeAffinity has no effect here: only the worker agent "
                   "deschedules");
             }
             return std::make_shared<manager::Manager>(hub, core, config);
           },
       .measure = metrics::measure_dispatch,
       .extend_api =
           [](aggregated::Server& server, const Config& config, kube::Loop& loop,
              std::function<core::Controllers*()> controllers) {
             server.add(api::make_hub_api(server.loop(), {loop, std::move(controllers)}, config));
           }},
      argc, argv);
}

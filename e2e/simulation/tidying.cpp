// How the users end a story: which work is over, which will never be, and which they wait for.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "common/api/names.h"
#include "e2e/simulation/users.h"

namespace kferry::simulation {

// A StatefulSet never ends. It has served once all its Pods run, and the hub shows that.
bool Users::is_over(const Work& work) {
  if (const GroupOwner* owner = owner_for(work)) return owner->has_finished();
  if (!work.is_set()) return has_ended(*objects_for(work).front());
  const int64_t ready = std::ranges::count_if(pods_for(work), [](const Json* pod) {
    return has_condition(*pod, "Ready") && !is_deleting(*pod);
  });
  return ready == work.pods && world_.invariants.pods_running(work.id) == work.pods &&
         timeline_.elapsed() > work.runs_for;
}

// Without a policy nobody checks the nodes of a worker that has no topology.
bool Users::has_no_node(const Work& work) {
  const std::string worker = recorded_worker(workload_for(work));
  if (world_.setting.has_policy || worker.empty()) return false;
  const Layout& layout = world_.setting.layout(worker);
  return std::ranges::any_of(
      world_.site(worker).server.objects(kinds::kPod.plural), [&](const auto& each) {
        const Json& pod = each.second->json;
        const std::string& pool = pod["spec"]["nodeSelector"][kPoolLabel].str();
        return work_of(pod) == work.id &&
               std::ranges::none_of(layout.nodes, [&](const NodeShape& node) {
                 return node.cpu >= cpu_of(pod) && (pool.empty() || node.pool == pool);
               });
      });
}

// Nor does anybody tell a topology that is too small from one that is full, for such a copy or for
// a cluster's own job.
bool Users::has_no_domain(const Work& work) {
  for (const FakeCluster& site : world_.sites) {
    for (const auto& [key, each] : site.server.objects(kinds::kWorkload.plural)) {
      const Json& workload = each->json;
      if (work_of(workload) != work.id ||
          !workload["metadata"]["annotations"][annotation::kRequireNodeFit].is_null() ||
          condition_of(workload, condition::kQuotaReserved)["reason"].str() !=
              "TopologyPlacementFailed")
        continue;
      const Json& pool = workload.at("spec.podSets").item(0).at("template.spec.nodeSelector.pool");
      if (may_lack_nodes(work, world_.setting.layout(site.name), pool.str())) return true;
    }
  }
  return false;
}

bool Users::can_never_run(const Work& work) {
  if (!workload_for(work).at("spec.active").flag(true)) return true;
  const GroupOwner* owner = owner_for(work);
  if (owner != nullptr && owner->stays_incomplete()) return true;
  return !can_run(work, world_.setting, work.name == strangers_name_ ? "w1" : "") ||
         has_no_node(work) || has_no_domain(work);
}

bool Users::has_a_reason(const Work& work) {
  const Json& workload = workload_for(work);
  const GroupOwner* owner = owner_for(work);
  // An incomplete group without a Workload has only an Event, which the network may have lost.
  if (owner != nullptr && owner->stays_incomplete() &&
      (workload.is_null() || has_condition(workload, condition::kWaitingForReplacementPods)))
    return world_.invariants.pods_running(work.id) == 0;
  const Json& reserved = condition_of(workload, condition::kQuotaReserved);
  const Json& dispatched = condition_of(workload, condition::kDispatched);
  return (reserved["status"].str() == "False" && !reserved["message"].empty()) ||
         (dispatched["status"].str() == "False" && dispatched["message"].str().contains(": ")) ||
         has_condition(workload, condition::kPodProblem);
}

std::string Users::tidy_up(const Work& work) {
  FakeServer& server = world_.site(work.site).server;
  const std::vector<const Json*> objects = objects_for(work);
  const GroupOwner* owner = owner_for(work);
  // Pods that were evicted from their own cluster stay until they are replaced, or this is done.
  if (owner != nullptr && owner->has_stopped() &&
      std::ranges::any_of(objects,
                          [](const Json* pod) {
                            return has_condition(*pod, "TerminationTarget") && has_ended(*pod);
                          }) &&
      !workload_for(work).is_null())
    server.remove(kinds::kWorkload, key_of(workload_for(work)));
  if (objects.empty() && (owner == nullptr || owner->has_stopped() || !work.is_retriable)) {
    // Orphans of a StatefulSet would stay for ever, and so would those that still await a place.
    for (const Json* pod : pods_for(work)) {
      const bool awaits_place =
          std::ranges::count(pod->at("spec.schedulingGates").strings_under("name"),
                             gate::kTopology) > 0 &&
          pod->at("metadata.finalizers").empty();
      if ((is_replica(*pod) || awaits_place) && owner_of(*pod).empty())
        server.remove(kinds::kPod, key_of(*pod));
    }
    return "";
  }
  const auto all = [&](bool (*holds)(const Json&)) {
    return std::ranges::all_of(objects, [&](const Json* each) { return holds(*each); });
  };
  if (is_over(work)) {
    if (work.is_set()) timeline_.note("StatefulSet that became ready", work.name);
    // Its copy stays until then.
    if (world_.setting.retains_finished || !all(has_ended)) withdraw(work);
    return "";
  }
  if ((!all(is_deleting) || owner != nullptr) && can_never_run(work) && has_a_reason(work)) {
    timeline_.note("reason for not running", work.name);
    withdraw(work);
  }
  return fmt::format("{} on {} does not end: {}; its Workload: {}", work.name, work.site,
                     objects.empty() ? "no Pods" : summary_of(*objects.back()),
                     summary_of(workload_for(work)));
}

std::string Users::tidy_up() {
  confirm_sweeps();
  std::string awaited = unsubmitted_ > 0 ? "some work cannot be submitted" : "";
  for (const Work& work : works_) {
    if (std::string why = tidy_up(work); !why.empty()) awaited = std::move(why);
  }
  return awaited;
}

}  // namespace kferry::simulation

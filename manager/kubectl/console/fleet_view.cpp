#include "manager/kubectl/console/fleet_view.h"

#include "manager/report/job_view.h"

namespace kferry::kubectl::console {
namespace {

double number_in(const Json& quantity) {
  return Quantity::from_json(quantity).value_or(Quantity{}).approximate();
}

const Json& entry_named(const Json& list, const std::string& name) {
  const auto found = std::ranges::find_if(
      list.items(), [&](const Json& each) { return each["name"].str() == name; });
  return list.item(static_cast<size_t>(found - list.items().begin()));
}

// `reservation` is a queue's status.flavorsReservation.
Json quota_rows(const std::vector<ResourceGroup>& groups, const Json& reservation) {
  Json rows = Json::array();
  for (const ResourceGroup& group : groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      for (const auto& [resource, quota] : flavor.resources) {
        const Json& used =
            entry_named(entry_named(reservation, flavor.flavor)["resources"], resource);
        Json row = Json::object({{"flavor", flavor.flavor},
                                 {"resource", resource},
                                 {"nominal", quota.nominal.approximate()},
                                 {"reserved", number_in(used["total"])},
                                 {"borrowed", number_in(used["borrowed"])}});
        if (quota.borrowing_limit)
          row.edit("borrowingLimit") = quota.borrowing_limit->approximate();
        if (quota.lending_limit) row.edit("lendingLimit") = quota.lending_limit->approximate();
        rows.push(std::move(row));
      }
    }
  }
  return rows;
}

Json local_queue_view(const LocalQueue& queue) {
  Json reserved = Json::array();
  for (const Json& flavor : queue.status["flavorsReservation"].items()) {
    for (const Json& each : flavor["resources"].items()) {
      reserved.push(Json::object({{"flavor", flavor["name"]},
                                  {"resource", each["name"]},
                                  {"reserved", number_in(each["total"])}}));
    }
  }
  return Json::object({{"namespace", queue.meta.key.ns},
                       {"name", queue.meta.key.name},
                       {"clusterQueue", queue.cluster_queue},
                       {"use", std::move(reserved)}});
}

// What the hub has charged for the unfinished jobs in each cluster.
Json use_by_cluster(const std::map<Key, Workload>& workloads) {
  std::map<std::tuple<std::string, std::string, std::string>, Quantity> sums;
  for (const auto& [key, workload] : workloads) {
    if (!workload.status.admission || workload.status.finished()) continue;
    const std::string cluster = report::cluster_of(workload);
    if (cluster.empty()) continue;
    for (const PodSetAssignment& pod_set : workload.status.admission->pod_sets) {
      for (const auto& [resource, flavor] : pod_set.flavors)
        sums[{cluster, flavor, resource}] += amount_of(pod_set.usage, resource);
    }
  }
  Json rows = Json::array();
  for (const auto& [where, sum] : sums) {
    const auto& [cluster, flavor, resource] = where;
    rows.push(Json::object({{"cluster", cluster},
                            {"flavor", flavor},
                            {"resource", resource},
                            {"reserved", sum.approximate()}}));
  }
  return rows;
}

Json quota_by_worker(const report::StatusReport& status) {
  Json rows = Json::array();
  for (const report::WorkerStatus& worker : status.workers) {
    const QuotaUse& quota = worker.summary.quota;
    for (const auto& [resource, nominal] : quota.nominal) {
      rows.push(Json::object({{"cluster", worker.name},
                              {"resource", resource},
                              {"nominal", nominal.approximate()},
                              {"reserved", amount_of(quota.reserved, resource).approximate()}}));
    }
  }
  return rows;
}

}  // namespace

Json fleet_view(const HubListings& hub, const std::map<Key, Cohort>& cohorts) {
  const report::StatusReport status = hub.status();
  Json view = Json::object({{"status", status.encode()},
                            {"workerQuota", quota_by_worker(status)},
                            {"use", use_by_cluster(hub.workloads.items)}});
  for (const char* list : {"cohorts", "clusterQueues", "localQueues"})
    view.edit(list) = Json::array();
  for (const auto& [key, cohort] : cohorts) {
    view.edit("cohorts").push(Json::object({{"name", key.name},
                                            {"parent", cohort.spec.parent},
                                            {"quota", quota_rows(cohort.spec.groups, {})}}));
  }
  for (const auto& [key, queue] : hub.cluster_queues.items) {
    view.edit("clusterQueues")
        .push(Json::object(
            {{"name", key.name},
             {"cohort", queue.spec.cohort},
             {"quota", quota_rows(queue.spec.groups, queue.status["flavorsReservation"])}}));
  }
  for (const auto& [key, queue] : hub.local_queues.items)
    view.edit("localQueues").push(local_queue_view(queue));
  return view;
}

}  // namespace kferry::kubectl::console

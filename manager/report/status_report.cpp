#include "manager/report/status_report.h"

#include <algorithm>

#include "common/api/names.h"
#include "manager/report/job_view.h"

namespace kferry::report {
namespace {

WorkerStatus status_of(const MultiKueueCluster& cluster) {
  WorkerStatus status{.name = cluster.meta.key.name,
                      .connection = "Unknown",
                      .summary = WorkerSummary::of(cluster.conditions)};
  if (const Condition* active = cluster.conditions.find(condition::kActive)) {
    status.connection = active->status ? kConnected : "Disconnected";
    status.since = active->since;
    if (!active->status) status.problems.push_back(active->message);
  }
  // It is from before the connection was lost.
  if (status.connection != kConnected) status.summary.quota = {};
  if (cluster.is_cordoned()) status.service = cluster.is_drained() ? "Drained" : "Cordoned";
  for (const std::string_view type : {condition::kUnverified, condition::kSweepHeld}) {
    if (const Condition* problem = cluster.conditions.if_true(type))
      status.problems.push_back(problem->message);
  }
  return status;
}

QueueStatus state_of(const Meta& queue, StopPolicy stop, const Json& stored) {
  QueueStatus status{.name = queue.key.name, .state = "Unknown"};
  const Conditions conditions = Conditions::decode(stored["conditions"]);
  if (stop != StopPolicy::None) {
    status.state = "Stopped";
  } else if (const Condition* active = conditions.find(condition::kActive)) {
    status.state = active->status ? "Active" : "Inactive";
    if (!active->status) status.problem = active->message;
  }
  return status;
}

QueueStatus status_of(const ClusterQueue& queue, const HubObjects& hub) {
  QueueStatus status = state_of(queue.meta, queue.spec.stop, queue.status);
  status.quota.add(queue);
  status.federated = std::ranges::any_of(queue.spec.checks, [&](const CheckRule& rule) {
    const auto check = hub.checks.find({.name = rule.name});
    return check != hub.checks.end() && check->second.is_multikueue();
  });
  return status;
}

// Both lists are in the order of their names.
template <typename Status>
Status* named(std::vector<Status>& all, const std::string& name) {
  const auto found = std::ranges::lower_bound(all, name, {}, &Status::name);
  return found != all.end() && found->name == name ? &*found : nullptr;
}

void count_on_workers(const Workload& workload, std::vector<WorkerStatus>& workers) {
  const DispatchState& dispatch = workload.status.dispatch;
  if (WorkerStatus* worker = named(workers, dispatch.cluster)) {
    ++worker->running;
    if (worker->service == "Drained") worker->service = "Draining";
  }
  if (!is_on_offer(workload)) return;
  for (const std::string& name : workload.status.nominated_clusters) {
    const auto verdict = std::ranges::find(dispatch.verdicts, name, &Verdict::cluster);
    const bool has_rejected =
        verdict != dispatch.verdicts.end() && verdict->answer == Answer::Rejected;
    WorkerStatus* worker = named(workers, name);
    if (worker != nullptr && !has_rejected) ++worker->waiting;
  }
}

void count_in_queue(const Workload& workload, const HubObjects& hub, StatusReport& report) {
  const WorkloadStatus& status = workload.status;
  const auto local = hub.local_queues.find({workload.meta.key.ns, workload.spec.queue_name});
  const std::string behind = local != hub.local_queues.end() ? local->second.cluster_queue : "";
  const bool is_paused = !workload.spec.active ||
                         status.conditions.reason(condition::kQuotaReserved) == phase::kOnHold;
  if (is_paused && !status.admitted()) return;
  const std::string& cluster_queue = status.admission ? status.admission->cluster_queue : behind;
  QueueStatus* queue =
      named(report.queues, hub.ns.empty() ? cluster_queue : workload.spec.queue_name);
  if (queue == nullptr) {
    report.without_queue += status.admitted() ? 0 : 1;
  } else if (status.admitted()) {
    ++queue->running;
  } else {
    ++(is_on_offer(workload) ? queue->offered : queue->pending);
    queue->oldest = std::min(workload.meta.created, queue->oldest.value_or(WallTime::max()));
  }
}

Json encode_quota(const QuotaUse& quota) {
  Json json = Json::object();
  for (const auto& [name, nominal] : quota.nominal) {
    json.edit(name) = Json::object({{"nominal", nominal.format(name)},
                                    {"reserved", amount_of(quota.reserved, name).format(name)}});
  }
  return json;
}

Json encode_time(const std::optional<WallTime>& time) {
  return time ? Json(format_time(*time)) : Json();
}

}  // namespace

StatusReport StatusReport::of(const HubObjects& hub) {
  StatusReport report{.ns = hub.ns};
  for (const auto& [key, queue] : hub.local_queues) {
    if (key.ns == hub.ns) report.queues.push_back(state_of(queue.meta, queue.stop, queue.status));
  }
  for (const auto& [key, cluster] : hub.workers) report.workers.push_back(status_of(cluster));
  for (const auto& [key, queue] : hub.cluster_queues)
    report.queues.push_back(status_of(queue, hub));
  for (const auto& [key, workload] : hub.workloads) {
    if (workload.status.finished()) continue;
    count_on_workers(workload, report.workers);
    count_in_queue(workload, hub, report);
    if (const std::optional<Hold> hold = Hold::of(workload.status.conditions))
      report.holds.emplace(qualified_job_name(workload), *hold);
    if (!waits_on_lost_worker(workload)) continue;
    const std::string worker = cluster_of(workload);
    if (hub.has_all_workers || hub.workers.contains({.name = worker}))
      ++report.lost_workers[worker];
  }
  return report;
}

Json StatusReport::encode() const {
  Json json = Json::object({{"workers", Json::array()},
                            {"queues", Json::array()},
                            {"lostWorkers", Json::array()},
                            {"holds", Json::array()},
                            {"jobsWithoutQueue", static_cast<int64_t>(without_queue)}});
  json.set_nonempty("namespace", ns);
  for (const WorkerStatus& each : workers) {
    json.edit("workers").push(Json::object({{"name", each.name},
                                            {"connection", each.connection},
                                            {"since", encode_time(each.since)},
                                            {"service", each.service},
                                            {"version", each.summary.version},
                                            {"quota", encode_quota(each.summary.quota)},
                                            {"running", each.running},
                                            {"waiting", each.waiting},
                                            {"problems", Json::of(each.problems)}}));
  }
  for (const auto& [name, jobs] : lost_workers) {
    json.edit("lostWorkers")
        .push(Json::object({{"name", name},
                            {"jobs", static_cast<int64_t>(jobs)},
                            {"command", abandon_command(name)}}));
  }
  for (const auto& [job, hold] : holds)
    json.edit("holds").push(hold.encode().set_nonempty("job", job));
  for (const QueueStatus& each : queues) {
    json.edit("queues").push(
        Json::object({{"name", each.name},
                      {"state", each.state},
                      {"federated", ns.empty() ? Json(each.federated) : Json()},
                      {"quota", encode_quota(each.quota)},
                      {"running", each.running},
                      {"offered", each.offered},
                      {"pending", each.pending},
                      {"oldest", encode_time(each.oldest)},
                      {"problem", each.problem}}));
  }
  return json;
}

}  // namespace kferry::report

#include "e2e/simulation/invariant_checker.h"

#include <algorithm>

#include "common/api/names.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

using Change = FakeServer::Change;

const Json& condition_of(const Json& object, std::string_view type) {
  return find_condition(object["status"]["conditions"], type);
}

bool holds_quota(const Json& workload) {
  return workload["status"]["admission"].is_object() &&
         !has_condition(workload, condition::kFinished);
}

int64_t cpus_held_by(const Json& workload) {
  const Json& pod_set = workload.at("spec.podSets").item(0);
  const Json& cpu = pod_set.at("template.spec.containers").item(0).at("resources.requests.cpu");
  const int64_t spare = workload.at("status.reclaimablePods").item(0)["count"].integer();
  return parse_integer(cpu.str()).value_or(0) * (pod_set["count"].integer() - spare);
}

bool is_held(const Json& job) {
  return job["spec"]["suspend"].flag() || !job["spec"]["schedulingGates"].empty();
}

// A Job's Pod keeps this label even when it is orphaned.
bool is_bare(const Json& pod) {
  return label_of(pod, "batch.kubernetes.io/controller-uid").empty();
}

std::string name_of(const FakeCluster& site, const Json& object) {
  return fmt::format("{} {} on {}", object["kind"].str(), key_of(object).name, site.name);
}

}  // namespace

void InvariantChecker::check_sent(const Write& write) {
  const kube::Request& request = write.request;
  if (request.body.contains(kToken)) {
    timeline_.violate("credentials", write.sender.name + " writes a token to " + request.path);
  }
  if (request.path.contains("/leases")) return;
  last_write = timeline_.elapsed();
  last_written = request.path;
}

void InvariantChecker::check(const FakeCluster& site, const Change& change, const Write* write) {
  const std::string& kind = change.collection;
  if (kind == kinds::kLease.plural || kind == kinds::kEvent.plural) return;
  if (write != nullptr) check_ownership(site, change, *write);
  deletions.check(site, change, write);
  if (change.after.is_null()) return;
  if (kind == kinds::kWorkload.plural) check_workload(site, change, write);
  if (kind == kinds::kJob.plural || kind == kinds::kPod.plural) check_job(site, change);
}

void InvariantChecker::check_ownership(const FakeCluster& site, const Change& change,
                                       const Write& write) {
  if (change.before.is_null()) return;
  // An agent queues the Workloads of other hubs too.
  const bool allowed =
      &write.sender.home != &site
          ? label_of(change.before, label::kOrigin) == kOurOrigin
          : label_of(change.before, kStrangerLabel).empty() ||
                (change.collection == kinds::kWorkload.plural && !change.after.is_null());
  if (allowed) return;
  timeline_.violate("strangers",
                    fmt::format("{} changes {}", write.sender.name, name_of(site, change.before)));
}

void InvariantChecker::check_workload(const FakeCluster& site, const Change& change,
                                      const Write* write) {
  if (!holds_quota(change.after)) {
    admitted_late_.erase({site.name, uid_of(change.after)});
  } else if (!holds_quota(change.before)) {
    if (write != nullptr && write->sent < site.term_began) {
      timeline_.note("admission by an earlier leader", name_of(site, change.after));
      admitted_late_.emplace(site.name, uid_of(change.after));
    }
    check_quota(site, change.after);
  }
  const Json& before = change.before["status"]["clusterName"];
  const Json& after = change.after["status"]["clusterName"];
  if (!after.empty() && ((!before.empty() && before != after) ||
                         !change.after["status"]["nominatedClusterNames"].empty())) {
    timeline_.violate("valid",
                      "the CRD refuses this clusterName of " + name_of(site, change.after));
  }
  if (before.empty() && !after.empty()) check_start(site, change.after);
  if (site.is_hub() && write != nullptr) check_loss(site, change, *write);
  if (site.is_hub() && write != nullptr) check_hold(site, change);
  note_outcomes(site, change);
}

void InvariantChecker::check_quota(const FakeCluster& site, const Json& admitted) {
  const std::string& queue = admitted.at("status.admission.clusterQueue").str();
  int64_t held = 0;
  for (const auto& [key, each] : site.server.objects(kinds::kWorkload.plural)) {
    const Json& workload = each->json;
    if (admitted_late_.contains({site.name, uid_of(workload)})) continue;
    if (holds_quota(workload) && workload.at("status.admission.clusterQueue").str() == queue) {
      held += cpus_held_by(workload);
    }
  }
  const int64_t quota = !site.is_hub()     ? kWorkerQuota
                        : queue == "local" ? kLocalQuota
                                           : kFederatedQuota;
  if (held <= quota) return;
  timeline_.violate("quota", fmt::format("with {}, queue {} holds {} of {} CPUs",
                                         name_of(site, admitted), queue, held, quota));
}

// A worker holds quota only for a copy that waits, and no copy is left over.
void InvariantChecker::check_hold(const FakeCluster& site, const Change& change) {
  const Json& workload = change.after;
  if (!has_condition(workload, condition::kHold) || change.before["status"] == workload["status"])
    return;
  timeline_.note(holds_quota(workload) ? "hold on a worker" : "hold on the hub's quota",
                 key_of(workload).name);
  if (has_condition(workload, condition::kFinished) ||
      has_condition(workload, condition::kAdmitted) || is_deleting(workload) ||
      !workload["spec"]["active"].flag(true))
    timeline_.violate("holds", name_of(site, workload) + " no longer waits, and keeps its hold");
}

void InvariantChecker::check_start(const FakeCluster& site, const Json& workload) {
  if (admitted_late_.erase({site.name, uid_of(workload)}) > 0) check_quota(site, workload);
}

// Only this excuses a second run, so it is held against the network's own account.
void InvariantChecker::check_loss(const FakeCluster& hub, const Change& change,
                                  const Write& write) {
  if (condition_of(change.after, condition::kDispatched)["reason"].str() != "WorkerLost") return;
  const std::string worker = recorded_worker(change.before);
  if (worker.empty() || !recorded_worker(change.after).empty()) return;
  const auto is_long_enough = [&](const std::pair<Duration, Duration>& gap) {
    return gap.first + setting_.worker_lost_timeout <= write.sent + 1s &&
           gap.second >= write.sent - 1s;
  };
  Life& life = lives_[work_of(change.after.at("spec.podSets").item(0))];
  life.given_up.insert(worker);
  life.may_have_lost_progress = true;
  if (life.abandoned.contains(worker)) {
    timeline_.note("given up on an operator's word", worker);
    return;
  }
  if (setting_.waits_for_lost_workers() ||
      std::ranges::none_of(write.sender.contacts[worker].gaps, is_long_enough)) {
    timeline_.violate("patience",
                      fmt::format("{} gives up {} too soon", name_of(hub, change.after), worker));
  }
  timeline_.note(setting_.on_worker_lost == "Fence" ? "given up under Fence" : "given up", worker);
}

void InvariantChecker::abandoned(const Json& workload) {
  lives_[work_of(workload.at("spec.podSets").item(0))].abandoned.insert(recorded_worker(workload));
}

void InvariantChecker::check_job(const FakeCluster& site, const Change& change) {
  const Json& job = change.after;
  const bool is_pod = change.collection == kinds::kPod.plural;
  if (is_pod && site.is_hub() &&
      condition_of(job, "PodScheduled")["reason"].str() == "Unschedulable") {
    timeline_.violate("unschedulable", name_of(site, job) + " is Unschedulable");
  }
  if (is_pod && !is_bare(job)) return;
  if (is_held(change.before) && !is_held(job)) {
    for (const auto& [key, workload] : site.server.objects(kinds::kWorkload.plural)) {
      if (owner_of(workload->json) == uid_of(job)) check_start(site, workload->json);
    }
  }
  for (const std::string_view counter : {"succeeded", "failed"}) {
    if (job["status"][counter].integer() >= change.before["status"][counter].integer()) continue;
    timeline_.violate("valid", fmt::format("{} of {} falls", counter, name_of(site, job)));
  }
  if (has_ended(change.before) &&
      (!has_ended(job) || has_succeeded(job) != has_succeeded(change.before))) {
    timeline_.violate("finished", "the end of " + name_of(site, job) + " is taken back");
  }
  if (has_ended(change.before) || !has_ended(job)) return;
  Life& life = lives_[work_of(job)];
  // An end that comes after a deletion may have been caused by it.
  if (!is_deleting(job) && life.finished_on.empty()) life.finished_on = site.name;
  if (!site.is_hub()) return;
  timeline_.note(has_succeeded(job) ? "success" : "failure", key_of(job).name);
  if (has_succeeded(job) && life.successes < job["spec"]["completions"].integer(1)) {
    timeline_.violate("strangers", name_of(site, job) + " shows a success that is not its own");
  }
  const bool is_counted = !is_pod && !is_deleting(job) && !life.may_have_lost_progress;
  if (is_counted && (job["status"]["succeeded"].integer() != life.successes ||
                     job["status"]["failed"].integer() != life.failures)) {
    timeline_.violate("progress",
                      fmt::format("{} ends with other counts than {} successes and {} failures",
                                  name_of(site, job), life.successes, life.failures));
  }
}

void InvariantChecker::note_outcomes(const FakeCluster& site, const Change& change) {
  const auto turns = [&](std::string_view type, std::string_view reason) {
    return condition_of(change.after, type)["reason"].str() == reason &&
           condition_of(change.before, type)["reason"].str() != reason;
  };
  const std::string& name = change.after["metadata"]["name"].str();
  if (turns(condition::kEvicted, "Preempted")) {
    timeline_.note(site.is_hub() ? "preemption on the hub" : "preemption on a worker", name);
  }
  if (turns(condition::kEvicted, "PodsReadyTimeout")) timeline_.note("readiness timeout", name);
  if (turns(condition::kEvicted, "HubLeaseLapsed")) timeline_.note("fenced", name);
  if (turns(condition::kDispatched, "Rejected")) timeline_.note("rejection by all", name);
  if (turns(condition::kDispatched, "OnHub")) timeline_.note("fallback", name);
  if (turns(condition::kDispatched, "WorkerLost") && setting_.waits_for_lost_workers()) {
    timeline_.note("waiting for a lost worker", name);
  }
}

// Whether what runs on this site may do so beside another run.
bool InvariantChecker::may_overlap(const Life& life, const FakeCluster& site) const {
  // An agent needs its caches back, which may take one back-off, within the hub's margin.
  constexpr Duration kBackOffAndMargin = 30s + 30s;
  return life.given_up.contains(site.name) &&
         (setting_.on_worker_lost == "Redispatch" || life.abandoned.contains(site.name) ||
          (setting_.on_worker_lost == "Fence" &&
           site.troubled_until + kBackOffAndMargin + kGracePeriod > timeline_.elapsed()));
}

void InvariantChecker::pod_started(const FakeCluster& site, const Json& pod) {
  const Run run{&site, work_of(pod), owner_of(pod)};
  Life& life = lives_[run.work];
  const std::string name = name_of(site, pod);
  if (++life.starts > 1 && is_bare(pod))
    timeline_.violate("finished", name + " runs a second time");
  if (!is_bare(pod) && !life.finished_on.empty() && life.given_up.empty()) {
    timeline_.violate("finished",
                      fmt::format("{} starts, though its job ended on {}", name, life.finished_on));
  }
  if (const auto index = index_of(pod); index && !life.may_have_lost_progress) {
    if (life.completed_indexes.contains(*index))
      timeline_.violate("progress",
                        fmt::format("{} runs index {}, which has completed", name, *index));
    if (!life.completed_indexes.empty() && life.first_job != run.job)
      timeline_.note("sweep that is resumed", name);
  }
  if (life.starts == 1) life.first_job = run.job;
  if (life.first_job != run.job) timeline_.note("run by a later attempt", name);
  for (const auto& [key, other] : running_) {
    const bool same_job = other.job == run.job || run.job.empty();
    if (other.work != run.work || (other.site == &site && same_job)) continue;
    if (may_overlap(life, *other.site) || may_overlap(life, site)) {
      timeline_.note("second run that the policy allows", name);
    } else {
      timeline_.violate("once",
                        fmt::format("{} starts while it runs on {}", name, other.site->name));
    }
  }
  running_[{site.name, uid_of(pod)}] = run;
}

void InvariantChecker::pod_stopped(const FakeCluster& site, const std::string& uid) {
  running_.erase({site.name, uid});
}

void InvariantChecker::pod_ended(const Json& pod, bool success) {
  // No Job counts a Pod that it has told to stop.
  if (is_deleting(pod) && !is_bare(pod)) return;
  Life& life = lives_[work_of(pod)];
  ++(success ? life.successes : life.failures);
  if (const auto index = index_of(pod); index && success) life.completed_indexes.insert(*index);
}

std::string leftover_in(const FakeCluster& site) {
  for (const Kind* kind : {&kinds::kJob, &kinds::kPod, &kinds::kWorkload}) {
    for (const auto& [key, each] : site.server.objects(kind->plural)) {
      const Json& object = each->json;
      if (!label_of(object, kStrangerLabel).empty()) continue;
      const bool ended = has_ended(object) || has_condition(object, condition::kFinished);
      if (ended && !is_deleting(object) && !has_condition(object, condition::kHold) &&
          object["metadata"]["finalizers"].empty() && label_of(object, label::kOrigin).empty()) {
        continue;
      }
      return fmt::format("{} is left: {}", name_of(site, object), summary_of(object));
    }
  }
  for (const auto& [key, record] : site.server.objects(kinds::kConfigMap.plural)) {
    if (!key.name.starts_with("kferry-usage")) return name_of(site, record->json) + " is left";
  }
  for (const auto& [key, queue] : site.server.objects(kinds::kClusterQueue.plural)) {
    const Json& status = queue->json["status"];
    const Json& reserved = status["flavorsReservation"].item(0)["resources"].item(0)["total"];
    if (status["reservingWorkloads"].integer() + status["pendingWorkloads"].integer() > 0 ||
        reserved.str() != "0") {
      return fmt::format("{} is not empty: {}", name_of(site, queue->json), status.dump());
    }
  }
  return "";
}

}  // namespace kferry::simulation

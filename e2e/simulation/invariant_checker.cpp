#include "e2e/simulation/invariant_checker.h"

#include <algorithm>
#include <optional>

#include "common/api/names.h"
#include "e2e/simulation/objects.h"
#include "e2e/simulation/outcomes.h"

namespace kferry::simulation {
namespace {

using Change = FakeServer::Change;

bool is_held(const Json& job) {
  return job["spec"]["suspend"].flag() || !job["spec"]["schedulingGates"].empty();
}

// A Job's Pod keeps this label even when it is orphaned.
bool is_bare(const Json& pod) {
  return label_of(pod, "batch.kubernetes.io/controller-uid").empty() && !is_replica(pod);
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
  // A loop without a back-off would take a minute of real time to use up the story's patience.
  constexpr int64_t kMostWrites = 10'000;
  if (++writes_ == kMostWrites)
    timeline_.violate("settles", "writes do not cease; the last was to " + last_written);
}

void InvariantChecker::check(const FakeCluster& site, const Change& change, const Write* write) {
  const std::string& kind = change.collection;
  if (kind == kinds::kLease.plural || kind == kinds::kEvent.plural) return;
  if (write != nullptr) check_ownership(site, change, *write);
  if (site.is_hub() && kind == kinds::kConfigMap.plural) deletions.check(site, change, write);
  if (!is_about_work(change)) return;
  deletions.check(site, change, write);
  if (change.after.is_null()) return;
  if (kind == kinds::kWorkload.plural) check_workload(site, change, write);
  if (is_held(change.before) && !is_held(change.after))
    quotas_.job_started(site, work_of(change.after));
  if (kind == kinds::kJob.plural) check_job(site, change);
  if (kind == kinds::kPod.plural) check_pod(site, change, write);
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
  quotas_.check(site, change, write);
  const Json& before = change.before["status"]["clusterName"];
  const Json& after = change.after["status"]["clusterName"];
  if (!after.empty() && ((!before.empty() && before != after) ||
                         !change.after["status"]["nominatedClusterNames"].empty())) {
    timeline_.violate("valid",
                      "the CRD refuses this clusterName of " + name_of(site, change.after));
  }
  if (site.is_hub() && write != nullptr) check_loss(site, change, *write);
  if (site.is_hub() && write != nullptr) check_hold(site, change);
  if (site.is_hub()) check_group_end(site, change);
  note_outcomes(timeline_, setting_, site, change);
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

void InvariantChecker::check_group_end(const FakeCluster& hub, const Change& change) {
  const Json& workload = change.after;
  if (workload["metadata"]["annotations"][annotation::kIsGroupWorkload].is_null() ||
      !has_outcome(workload) || has_outcome(change.before))
    return;
  Life& life = lives_[work_of(workload)];
  const auto remains = [&](const auto& pod) {
    return work_of(pod.second->json) == work_of(workload) && !is_deleting(pod.second->json);
  };
  // An end that comes after a deletion may have been caused by it.
  if (std::ranges::any_of(hub.server.objects(kinds::kPod.plural), remains))
    life.finished_on = hub.name;
  if (condition_of(workload, condition::kFinished)["reason"].str() != "Succeeded") return;
  timeline_.note("group that succeeded", key_of(workload).name);
  int64_t size = 0;
  for (const Json& pod_set : workload["spec"]["podSets"].items())
    size += pod_set["count"].integer();
  if (life.successes >= size) return;
  timeline_.violate("progress", fmt::format("{} succeeds with {} of its {} Pods",
                                            name_of(hub, workload), life.successes, size));
}

// Only this excuses a second run, so it is held against the network's own account.
void InvariantChecker::check_loss(const FakeCluster& hub, const Change& change,
                                  const Write& write) {
  const auto is_evicted_for_loss = [](const Json& workload) {
    return has_condition(workload, condition::kEvicted) &&
           condition_of(workload, condition::kEvicted)["message"].str().contains("remote lost");
  };
  // Pods that cannot run again fail where they are, and their Workload goes on naming the worker.
  const bool gives_up =
      recorded_worker(change.after).empty()
          ? condition_of(change.after, condition::kDispatched)["reason"].str() == "WorkerLost"
          : is_evicted_for_loss(change.after) && !is_evicted_for_loss(change.before);
  const std::string worker = recorded_worker(change.before);
  if (!gives_up || worker.empty()) return;
  const auto is_long_enough = [&](const std::pair<Duration, Duration>& gap) {
    return gap.first + setting_.worker_lost_timeout <= write.sent + 1s &&
           gap.second >= write.sent - 1s;
  };
  Life& life = lives_[work_of(change.after)];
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
  lives_[work_of(workload)].abandoned.insert(recorded_worker(workload));
}

void InvariantChecker::check_pod(const FakeCluster& site, const Change& change,
                                 const Write* write) {
  const Json& pod = change.after;
  const std::string& reason = condition_of(pod, "PodScheduled")["reason"].str();
  if (site.is_hub() && (is_held(pod) ? reason != "SchedulingGated" : reason == "Unschedulable")) {
    timeline_.violate("unschedulable",
                      fmt::format("{} has PodScheduled with \"{}\"", name_of(site, pod), reason));
  }
  if (is_held(change.before) && !is_held(pod) && pod["status"]["phase"].str() == "Running")
    timeline_.violate("strangers", name_of(site, pod) + " is ungated while it shows another's run");
  if (is_bare(pod)) {
    check_job(site, change);
  } else if (write != nullptr && !is_held(pod) && has_ended(pod) && !has_ended(change.before)) {
    // A daemon fails a Pod that waits for a node which was replaced, and its Job counts that.
    pod_ended(pod, false);
  }
}

void InvariantChecker::check_job(const FakeCluster& site, const Change& change) {
  const Json& job = change.after;
  for (const std::string_view counter : {"succeeded", "failed"}) {
    if (job["status"][counter].integer() >= change.before["status"][counter].integer()) continue;
    timeline_.violate("valid", fmt::format("{} of {} falls", counter, name_of(site, job)));
  }
  if (has_ended(change.before) &&
      (!has_ended(job) || has_succeeded(job) != has_succeeded(change.before))) {
    timeline_.violate("finished", "the end of " + name_of(site, job) + " is taken back");
  }
  if (!has_ended(change.before) && has_ended(job)) check_end(site, job);
}

void InvariantChecker::check_end(const FakeCluster& site, const Json& job) {
  const bool is_pod = job["kind"].str() == kinds::kPod.name;
  Life& life = lives_[unit_of(job)];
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
  // An orphan still bears the UID of its Job.
  const Run run{
      &site, work_of(pod),
      owner_of(pod).empty() ? label_of(pod, "batch.kubernetes.io/controller-uid") : owner_of(pod)};
  Life& life = lives_[run.work];
  const std::string name = name_of(site, pod);
  quotas_.pod_started(site, pod);
  note_start(timeline_, site, pod);
  const bool is_member = unit_of(pod) != run.work;
  ++life.starts;
  if ((is_member ? ++lives_[unit_of(pod)].starts : life.starts) > 1 && is_bare(pod))
    timeline_.violate("finished", name + " runs a second time");
  if ((is_member || !is_bare(pod)) && !life.finished_on.empty() && life.given_up.empty()) {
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
  check_overlap(run, pod);
  running_[{site.name, uid_of(pod)}] = run;
}

void InvariantChecker::check_overlap(const Run& run, const Json& pod) {
  const FakeCluster& site = *run.site;
  const Life& life = lives_[run.work];
  const std::optional<int64_t> group_size =
      parse_integer(pod["metadata"]["annotations"][annotation::kGroupSize].str());
  int64_t together = 1;
  for (const auto& [key, other] : running_) {
    if (other.work != run.work) continue;
    if (other.site == &site && (other.job == run.job || run.job.empty())) {
      ++together;
    } else if (may_overlap(life, *other.site) || may_overlap(life, site)) {
      timeline_.note("second run that the policy allows", name_of(site, pod));
    } else {
      timeline_.violate("once", fmt::format("{} starts while it runs on {}", name_of(site, pod),
                                            other.site->name));
    }
  }
  if (group_size && together > *group_size) {
    timeline_.violate("quota", fmt::format("with {}, a group of {} runs {} Pods",
                                           name_of(site, pod), *group_size, together));
  }
}

int64_t InvariantChecker::pods_running(const std::string& work) const {
  return std::ranges::count_if(running_,
                               [&](const auto& each) { return each.second.work == work; });
}

void InvariantChecker::pod_stopped(const FakeCluster& site, const std::string& uid) {
  running_.erase({site.name, uid});
}

void InvariantChecker::pod_ended(const Json& pod, bool success) {
  // No Job counts a Pod that it has told to stop.
  if (is_deleting(pod) && !is_bare(pod)) return;
  Life& life = lives_[work_of(pod)];
  ++(success ? life.successes : life.failures);
  if (success && unit_of(pod) != work_of(pod)) ++lives_[unit_of(pod)].successes;
  if (const auto index = index_of(pod); index && success) life.completed_indexes.insert(*index);
}

}  // namespace kferry::simulation

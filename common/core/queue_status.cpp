#include "common/core/queue_status.h"

#include <algorithm>

#include "common/api/names.h"

namespace kferry::core {
namespace {

using scheduler::Explanation;
using scheduler::QueueUsage;

// A busy queue's counts change with every job, and are written at most this often.
constexpr Duration kStatusInterval = 1s;

// Somebody is likely to be waiting for a queue that is not active yet.
template <typename Queue>
Duration status_delay(const Queue* queue) {
  const bool active =
      queue != nullptr && condition_is_true(queue->status["conditions"], condition::kActive);
  return active ? kStatusInterval : kStatusInterval / 20;
}

Json flavor_usage(const Kind& kind, const ClusterQueue* queue, const scheduler::Usage& usage) {
  Json flavors;
  if (queue == nullptr) return flavors;
  for (const ResourceGroup& group : queue->spec.groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      Json resources = Json::array();
      for (const auto& [name, quota] : flavor.resources) {
        const Quantity total = scheduler::amount_in(usage, {flavor.flavor, name});
        Json entry = Json::object({{"name", name}, {"total", total.format(name)}});
        if (&kind == &kinds::kClusterQueue) {
          entry.edit("borrowed") = std::max(total - quota.nominal, Quantity{}).format(name);
        }
        resources.push(std::move(entry));
      }
      flavors.push(Json::object({{"name", flavor.flavor}, {"resources", std::move(resources)}}));
    }
  }
  return flavors;
}

// The shares are absent without fair sharing.
Json fair_sharing(std::optional<int64_t> share) {
  return share ? Json::object({{"weightedShare", *share}}) : Json();
}

// A sample that changes nothing is not worth a write.
void show_past_usage(Json& status, const scheduler::PastUsage& past) {
  Json consumed = past.encode();
  Json& shown = status.edit_at("fairSharing.admissionFairSharingStatus");
  if (shown["consumedResources"] == consumed) return;
  shown = Json::object({{"consumedResources", std::move(consumed)},
                        {"lastUpdate", format_time(past.sampled_at.value_or(WallTime{}))}});
  status.edit_at("fairSharing.weightedShare") = 0;
}

// `status` is the stored one, with what is particular to the kind already changed.
template <typename Queue>
Plan write_status(const Queue& queue, Json status, const ClusterQueue* quotas,
                  const QueueUsage& tally, const Explanation& activity, WallTime now) {
  Conditions conditions = Conditions::decode(queue.status["conditions"]);
  conditions.set(condition::kActive, activity.reason == "Ready", activity.reason, activity.message,
                 now, queue.meta.generation);
  status.edit("conditions") = conditions.encode();
  status.edit("pendingWorkloads") = tally.pending;
  status.edit("reservingWorkloads") = tally.reserving;
  status.edit("admittedWorkloads") = tally.admitted;
  status.edit("flavorsReservation") = flavor_usage(Queue::kKind, quotas, tally.reserved_usage);
  status.edit("flavorsUsage") = flavor_usage(Queue::kKind, quotas, tally.admitted_usage);
  Json changes = merge_diff(queue.status, status);
  if (changes.empty()) return {};
  return {
      .actions = {patch_status(Queue::kKind, queue.meta, std::move(changes), "write the status")}};
}

Explanation activity_of(const LocalQueue& local, const ClusterQueue* queue,
                        const scheduler::Listers& listers) {
  if (local.stop != StopPolicy::None) return {"Stopped", "The LocalQueue is stopped"};
  if (queue == nullptr) {
    return {"ClusterQueueDoesNotExist",
            fmt::format("ClusterQueue {} doesn't exist", local.cluster_queue)};
  }
  if (listers.why_inactive(*queue)) {
    return {"ClusterQueueIsInactive",
            fmt::format("ClusterQueue {} is inactive", local.cluster_queue)};
  }
  return {"Ready", "Can submit new workloads"};
}

}  // namespace

QueueStatusController::QueueStatusController(const Caches& caches, scheduler::Scheduler& scheduler)
    : caches_(caches),
      scheduler_(scheduler),
      cohorts_(caches.cluster, {.decide = [this](const Key& key) { return decide_cohort(key); }}),
      cluster_queues_(caches.cluster,
                      {.decide = [this](const Key& key) { return decide_cluster_queue(key); }}),
      local_queues_(caches.cluster,
                    {.decide = [this](const Key& key) { return decide_local_queue(key); }}) {}

void QueueStatusController::enqueue(const scheduler::Changes& changes) {
  for (const Key& key : changes.cohorts) cohorts_.add_after(key, kStatusInterval);
  for (const Key& key : changes.cluster_queues)
    cluster_queues_.add_after(key, status_delay(caches_.cluster_queues.find(key)));
  for (const Key& key : changes.local_queues)
    local_queues_.add_after(key, status_delay(caches_.local_queues.find(key)));
}

Plan QueueStatusController::decide_cohort(const Key& key) {
  const Cohort* cohort = caches_.cohorts.find(key);
  if (cohort == nullptr) return {};
  const std::optional<int64_t> share = scheduler_.cohort_share(key.name);
  if (share == cohort->weighted_share) return {};
  const Json changes = Json::object({{"fairSharing", fair_sharing(share)}});
  return {.actions = {patch_status(kinds::kCohort, cohort->meta, changes, "write the status")}};
}

Plan QueueStatusController::decide_cluster_queue(const Key& key) {
  const ClusterQueue* queue = caches_.cluster_queues.find(key);
  if (queue == nullptr) return {};
  const QueueUsage& tally = scheduler_.cluster_queue_usage(key.name);
  const scheduler::Listers& listers = scheduler_.listers();
  const std::optional<Explanation> inactive = listers.why_inactive(*queue);
  // Whoever waits for a queue to turn active expects it to admit from then on.
  if (!inactive && listers.awaiting_finalizers.contains(key.name) &&
      !condition_is_true(queue->status["conditions"], condition::kActive))
    return {};
  const Explanation ready{"Ready", "Can admit new workloads"};
  Json status = queue->status;
  status.edit("fairSharing") = fair_sharing(scheduler_.cluster_queue_share(key.name));
  return write_status(*queue, std::move(status), queue, tally, inactive.value_or(ready),
                      caches_.cluster.now().wall);
}

Plan QueueStatusController::decide_local_queue(const Key& key) {
  const LocalQueue* queue = caches_.local_queues.find(key);
  if (queue == nullptr) return {};
  const QueueUsage& tally = scheduler_.local_queue_usage(key);
  const scheduler::Listers& listers = scheduler_.listers();
  const ClusterQueue* behind = listers.cluster_queues.named(queue->cluster_queue);
  const WallTime now = caches_.cluster.now().wall;
  Json status = queue->status;
  std::optional<Duration> next_sample;
  if (caches_.config.usage_sharing) {
    const auto [past, next] = scheduler_.sample_usage(*queue, now);
    show_past_usage(status, *past);
    next_sample = next - now;
  }
  Plan plan = write_status(*queue, std::move(status), behind, tally,
                           activity_of(*queue, behind, listers), now);
  plan.wake_after = next_sample;
  return plan;
}

}  // namespace kferry::core

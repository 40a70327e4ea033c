// Keeps a replacement, be it a slice or a Workload's own growth, in step with what it replaces.
#include "common/scheduler/cache.h"
#include "common/scheduler/growth.h"

namespace kferry::scheduler {

void SchedulerCache::update(const Key& key, Cached<Workload> workload) {
  std::shared_ptr<const Workload> growth = workload ? growth_of(*workload) : nullptr;
  const bool is_replaced = !replacements_.empty() && replacements_.contains(key);
  const std::optional<Key> replaced =
      workload && workload->status.admission ? workload->replaces() : std::nullopt;
  // Growth that was decided is built on the admission as it was.
  const WorkloadInfo* last =
      is_replaced && workloads_.contains(key) ? &workloads_.at(key) : nullptr;
  if (last != nullptr &&
      (!growth || last->workload->status.admission != workload->status.admission))
    put(growth_key_of(key), nullptr);
  put(key, std::move(workload));
  if (is_replaced) update_replacements_of(key);
  if (growth) put(growth_key_of(key), std::move(growth));
  if (replaced) update_replacements_of(*replaced);
}

const WorkloadInfo* SchedulerCache::replaced_by(const WorkloadInfo& info) const {
  const std::optional<Key> key = info.workload->replaces();
  const auto found = key && *key != *info.key ? workloads_.find(*key) : workloads_.end();
  if (found == workloads_.end()) return nullptr;
  const WorkloadInfo& replaced = found->second;
  return replaced.reservation && replaced.workload->status.admission &&
                 replaced.workload->spec.queue_name == info.workload->spec.queue_name
             ? &replaced
             : nullptr;
}

void SchedulerCache::link_replacement(const Key& key, const Workload* before,
                                      const Workload* after) {
  if (const std::optional<Key> replaced = before != nullptr ? before->replaces() : std::nullopt) {
    std::set<Key>& all = replacements_[*replaced];
    if (all.erase(key); all.empty()) replacements_.erase(*replaced);
  }
  if (const std::optional<Key> replaced = after != nullptr ? after->replaces() : std::nullopt)
    replacements_[*replaced].insert(key);
}

void SchedulerCache::update_replacements_of(const Key& key) {
  const auto all = replacements_.find(key);
  if (all == replacements_.end()) return;
  for (const Key& each : all->second) {
    if (each == growth_key_of(key)) continue;
    WorkloadInfo& info = workloads_.at(each);
    if (!info.reservation) {
      requeue(info);
      continue;
    }
    const WorkloadStatus& status = info.workload->status;
    usage_.apply(info, -1);
    count_usage(info, status.admission ? *status.admission : *info.decision.admission);
    usage_.apply(info, +1);
    if (!status.admitted() || replaced_by(info) == nullptr) continue;
    workloads_.at(key).decision.is_replaced = true;
    changes_.mark(workloads_.at(key));
  }
}

std::optional<Explanation> SchedulerCache::why_no_growth(const WorkloadInfo& info) const {
  const WorkloadInfo* replaced = replaced_by(info);
  if (replaced == nullptr) return {};
  if (replaced->queue != info.queue) {
    return Explanation{
        "Misconfigured",
        fmt::format("its LocalQueue no longer leads to ClusterQueue {}, where it runs",
                    replaced->queue->key.name)};
  }
  if (info.workload->meta.key == *info.key) return {};
  for (const std::string& name :
       required_checks(*info.queue->object, *replaced->workload->status.admission)) {
    const AdmissionCheck* check = listers_.checks.named(name);
    if (check != nullptr && check->is_multikueue()) continue;
    return Explanation{"AdmissionCheck",
                       fmt::format("admission check {} has passed only the Pods that it has. "
                                   "Suspend and resume the job to run it at the new size",
                                   name)};
  }
  return {};
}

}  // namespace kferry::scheduler

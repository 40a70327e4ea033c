#include "common/queueing/job_caches.h"

#include <algorithm>

namespace kferry::queueing {

JobCaches::OfKind::OfKind(kube::Cluster& cluster, const jobs::Adapter& adapter,
                          const Selection& selection)
    : kind(adapter.traits.kind),
      cache(cluster,
            {.kind = &kind,
             .label = std::string(selection.label.empty() ? adapter.traits.label : selection.label),
             .label_value = selection.value},
            [&adapter](const Json& object) { return adapter.decode(object); }) {}

JobCaches::JobCaches(kube::Cluster& cluster, const Config& config, const Selection& selection) {
  for (const jobs::Adapter* adapter : jobs::enabled_adapters(config)) {
    if (adapter->traits.restartable || !selection.only_restartable)
      kinds_.emplace_back(cluster, *adapter, selection);
  }
  on_change([this](const Change& change) { index(change); });
}

void JobCaches::on_change(const std::function<void(const Change&)>& listener) {
  for (OfKind& each : kinds_) each.cache.on_change(listener);
}

void JobCaches::index(const Change& change) {
  if (change.before) {
    const auto [first, last] = by_workload_.equal_range(change.before->workload_key());
    const auto indexed = std::find_if(first, last, [&](const auto& entry) {
      return entry.second->meta.uid == change.before->meta.uid;
    });
    if (indexed != last) by_workload_.erase(indexed);
  }
  if (change.after) by_workload_.emplace(change.after->workload_key(), change.after);
}

std::vector<const jobs::Job*> JobCaches::naming(const Key& workload) const {
  std::vector<const jobs::Job*> found;
  for (auto [it, last] = by_workload_.equal_range(workload); it != last; ++it) {
    found.push_back(it->second.get());
  }
  return found;
}

const jobs::Job* JobCaches::find(const Kind& kind, const Key& key) const {
  for (const OfKind& each : kinds_) {
    if (&each.kind == &kind) return each.cache.find(key);
  }
  return nullptr;
}

const jobs::Job* JobCaches::find(const std::string& ns, const Owner& owner) const {
  for (const OfKind& each : kinds_) {
    const jobs::Job* job = owner.is(each.kind) ? each.cache.find({ns, owner.name}) : nullptr;
    if (job != nullptr && job->meta.uid == owner.uid) return job;
  }
  return nullptr;
}

bool JobCaches::follows(const Owner& owner) const {
  return std::ranges::any_of(kinds_, [&](const OfKind& each) { return owner.is(each.kind); });
}

std::vector<const jobs::Job*> JobCaches::all(const std::string& ns) const {
  std::vector<const jobs::Job*> found;
  for (const OfKind& each : kinds_) {
    std::ranges::copy(each.cache.all(ns), std::back_inserter(found));
  }
  return found;
}

}  // namespace kferry::queueing

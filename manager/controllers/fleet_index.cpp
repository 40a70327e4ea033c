#include "manager/controllers/fleet_index.h"

#include <algorithm>

namespace kferry::manager {

void WorkersByKey::add(const Key& key, const std::string& worker) {
  std::vector<Entry>& entries = entries_[KeyHash{}(key)];
  const auto found = std::ranges::find(entries, &worker, &Entry::worker);
  ++(found != entries.end() ? *found : entries.emplace_back(&worker)).count;
}

void WorkersByKey::remove(const Key& key, const std::string& worker) {
  const auto entries = entries_.find(KeyHash{}(key));
  if (entries == entries_.end()) return;
  const auto found = std::ranges::find(entries->second, &worker, &Entry::worker);
  if (found != entries->second.end() && --found->count == 0) entries->second.erase(found);
  if (entries->second.empty()) entries_.erase(entries);
}

void WorkersByKey::erase_worker(const std::string& worker) {
  for (auto& [hash, entries] : entries_)
    std::erase_if(entries, [&](const Entry& each) { return each.worker == &worker; });
  boost::unordered::erase_if(entries_, [](const auto& each) { return each.second.empty(); });
}

void WorkersByKey::append_to(std::vector<const std::string*>& workers, const Key& key) const {
  const auto entries = entries_.find(KeyHash{}(key));
  if (entries == entries_.end()) return;
  for (const Entry& each : entries->second) {
    if (std::ranges::count(workers, each.worker) == 0) workers.push_back(each.worker);
  }
}

void ChangeLog::note(const std::string& worker) {
  const auto [place, is_new] = places_.try_emplace(&worker);
  if (is_new) place->second = changes_.emplace(changes_.begin(), &worker, 0);
  changes_.splice(changes_.begin(), changes_, place->second);
  changes_.front().second = ++position_;
  if (position_ % kBatch == 0 && on_batch) on_batch();
}

std::vector<const std::string*> ChangeLog::since(uint64_t position) const {
  std::vector<const std::string*> workers;
  for (const auto& [worker, changed_at] : changes_) {
    if (changed_at <= position) break;
    workers.push_back(worker);
  }
  return workers;
}

}  // namespace kferry::manager

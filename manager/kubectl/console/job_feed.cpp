#include "manager/kubectl/console/job_feed.h"

namespace kferry::kubectl::console {
namespace {

// As `get -o json`, but the page adds the time since `runsSince` itself, so a row lasts.
std::string row_json(const report::JobView& job) {
  Json json = job.encode(job.runs_since.value_or(job.created));
  if (job.runs_since) json.edit("runsSince") = format_time(*job.runs_since);
  json.edit("why") = job.why();
  json.erase("message");
  return json.dump();
}

}  // namespace

void JobFeed::update(const std::map<Key, Workload>& workloads,
                     const report::FindOwner& find_owner) {
  // Only this thread writes, so it may read without the lock.
  std::vector<std::pair<Key, Row>> changed;
  for (const auto& [key, workload] : workloads) {
    Source source{workload.meta.version};
    for (const Owner* owner : report::owners_of(workload)) {
      const report::OwnerState* state = find_owner(key.ns, *owner);
      source.known_owners += state != nullptr ? 1 : 0;
      source.running_owners += state != nullptr && state->running == true ? 1 : 0;
    }
    const auto row = rows_.find(key);
    if (row != rows_.end() && row->second.source == source) continue;
    changed.emplace_back(
        key, Row{source, revision_ + 1, row_json(report::JobView::of(workload, find_owner))});
  }
  std::vector<Key> gone;
  for (const auto& [key, row] : rows_) {
    if (!workloads.contains(key)) gone.push_back(key);
  }
  if (changed.empty() && gone.empty()) return;

  const std::scoped_lock lock(mutex_);
  ++revision_;
  for (auto& [key, row] : changed) rows_[key] = std::move(row);
  for (const Key& key : gone) {
    rows_.erase(key);
    removals_.emplace_back(revision_, key);
  }
  for (; removals_.size() > kMostRemovals; removals_.pop_front())
    complete_since_ = removals_.front().first;
}

std::string JobFeed::changes_since(int64_t revision) const {
  const std::scoped_lock lock(mutex_);
  const bool is_whole = revision < complete_since_ || revision > revision_;
  std::string jobs;
  Json removed = Json::array();
  if (revision != revision_) {
    for (const auto& [key, row] : rows_) {
      if (is_whole || row.revision > revision) jobs += (jobs.empty() ? "" : ",") + row.json;
    }
    for (const auto& [removed_at, key] : removals_) {
      if (!is_whole && removed_at > revision && !rows_.contains(key)) removed.push(key.text());
    }
  }
  return fmt::format(R"({{"revision":{},"whole":{},"removed":{},"jobs":[{}]}})", revision_,
                     is_whole, removed.dump(), jobs);
}

}  // namespace kferry::kubectl::console

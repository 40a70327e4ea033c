// The list of jobs as the page reads it: all of it once, and from then on what has changed.
#pragma once

#include <deque>
#include <mutex>

#include "manager/report/job_view.h"

namespace kferry::kubectl::console {

// One thread may update it while others read.
class JobFeed {
 public:
  // A reader that has missed more deletions than this gets the whole list again.
  static constexpr size_t kMostRemovals = 10'000;

  void update(const std::map<Key, Workload>& workloads, const report::FindOwner& find_owner);
  // JSON with `revision`, `whole`, `jobs` and `removed`. Revision 0 asks for the whole list.
  std::string changes_since(int64_t revision) const;

 private:
  // What a job's view is made from.
  struct Source {
    uint64_t version = 0;
    size_t known_owners = 0;
    size_t running_owners = 0;

    bool operator==(const Source&) const = default;
  };

  struct Row {
    Source source;
    int64_t revision = 0;
    std::string json;
  };

  mutable std::mutex mutex_;
  std::map<Key, Row> rows_;
  std::deque<std::pair<int64_t, Key>> removals_;
  int64_t revision_ = 1;
  int64_t complete_since_ = 1;  // Every later removal is still known.
};

}  // namespace kferry::kubectl::console

// Which workers have anything of a job, and which have changed. With it, a job's pass costs the
// same among a thousand workers as among ten.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <list>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/api/meta.h"

namespace kferry::manager {

// From keys to the names of workers. It may give more than it was told, since it keeps only hashes.
class WorkersByKey {
 public:
  // The name must outlast the index. A worker is counted as often as it is added.
  void add(const Key& key, const std::string& worker);
  void remove(const Key& key, const std::string& worker);
  void erase(const Key& key) { entries_.erase(KeyHash{}(key)); }
  // Reads the whole index.
  void erase_worker(const std::string& worker);
  void append_to(std::vector<const std::string*>& workers, const Key& key) const;

 private:
  struct Entry {
    const std::string* worker = nullptr;
    int64_t count = 0;
  };

  boost::unordered_flat_map<size_t, std::vector<Entry>> entries_;
};

// The workers in the order of their last change.
class ChangeLog {
 public:
  // The name must outlast the log.
  void note(const std::string& worker);
  uint64_t position() const { return position_; }
  // Each once, however often it has changed.
  std::vector<const std::string*> since(uint64_t position) const;

  static constexpr uint64_t kBatch = 128;
  // Called after each batch of changes, from within the last.
  std::function<void()> on_batch;

 private:
  using Changes = std::list<std::pair<const std::string*, uint64_t>>;

  Changes changes_;
  std::unordered_map<const std::string*, Changes::iterator> places_;
  uint64_t position_ = 0;
};

// All its names are the keys of Workers::all.
struct FleetIndex {
  // By the key of a copy, be it a Workload or a job, and by the Workloads that a job names.
  WorkersByKey copies;
  // By Workload: where the manager remembers something of it, or expects it.
  WorkersByKey memories;
  ChangeLog room_changes;
};

}  // namespace kferry::manager

// The administrator's objects that admission depends on, and the questions asked of them.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "common/api/queues.h"
#include "common/api/workload.h"

namespace kferry::admission {

// A condition's reason and message.
struct Explanation {
  std::string reason;
  std::string message;

  bool operator==(const Explanation&) const = default;
};

template <typename T>
class Shelf {
 public:
  using Ptr = std::shared_ptr<const T>;

  const T* find(const Key& key) const {
    const auto found = objects_.find(key);
    return found != objects_.end() ? found->second.get() : nullptr;
  }
  const T* named(std::string_view name) const { return find({.name = std::string(name)}); }

  // A null object removes the key. Returns what was there before.
  Ptr put(const Key& key, Ptr object) {
    Ptr before = std::exchange(objects_[key], std::move(object));
    if (!objects_[key]) objects_.erase(key);
    return before;
  }

  const std::map<Key, Ptr>& all() const { return objects_; }

 private:
  std::map<Key, Ptr> objects_;
};

struct Catalog {
  Shelf<ClusterQueue> cluster_queues;
  Shelf<LocalQueue> local_queues;
  Shelf<ResourceFlavor> flavors;
  Shelf<AdmissionCheck> checks;
  Shelf<Namespace> namespaces;
  Shelf<PriorityClass> workload_priority_classes;
  Shelf<PriorityClass> pod_priority_classes;

  // The ClusterQueue behind a LocalQueue.
  const ClusterQueue* queue_behind(const Key& local_queue) const;
  // Where the Workload holds quota, or else where it waits.
  const ClusterQueue* queue_of(const Workload& workload) const;

  std::optional<Explanation> why_inactive(const ClusterQueue& queue) const;
  // The queue's MultiKueue check, which makes it a federated queue.
  const AdmissionCheck* multikueue_check(const ClusterQueue& queue) const;
  // A namespace that the cache has yet to show has at least the label that carries its name.
  StringMap namespace_labels(const std::string& name) const;
};

// The names of the checks that apply to the flavors of this admission.
std::vector<std::string> required_checks(const ClusterQueue& queue, const Admission& admission);

}  // namespace kferry::admission

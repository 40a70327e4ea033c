// The jobs of every enabled kind in one cluster, found by the Workload that they name.
#pragma once

#include <functional>
#include <list>

#include "common/api/queues.h"
#include "common/jobs/job_index.h"
#include "common/jobs/ray_children.h"
#include "common/kube/controller/cache.h"

namespace kferry::core {

class JobCaches {
 public:
  using Change = kube::Cache<jobs::Job>::Change;

  enum class Selection {
    Queued,
    StandIns,
    Copies  // On a worker, those with the configuration's origin, in the namespaces that are added.
  };

  JobCaches(kube::Cluster& cluster, const Config& config, Selection selection);

  // Of each object by itself, be it a member or a job that is not ours to queue.
  void on_change(const std::function<void(const Change&)>& listener);
  // Told each Workload whose job may have changed.
  void on_touch(std::function<void(const Key&)> listener) {
    touch_listeners_.push_back(std::move(listener));
  }

  // As it is, if it names none or that is missing.
  jobs::Job with_runtime(const jobs::Job& job) const;
  // Whole jobs, with their members or their runtime. Usually one, but several can name the same
  // prebuilt Workload. The pointers are good until the loop's next turn.
  std::vector<const jobs::Job*> naming(const Key& workload) const;
  // Also one of a kind whose Workloads another controller makes.
  const jobs::Job* owner_of(const Workload& workload) const;
  // The Workloads that the object belongs to.
  std::vector<Key> workloads_of(const jobs::Job& job) const;

  // These give objects by themselves.
  const jobs::Job* find(const Kind& kind, const Key& key) const;
  const jobs::Job* find(const std::string& ns, const Owner& owner) const;
  // Those that name a Workload themselves.
  std::vector<const jobs::Job*> all(const std::string& ns = "") const { return collect(ns, true); }
  std::vector<const jobs::Job*> all_but_idle(const std::string& ns = "") const {
    return collect(ns, false);
  }
  // Also those that are not ours to queue.
  std::vector<const jobs::Job*> all_of(const Kind& kind, const std::string& ns) const;
  std::vector<const jobs::Job*> choosing_clusters() const;

  // Null unless the owner's kind is enabled.
  const jobs::Adapter* adapter_of(const Owner& owner) const;
  // These four are as in kube::Cache. The kind must be enabled.
  std::vector<kube::Cluster::Feed*> add_namespace(const std::string& ns);
  void remove_namespace(const std::string& ns);
  kube::Reflector& reflector(const Kind& kind, const std::string& ns = "");
  size_t kinds_with_list_error(const std::string& ns = "") const;
  // An object of this kind has been heard of, so if the server lacked the kind, it has it now.
  void expect(const Owner& type, WallTime now);

 private:
  struct OfKind {
    OfKind(kube::Cluster& cluster, const jobs::Adapter& its_adapter, kube::Scope scope)
        : adapter(its_adapter),
          cache(cluster, std::move(scope), std::bind_front(&jobs::Adapter::decode, &adapter)) {}

    const jobs::Adapter& adapter;
    kube::Cache<jobs::Job> cache;
  };

  std::vector<const jobs::Job*> collect(const std::string& ns, bool with_idle) const;
  bool is_selected(const jobs::Job& job) const;
  void watch_ray_children(kube::Cluster& cluster);
  void index(const Change& change);
  void touch(const Key& workload);
  const std::list<jobs::Job>& composed(const Key& workload) const;

  Selection selection_;
  bool manages_unlabelled_;
  std::list<OfKind> kinds_;
  // What TrainJobs take their Pods from. One kind has namespaces and the other has none, so no key
  // is in both.
  std::list<kube::Cache<Document>> runtimes_;
  std::optional<kube::Cache<jobs::RayChild>> ray_children_;
  jobs::JobIndex index_;
  // Made when they are asked for, so that a burst of changes to a large group costs little.
  mutable std::map<Key, std::list<jobs::Job>> composed_;
  std::vector<std::function<void(const Key&)>> touch_listeners_;
};

}  // namespace kferry::core

// The jobs of every enabled kind in one cluster, found by the Workload that they name.
#pragma once

#include <list>

#include "common/jobs/job.h"
#include "common/kube/cache.h"

namespace kferry::queueing {

class JobCaches {
 public:
  using Change = kube::Cache<jobs::Job>::Change;

  struct Selection {
    std::string_view label;  // If empty, the one that each kind's queued jobs have.
    std::string value;       // If empty, any.
    bool only_restartable = false;
  };

  JobCaches(kube::Cluster& cluster, const Config& config, const Selection& selection);

  void on_change(const std::function<void(const Change&)>& listener);

  // Usually one. Several jobs can name the same prebuilt Workload.
  std::vector<const jobs::Job*> naming(const Key& workload) const;
  const jobs::Job* find(const Kind& kind, const Key& key) const;
  // The job that this reference names, if it is one of ours.
  const jobs::Job* find(const std::string& ns, const Owner& owner) const;
  bool follows(const Owner& owner) const;
  std::vector<const jobs::Job*> all(const std::string& ns = "") const;

 private:
  struct OfKind {
    OfKind(kube::Cluster& cluster, const jobs::Adapter& adapter, const Selection& selection);

    const Kind& kind;
    kube::Cache<jobs::Job> cache;
  };

  void index(const Change& change);

  std::list<OfKind> kinds_;
  std::multimap<Key, kube::Cache<jobs::Job>::Ptr> by_workload_;
};

}  // namespace kferry::queueing

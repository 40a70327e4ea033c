// Finds objects by the Workload that they belong to, and puts whole jobs together from them.
#pragma once

#include <list>

#include "common/api/large_key_map.h"
#include "common/jobs/job.h"

namespace kferry::jobs {

// It is a job by itself, with no members, no runtime and no children's sizes to add.
inline bool is_whole(const Job& job) {
  return job.form == Form::Single && !job.lacks_runtime && !job.sized_by_children;
}

class JobIndex {
 public:
  // `workloads` are the object's.
  void add(const Cached<Job>& object, const std::vector<Key>& workloads);
  void remove(const Job& object, const std::vector<Key>& workloads);

  // Without the Pods of a PodOwner, which name only that.
  const std::vector<Cached<Job>>& naming(const Key& workload) const;
  std::vector<JobPtr> pods_of(const Job& owner, int64_t group_index) const;
  // The jobs that those objects make which are not whole.
  std::list<Job> compose(const Key& workload) const;

 private:
  LargeKeyMap<std::vector<Cached<Job>>> by_workload_;
  LargeKeyMap<std::vector<Cached<Job>>> by_pod_owner_;
};

}  // namespace kferry::jobs

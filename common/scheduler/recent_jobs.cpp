#include "common/scheduler/recent_jobs.h"

#include "common/api/names.h"

namespace kferry::scheduler {

void RecentJobs::add(const std::shared_ptr<const Workload>& workload) {
  const WorkloadStatus& status = workload->status;
  const Condition* admitted = status.conditions.if_true(condition::kAdmitted);
  if (admitted == nullptr || !status.admission || workload->is_copy()) return;
  std::deque<Run>& in_queue = runs[status.admission->cluster_queue];
  in_queue.push_back({status.conditions.find(condition::kFinished)->since - admitted->since,
                      workload->time_allowed().value_or(Duration{})});
  if (in_queue.size() > kRunsPerQueue) in_queue.pop_front();
  workloads.push_back(workload);
  if (workloads.size() > kWorkloads) workloads.pop_front();
}

}  // namespace kferry::scheduler

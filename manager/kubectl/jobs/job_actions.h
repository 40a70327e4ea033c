// What stopping, resuming, cancelling and reprioritizing do to one job. The right to edit the job
// is enough, but for an inactive Workload or an evicted group of Pods, where they write the
// Workload.
#pragma once

#include "manager/kubectl/jobs/job_changes.h"

namespace kferry::kubectl {

Result<std::string> stop_job(Session& session, const Workload& workload,
                             const std::vector<JobObject>& objects);
Result<std::string> resume_job(Session& session, const Workload& workload,
                               const std::vector<JobObject>& objects);
Result<std::string> cancel_job(Session& session, const Workload& workload,
                               const std::vector<JobObject>& objects);
JobChange give_priority(std::string priority_class);

}  // namespace kferry::kubectl

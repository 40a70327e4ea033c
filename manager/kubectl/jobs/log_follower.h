// Follows a job's logs until it ends: through breaks, restarts, new Pods and moves.
#pragma once

#include "manager/kubectl/jobs/job_pods.h"
#include "manager/kubectl/jobs/log_stream.h"

namespace kferry::kubectl {

// Empty unless the job has failed. Of one that went on, an old failure is not what is wanted.
LogSource cause_of_failure(const Workload& workload);

// Why a job with nothing to read has no log: as an error if it never will.
Result<std::string> why_no_log(const JobPods& job, bool has_pods);

// `query` limits the logs that have begun before this does. `start_timeout` is for the first.
Result<void> follow_logs(Session& session, JobPods& job, const std::string& query,
                         Duration start_timeout);

}  // namespace kferry::kubectl

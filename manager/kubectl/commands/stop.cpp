// `kubectl kferry stop`, `resume`, `cancel` and `priority`.
#include "common/base/text.h"
#include "manager/kubectl/commands/commands.h"
#include "manager/kubectl/jobs/job_actions.h"

namespace kferry::kubectl {

Result<void> run_stop(Session& session) {
  return change_each(session, session.options.arguments, stop_job);
}

Result<void> run_resume(Session& session) {
  return change_each(session, session.options.arguments, resume_job);
}

Result<void> run_cancel(Session& session) {
  return change_each(session, session.options.arguments, cancel_job);
}

Result<void> run_priority(Session& session) {
  std::vector<std::string> jobs = session.options.arguments;
  if (jobs.size() < (session.options.selector.empty() ? 2 : 1) || !is_dns_name(jobs.back()))
    return invalid("name the jobs, or select them with -l, and then a WorkloadPriorityClass");
  const std::string name = jobs.back();
  jobs.pop_back();
  return change_each(session, jobs, give_priority(name));
}

}  // namespace kferry::kubectl

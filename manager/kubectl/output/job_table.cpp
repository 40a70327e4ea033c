// The table of `kubectl kferry get`: where each job is, and why if it waits.
#include "manager/kubectl/output/render.h"

namespace kferry::kubectl {

namespace {

// A ServiceAccount by its own name.
std::string brief_user(const std::string& user) {
  return user.starts_with("system:") ? user.substr(user.rfind(':') + 1) : user;
}

}  // namespace

Tone tone_of_phase(std::string_view name) {
  if (name == report::phase::kRunning || name == report::phase::kAdmitted) return Tone::Good;
  if (name == "Succeeded") return Tone::Faint;
  if (name == report::phase::kPending || name == report::phase::kOffered ||
      name == report::phase::kStarting)
    return Tone::Plain;
  const bool passes = name == report::phase::kStopping || name == report::phase::kOnHold ||
                      name == report::phase::kInactive;
  return passes ? Tone::Warning : Tone::Bad;
}

Row JobColumns::header() const {
  Row cells{"JOB", "QUEUE", "PHASE", "CLUSTER", "ATTEMPTS", "AGE", "RAN", "GPUS", "SUBMITTER"};
  if (namespaces) cells.insert(cells.begin(), "NAMESPACE");
  if (wide) cells.insert(cells.end(), {"PRIORITY", "RESERVED-IN", "WORKLOAD"});
  cells.insert(cells.end(), {"STARTS", "WHY"});
  return cells;
}

Row JobColumns::row(const report::JobView& job, WallTime now) const {
  Row cells{job.job,
            or_dash(job.queue),
            or_dash(job.phase, tone_of_phase(job.phase)),
            or_dash(job.cluster),
            std::to_string(job.attempts),
            age(now - job.created),
            or_dash(job.runs_since || job.ran_for > Duration{} ? age(job.run_time(now)) : ""),
            or_dash(job.gpus > 0 ? std::to_string(job.gpus) : ""),
            or_dash(wide ? job.submitter : brief_user(job.submitter))};
  if (namespaces) cells.insert(cells.begin(), job.workload.ns);
  if (wide) {
    cells.insert(cells.end(),
                 {std::to_string(job.priority), or_dash(job.cluster_queue), job.workload.name});
  }
  cells.push_back(or_dash(job.expected_start ? report::brief(*job.expected_start, now) : ""));
  // The manager's own message gives the command wherever the job would wait for ever.
  std::string why = wide ? job.message : job.why();
  if (!wide && !job.command.empty()) why += "; if it is dead: " + job.command;
  cells.push_back(or_dash(std::move(why)));
  return cells;
}

}  // namespace kferry::kubectl

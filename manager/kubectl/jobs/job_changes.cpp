#include "manager/kubectl/jobs/job_changes.h"

#include <algorithm>

#include "manager/kubectl/jobs/job_list.h"
#include "manager/kubectl/output/terminal.h"

namespace kferry::kubectl {
namespace {

Result<std::vector<JobObject>> objects_of(Server& hub, const Workload& workload) {
  std::vector<JobObject> objects;
  for (const Owner* owner : report::owners_of(workload)) {
    const Kind* kind = TRY(hub.find_kind(owner->api_version, owner->kind));
    if (kind == nullptr) continue;
    Meta meta = decode_meta(TRY(hub.find(*kind, {workload.meta.key.ns, owner->name})));
    if (meta.uid == owner->uid) objects.emplace_back(kind, std::move(meta));
  }
  if (objects.empty()) return invalid("only its Workload exists");
  return objects;
}

// A name that leads to a job for `explain`, such as that of its Pod, is too little to change it.
Result<void> check_named_exactly(const std::vector<Target>& targets,
                                 const std::vector<Workload>& workloads) {
  for (const Target& target : targets) {
    const auto is_it = [&](const Workload& each) {
      return target.names(each) && (target.name == each.meta.key.name ||
                                    report::job_name(each).ends_with("/" + target.name));
    };
    if (std::ranges::none_of(workloads, is_it))
      return invalid("{} is not a job that `kubectl kferry get` lists", target.text());
  }
  return {};
}

}  // namespace

Result<std::string> change_one(Session& session, const Workload& workload,
                               const JobChange& change) {
  return change(session, workload, TRY(objects_of(session.hub, workload)));
}

Result<void> change_each(Session& session, std::span<const std::string> jobs,
                         const JobChange& change) {
  JobList list(session, Watch::Yes, jobs);
  const auto [workloads, without_workload] = TRY(list.load_chosen());
  TRY(check_named_exactly(list.targets(), workloads));
  std::set<std::string> seen;
  size_t failures = without_workload.size();
  for (const std::string& job : without_workload)
    print_stderr(job + ": it has no Workload; `kubectl kferry explain` says why");
  for (const Workload& workload : workloads) {
    const std::string job = report::job_name(workload);
    if (!seen.insert(job).second) continue;
    const Result<std::string> done = change_one(session, workload, change);
    if (done) {
      print(printable(fmt::format("{} {}{}", job, *done, session.options.dry_run_remark())) + "\n");
    } else {
      print_stderr(fmt::format("{}: {}", job, done.error().message));
      ++failures;
    }
  }
  if (failures > 0) return invalid("{} could not be changed", report::count_of(failures, "job"));
  return {};
}

Result<void> set_metadata(Session& session, const JobObject& job, std::string_view map,
                          std::string_view key, Json value) {
  Json changes;
  changes.edit("metadata").edit(map).edit(key) = std::move(value);
  changes.edit_at("metadata.uid") = job.meta.uid;
  return session.write(session.hub,
                       {Action::Verb::Patch, job.kind, job.meta.key, std::move(changes), "change"});
}

}  // namespace kferry::kubectl

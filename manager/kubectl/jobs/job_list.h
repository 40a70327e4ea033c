// The jobs that a command's arguments name and that its -l selects.
#pragma once

#include <set>

#include "common/api/queues.h"
#include "manager/kubectl/cli/session.h"
#include "manager/kubectl/jobs/job_search.h"

namespace kferry::kubectl {

struct ChosenJobs {
  std::vector<Workload> workloads;
  // The names of queued jobs that -l selects, and that did not get one in time.
  std::vector<std::string> without_workload;
};

class JobList {
 public:
  JobList(Session& session, Watch watch) : JobList(session, watch, session.options.arguments) {}
  // `names` are those of the arguments that name jobs.
  JobList(Session& session, Watch watch, std::span<const std::string> names)
      : session_(session), watch_(watch), names_(names) {}

  Result<void> load();
  // For a command that needs one job at least, which may have just been created. It must watch.
  Result<ChosenJobs> load_chosen();

  // In the order of their jobs' names.
  Result<std::vector<report::JobView>> views();
  report::JobView view_of(const Workload& workload) const { return owners_.view_of(workload); }
  // Also one that has finished and was deleted since the list was loaded. Else null if it is gone.
  const Workload* find(const Key& key) const;
  const std::vector<Target>& targets() const { return targets_; }

 private:
  Result<void> list();
  Result<void> find_targets();
  // Their names, by UID.
  StringMap list_selected_jobs();
  Result<ChosenJobs> choose(StringMap expected);
  // They last until the loop runs again.
  Result<std::vector<const Workload*>> workloads();
  bool is_named(const Workload& workload) const;
  bool is_selected(const Workload& workload) const;

  Session& session_;
  const Options& options_ = session_.options;
  Watch watch_;
  std::span<const std::string> names_;
  std::vector<Target> targets_;
  std::set<Key> named_;
  // Of the Workloads that load_chosen() gave, those that were seen to finish.
  std::map<Key, std::optional<Workload>> finished_;
  Listing<Workload> workloads_;
  Listing<Named> selected_;
  Owners owners_{session_.hub, session_.scope(), options_.selector, watch_};
};

}  // namespace kferry::kubectl

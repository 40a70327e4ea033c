// What the Workload controller does differently for each form of job. The class itself serves a
// single object; a Pod group and a PodOwner each override what differs.
#pragma once

#include <set>

#include "common/jobs/job.h"

namespace kferry::jobs {

class JobIndex;

// What a job asks of the next version of its Workload. What is absent stays as it is.
struct WorkloadSync {
  std::optional<PodCounts> reclaimable_pods;
  Json owner_references;
  std::optional<std::string> spent_pods;
  // The message of the condition WaitingForReplacementPods. An empty one ends that wait.
  std::optional<std::string> missing_pods;
  // The job's pod sets are what it would run, so the Workload must have the same.
  bool sync_pod_sets = false;
  // If set, why the Workload must not wait for quota.
  std::string on_hold;
};

class FormAdapter {
 public:
  virtual ~FormAdapter() = default;

  // The Workloads that an object names, and the whole job that it is for one of them.
  virtual std::vector<Key> workloads_of(const Job& object) const { return {object.workload_key()}; }
  virtual Job compose(const Job& object, const Key& /*workload*/, const JobIndex& /*index*/) const {
    return object;
  }

  virtual bool owns(const Job& job, const Workload& workload) const {
    return workload.is_owned_by(job.meta.uid);
  }
  // The metadata that makes a Workload the job's: a new one, or else `adopted`. Null if the job
  // cannot take that one yet.
  virtual Json owner_metadata(const Job& job, const Workload* adopted) const;
  // What to do instead of making its Workload, if anything. `named` has the name, or is null.
  virtual std::optional<Plan> defer_workload(const Job& /*job*/, const Workload* /*named*/,
                                             WallTime /*now*/) const {
    return {};
  }
  virtual WorkloadSync sync(const Job& job, const Workload& workload) const;

  // Fails as Adapter::start does.
  virtual Result<std::vector<Action>> start(const Job& job, const Workload& workload,
                                            std::span<const Placement> placements) const;
  virtual Plan stop(const Job& job, const Workload* workload, const StopCause& cause) const;
  // Takes our finalizer off what is no longer needed, and deletes what has no place. The last two
  // arguments say whether the job, and which of its Pods by UID, may be running in another cluster.
  virtual Plan clean_up(const Job& job, const Workload* workload, bool runs_elsewhere,
                        const std::set<std::string>& pods_elsewhere) const;

  virtual bool may_have_started(const Job& job) const { return job.started; }
  virtual bool may_start_more(const Job& job) const { return !job.started; }
  // Whether somebody makes a new Pod for one that is lost.
  virtual bool replaces_pods(const Job& job) const { return job.adapter->traits.restartable; }
  // Whether it is one object with one Workload, and so can show that Workload's Events.
  virtual bool takes_events(const Job& job) const { return job.group_count == 1; }
  // Whether a Workload that has ended must stay for it.
  virtual bool needs_workload(const Job& job) const { return !job.meta.deleting && !job.stopped(); }
  // Whether it has begun anew, under the name of a Workload that has ended.
  virtual bool is_new_run(const Job& /*job*/, const Workload& /*workload*/) const { return false; }
};

// For a job that runs as its `members`, which are started and stopped one by one.
class MembersForm : public FormAdapter {
 public:
  // Then the Workload is reconciled again, in case it is to be evicted.
  static constexpr size_t kMaxWrites = 32;

  Result<std::vector<Action>> start(const Job& job, const Workload& workload,
                                    std::span<const Placement> placements) const override;
  Plan stop(const Job& job, const Workload* workload, const StopCause& cause) const override;
  bool may_have_started(const Job& /*job*/) const override { return true; }
  bool may_start_more(const Job& /*job*/) const override { return true; }
  bool replaces_pods(const Job& /*job*/) const override { return true; }

 private:
  // Whether the member may run on the Workload's quota.
  virtual bool covers(const Workload& workload, const Job& member) const = 0;
};

const FormAdapter& group_form();
const FormAdapter& pod_owner_form();

// Whether a job has made or adopted the Workload, so that it has no use without one.
bool was_made_for_job(const Workload& workload);
// A copy whose creation was delayed must not start on a later attempt's quota.
bool is_of_attempt(const Job& job, const Workload& workload);

Plan plan_of(std::optional<Action> action);
Plan warn_about(const Job& job, std::string reason, std::string message);

}  // namespace kferry::jobs

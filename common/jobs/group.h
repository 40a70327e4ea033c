// Pod groups: Pods that share one Workload, start together, and are replaced by whoever made them.
#pragma once

#include "common/jobs/job.h"

namespace kferry::jobs {

// The name of the pod set for Pods that are alike in all that matters to scheduling.
std::string role_of(const Json& pod_spec);

// How many Pods the member's group has, or why its labels and annotations make no group.
Result<int64_t> group_size(const Meta& member);
// It never finishes, and a Pod that succeeds is to be replaced too.
bool serves(const Job& group);
// It is admitted on its first Pod.
bool is_admitted_fast(const Job& group);

// There must be at least one member.
Job compose_group(std::vector<JobPtr> members);
// Gives a group or a PodOwner its members, and the state that follows from theirs.
void take_members(Job& job, std::vector<JobPtr> members, int64_t size);

// It has neither ended nor been deleted.
inline bool is_alive(const Job& member) { return !member.outcome && !member.meta.deleting; }
// It has done its share, and keeps its place for good.
bool is_done(const Job& member);
PodCounts succeeded_by_role(const Job& group, const Workload& workload);

// Which members have the places in a Workload.
struct Membership {
  Membership(const Job& job, const Workload& workload);
  int64_t absent() const;

  struct Role {
    std::vector<const Job*> kept;
    std::vector<const Job*> lost;  // Failed or deleted.
    int64_t absent = 0;
  };
  std::vector<Role> roles;  // One for each pod set.
  // Those for which there is no place, whether alive or not.
  std::vector<const Job*> surplus;
};

// A pass reads every member. So that a Pod costs the same in a large group as in a small one, the
// changes to more of them gather between two passes. The job may be null.
Duration rest_between_passes(const Job* job);

}  // namespace kferry::jobs

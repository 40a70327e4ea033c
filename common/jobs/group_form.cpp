// The form of a Pod group. It is no object: its Pods own its Workload together, and each has our
// finalizer.
#include <algorithm>
#include <ranges>

#include "common/api/names.h"
#include "common/jobs/form.h"
#include "common/jobs/group.h"
#include "common/jobs/spent_pods.h"

namespace kferry::jobs {
namespace {

// For how long after its newest Pod a group is taken to be still in the making.
constexpr Duration kIncompleteGroupTimeout = 10s;

Json reference_to(const Job& pod) {
  return Owner{"v1", "Pod", pod.meta.key.name, pod.meta.uid}.encode();
}

std::vector<const Job*> newcomers(const Membership& membership, const Workload& workload) {
  std::vector<const Job*> found;
  const SpentPods spent(&workload);
  for (const Membership::Role& role : membership.roles) {
    std::ranges::copy_if(role.kept, std::back_inserter(found), [&](const Job* member) {
      return !workload.is_owned_by(member->meta.uid) && is_of_attempt(*member, workload) &&
             !spent.has(member->meta.annotation(annotation::kOriginUid));
    });
  }
  return found;
}

bool has_stopped(const Job& member) { return !member.active && !is_alive(member); }

// Those that stay until they are replaced show what became of the group, and keep its Workload.
std::vector<const Job*> no_longer_needed(const Job& group, const Membership& membership) {
  std::vector<const Job*> found = membership.surplus;
  for (const Membership::Role& role : membership.roles) {
    int64_t unreplaced = role.absent;
    for (const Job* member : std::views::reverse(role.lost)) {
      const bool is_wanted_gone =
          member->meta.deleting && (!member->was_stopped || serves(group) || group.prebuilt);
      if (is_wanted_gone || --unreplaced < 0) found.push_back(member);
    }
  }
  return found;
}

// For a Workload that is being made, if it is null. Else null unless some Pod is to join it.
Json owner_references(const Job& group, const Workload* workload) {
  Json references;
  if (workload == nullptr) {
    std::map<std::string, int64_t> places;
    for (const PodSet& pod_set : group.pod_sets) places[pod_set.name] = pod_set.count;
    for (const JobPtr& member : group.members) {
      if ((is_alive(*member) || is_done(*member)) && places[member->role]-- > 0)
        references.push(reference_to(*member));
    }
    return references;
  }
  const Membership membership(group, *workload);
  const std::vector<const Job*> joining = newcomers(membership, *workload);
  const bool is_whole = membership.absent() == 0 || is_admitted_fast(group);
  if (joining.empty() || (workload->owner() == nullptr && !is_whole)) return references;
  for (const JobPtr& member : group.members) {
    if (workload->is_owned_by(member->meta.uid)) references.push(reference_to(*member));
  }
  for (const Job* member : joining) references.push(reference_to(*member));
  return references;
}

// The share of a Pod that has succeeded may have gone to others. If that Pod is gone, then its
// replacement waits for another's share, and once nothing runs the group asks for quota anew.
void keep_reclaimed(const Job& group, const Workload& workload, WorkloadSync& wanted) {
  PodCounts& counts = wanted.reclaimable_pods.emplace(group.reclaimable_in(workload));
  if (!workload.status.reserved()) return;
  const bool runs = std::ranges::any_of(group.members, [](const JobPtr& each) {
    return each->active || (each->ran && is_alive(*each));
  });
  for (const auto& [role, count] : workload.status.reclaimable_pods) {
    if (counts[role] >= count) continue;
    counts[role] = count;
    if (!runs) wanted.on_hold = "A Pod that had succeeded is gone, and its replacement needs quota";
  }
}

// A hub tells a replacement from a first Pod by when it was made. Within the second of the
// reservation it goes by whether the Workload has shown a loss.
bool is_replaced_unseen(const Membership& membership, const Workload& workload) {
  const WorkloadStatus& status = workload.status;
  if (status.dispatch.cluster.empty() || !status.reserved() || status.evicted()) return false;
  const Condition* shown = status.conditions.find(condition::kWaitingForReplacementPods);
  if (shown != nullptr && (shown->status || shown->since >= status.reserved_since())) return false;
  return std::ranges::any_of(newcomers(membership, workload), [&](const Job* each) {
    return each->meta.created <= status.reserved_since();
  });
}

class GroupForm final : public MembersForm {
 public:
  // Its Pods come and go, so it is known by its name.
  bool owns(const Job& group, const Workload& workload) const override {
    return workload.is_group() && (workload.owner() != nullptr || !group.prebuilt);
  }

  Json owner_metadata(const Job& group, const Workload* adopted) const override {
    Json metadata = Json::object({{"ownerReferences", owner_references(group, adopted)}});
    if (adopted != nullptr && metadata["ownerReferences"].empty()) return {};
    metadata.edit("annotations").edit(annotation::kIsGroupWorkload) = "true";
    return metadata;
  }

  std::optional<Plan> defer_workload(const Job& group, const Workload* named,
                                     WallTime now) const override {
    if (group.prebuilt) return {};
    if (named != nullptr)
      return warn_about(group, "ErrWorkloadCompose",
                        "A Workload that is no group's has the group's name");
    if (group.on_hold.empty()) return {};
    const Duration left = group.meta.created + kIncompleteGroupTimeout - now;
    if (left > Duration{}) return Plan{.wake_after = left};
    return warn_about(group, "IncompleteGroup", group.on_hold);
  }

  WorkloadSync sync(const Job& group, const Workload& workload) const override {
    const WorkloadStatus& status = workload.status;
    WorkloadSync wanted;
    // As its Pods go, those that have succeeded would seem to need quota again.
    if (!group.meta.deleting) keep_reclaimed(group, workload, wanted);
    // The owners are the Pods that an attempt may have run, so none joins one that is ending.
    if (!(status.admission && status.evicted())) {
      wanted.owner_references = owner_references(group, &workload);
      if (workload.is_copy()) wanted.spent_pods = SpentPods(&workload).with_lost_of(group);
    }
    const Membership membership(group, workload);
    const bool has_lost = std::ranges::any_of(
        membership.roles, [](const Membership::Role& role) { return !role.lost.empty(); });
    const bool is_growing = is_admitted_fast(group) && !has_lost;
    if (has_lost && is_replaced_unseen(membership, workload)) {
      wanted.missing_pods = "A Pod is being replaced";
    } else if (membership.absent() == 0) {
      wanted.missing_pods = "";
    } else if (!is_growing && !group.meta.deleting) {
      wanted.missing_pods =
          fmt::format("The group waits for {} Pod(s) to be replaced", membership.absent());
      const bool is_running = status.admitted() && !status.evicted();
      const bool can_run =
          is_admitted_fast(group) &&
          std::ranges::any_of(group.members, [](const JobPtr& each) { return is_alive(*each); });
      if (!is_running && !can_run && !workload.is_copy()) wanted.on_hold = *wanted.missing_pods;
    }
    if (!group.unsupported.empty() && !status.admitted()) wanted.on_hold = group.unsupported;
    return wanted;
  }

  Plan clean_up(const Job& group, const Workload* workload, bool /*runs_elsewhere*/,
                const std::set<std::string>& elsewhere) const override {
    std::vector<const Job*> unneeded;
    Plan plan;
    if (workload == nullptr || workload->status.finished() || workload->meta.deleting ||
        group.meta.deleting) {
      for (const JobPtr& member : group.members) unneeded.push_back(member.get());
    } else {
      const Membership membership(group, *workload);
      unneeded = no_longer_needed(group, membership);
      // A copy is its hub's to remove.
      const auto surplus =
          std::ranges::find_if(membership.surplus, [](const Job* each) { return is_alive(*each); });
      if (surplus != membership.surplus.end() && !workload->is_copy()) {
        const Meta& pod = (*surplus)->meta;
        plan.actions.push_back(remove(kinds::kPod, pod, {}, "delete the surplus pod"));
        plan.events.push_back(event(kinds::kPod, pod, Event::Type::Normal, "ExcessPodDeleted",
                                    "Its group has no place for another Pod of this shape"));
      }
    }
    for (const Job* member : unneeded) {
      if (has_stopped(*member) && !elsewhere.contains(member->meta.uid) &&
          plan.actions.size() < MembersForm::kMaxWrites)
        plan.actions.push_back(drop_finalizer(kinds::kPod, member->meta, finalizer::kManagedPod));
    }
    return plan;
  }

  bool takes_events(const Job& /*group*/) const override { return false; }
  bool needs_workload(const Job& group) const override { return !group.stopped(); }
  bool is_new_run(const Job& group, const Workload& workload) const override {
    return !group.prebuilt && std::ranges::none_of(group.members, [&](const JobPtr& each) {
      return covers(workload, *each);
    });
  }

 private:
  bool covers(const Workload& workload, const Job& member) const override {
    return workload.is_owned_by(member.meta.uid);
  }
};

}  // namespace

const FormAdapter& group_form() {
  static const GroupForm kForm;
  return kForm;
}

}  // namespace kferry::jobs

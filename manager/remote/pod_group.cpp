// The Pods of a group on a worker. Each has a copy of its own, which runs once at most.
//
// A Pod is sent only once it is an owner of the hub's Workload, and only by the manager that knows
// it to be unsent: because no Pod has yet joined the Workload's copy, or because it saw the Pod
// become an owner. Any other Pod without a copy may have run, and so it fails.
#include <algorithm>

#include "common/api/kueue_takeover.h"
#include "common/api/names.h"
#include "common/jobs/edits.h"
#include "common/jobs/group.h"
#include "common/jobs/spent_pods.h"
#include "manager/remote/adapter.h"
#include "manager/remote/job_writes.h"

namespace kferry::remote {
namespace {

// The hub's Pods, each with its copy in the attempt or else with null.
std::vector<Mirrored> pair_up(const Attempt& attempt) {
  std::map<std::string_view, const jobs::Job*> copies;
  if (attempt.worker.job != nullptr) {
    for (const jobs::JobPtr& copy : attempt.worker.job->members) {
      if (attempt_of(copy->meta, attempt.hub) == attempt.number)
        copies.emplace(copy->meta.key.name, copy.get());
    }
  }
  std::vector<Mirrored> pairs;
  const jobs::SpentPods spent(attempt.workload);
  for (const jobs::JobPtr& member : attempt.hub_job->members) {
    const jobs::Job* copy = copies[member->meta.key.name];
    // One that is yet to run, of a Pod that has, comes from a create that landed late.
    const bool is_its =
        copy != nullptr &&
        (copy->ran || copy->outcome || !(member->ran || spent.has(member->meta.uid))) &&
        is_marked_as(copy->meta, annotation::kOriginUid, member->meta.uid);
    pairs.push_back({member.get(), is_its ? copy : nullptr});
  }
  return pairs;
}

// For a Pod without a copy.
bool has_not_run(const jobs::Job& member, const Attempt& attempt, bool is_over) {
  using enum MemberHistory::Copy;
  const RemoteState& state = *attempt.worker.state;
  if (member.ran || jobs::SpentPods(attempt.workload).has(member.meta.uid)) return false;
  if (!attempt.hub.is_owned_by(member.meta.uid) || state.history.never_started == attempt.number)
    return true;
  const std::optional<MemberHistory::Copy> known = state.members.copy_of(member, attempt.number);
  if (known == DeletedUnbound) return true;
  // A create is recorded when it is answered, and those to a lost worker may still be under way.
  if (known == Unsent) return !is_over || (attempt.worker.connected && !attempt.worker.busy);
  const bool none_has_joined =
      attempt.workload != nullptr && has_no_member_yet(*attempt.workload, attempt.hub);
  return !is_over && (known == Unanswered || none_has_joined);
}

// For a Pod without a copy. A replacement may have come too late for a group that then succeeded
// with the Pod that it was to replace.
bool shares_in_success(const jobs::Job& member, const Attempt& attempt) {
  const Condition* ended = attempt.workload->status.conditions.if_true(condition::kFinished);
  if (ended == nullptr || ended->reason != "Succeeded") return false;
  const WallTime began = attempt.hub.status.reserved_since();
  // Times are whole seconds, so the one in which the attempt began may have had a replacement too.
  const Condition* lost = attempt.hub.status.conditions.find(condition::kWaitingForReplacementPods);
  const bool has_lost_one = lost != nullptr && lost->since >= began;
  return member.ran || member.meta.created < began ||
         (member.meta.created == began && !has_lost_one);
}

// `cause` says that the attempt is over, and why.
std::vector<Mirrored> progress_of_members(const Attempt& attempt, std::string_view cause) {
  // Without its Workload the attempt is about to end, and with a write under way all may change.
  const bool is_settled =
      attempt.workload != nullptr && !attempt.worker.busy && !attempt.workload->status.evicted();
  std::vector<Mirrored> pairs = pair_up(attempt);
  for (auto& [member, copy, end] : pairs) {
    if (!jobs::is_alive(*member)) continue;
    if (copy != nullptr) {
      // Its group keeps it, so it would never be seen to go.
      if (copy->meta.deleting && copy->outcome && copy->outcome->success) end = copy->outcome;
    } else if (!cause.empty()) {
      if (!has_not_run(*member, attempt, true))
        end = {false, fmt::format("It cannot run again: {}", cause)};
    } else if (is_settled && !has_not_run(*member, attempt, false)) {
      end = {shares_in_success(*member, attempt),
             fmt::format("Its copy on {} was removed", attempt.worker.name)};
    }
  }
  return pairs;
}

// Deletes the copies that the hub has no use for.
Plan remove_members(const Observation& seen, bool is_chosen) {
  std::map<const jobs::Job*, const jobs::Job*> originals;
  if (seen.hub != nullptr && seen.hub_job != nullptr &&
      seen.hub->status.dispatch.cluster == seen.worker.name) {
    for (const auto& [member, copy, end] : pair_up(seen.attempt())) originals.emplace(copy, member);
  }
  Plan plan;
  for (const jobs::JobPtr& copy : seen.worker.job->members) {
    const jobs::Job* member = originals[copy.get()];
    const bool is_awaited = member != nullptr && jobs::is_alive(*member);
    const bool stays =
        copy->outcome ? is_awaited || (is_chosen && member != nullptr) : is_awaited && is_chosen;
    if (stays || copy->meta.deleting || plan.actions.size() == kMaxCopyWrites) continue;
    // The version is pinned so that a Pod which has just finished is not swept away unseen.
    plan.actions.push_back(remove(kinds::kPod, copy->meta, {.only_this_version = is_awaited},
                                  "delete the pod's copy"));
  }
  return plan;
}

class PodGroupAdapter final : public Adapter {
  bool is_one_object() const override { return false; }
  bool keeps_reclaimable_pods(const jobs::Job& /*job*/) const override { return true; }
  std::string_view pending_write(const Attempt& /*attempt*/) const override {
    return "create the job";
  }
  std::optional<jobs::Outcome> outcome_without_copy(const Attempt& /*attempt*/) const override {
    return {};
  }

  std::string why_no_fallback(const jobs::Job& job) const override {
    const auto has_run = [](const jobs::JobPtr& member) {
      // One that the hub has ungated ran there.
      return !member->started &&
             (jobs::is_done(*member) || (member->ran && jobs::is_alive(*member)));
    };
    return std::ranges::any_of(job.members, has_run) ? "some of its Pods have run on a worker" : "";
  }

  Json::Array pod_specs(const jobs::Job& job, const Workload& /*workload*/) const override {
    Json::Array specs;
    for (const jobs::JobPtr& member : job.members)
      specs.push_back(member->adapter->copy_spec(*member, {}));
    return specs;
  }

  std::vector<const jobs::Job*> unsent(const Attempt& attempt) const override {
    std::vector<const jobs::Job*> found;
    for (const auto& [member, copy, end] : pair_up(attempt)) {
      if (copy != nullptr || !jobs::is_alive(*member) || !member->foreign_gate.empty()) continue;
      if (attempt.hub.is_owned_by(member->meta.uid) && has_not_run(*member, attempt, false))
        found.push_back(member);
    }
    return found;
  }

  void complete_copy(const Observation& seen, const jobs::Job& original,
                     Json& copy) const override {
    int64_t size = 0;
    for (const PodSet& pod_set : seen.worker.workload->spec.pod_sets) size += pod_set.count;
    Json& annotations = copy.edit_at("metadata.annotations");
    annotations.edit(annotation::kOriginUid) = original.meta.uid;
    annotations.edit(annotation::kGroupSize) = std::to_string(size);
    annotations.edit(annotation::kRoleHash) = original.role;
  }

  Plan sync(const Observation& seen, bool is_chosen) const override {
    Plan removals = remove_members(seen, is_chosen);
    if (!removals.actions.empty() || !is_chosen || seen.attempt().workload == nullptr)
      return removals;
    Plan plan = create_jobs(seen);
    if (!plan.actions.empty()) return plan;
    for (const auto& [member, copy, end] : pair_up(seen.attempt())) {
      if (copy == nullptr || plan.actions.size() == kMaxCopyWrites) continue;
      if (auto edit = jobs::pass_on_edits(*member, *copy)) plan.actions.push_back(std::move(*edit));
    }
    return plan;
  }

  Progress progress(const Attempt& attempt) const override {
    return {
        .may_be_running = true, .copy = attempt.job, .members = progress_of_members(attempt, "")};
  }

  // A group that has ended on the worker takes no new Pods, and starts none that came too late.
  bool is_copy_gone(const Attempt& attempt) const override {
    if (!attempt.workload->status.finished()) return false;
    const auto waits_there = [](const Mirrored& each) {
      return each.copy != nullptr && !each.copy->started && jobs::is_alive(*each.copy) &&
             jobs::is_alive(*each.original);
    };
    return !unsent(attempt).empty() || std::ranges::any_of(pair_up(attempt), waits_there);
  }

  std::optional<Progress> end_with(const Attempt& attempt, std::string_view cause) const override {
    std::vector<Mirrored> members = progress_of_members(attempt, cause);
    if (std::ranges::none_of(members, [](const Mirrored& each) { return each.end.has_value(); }))
      return {};
    return Progress{.may_be_running = true, .members = std::move(members)};
  }

  std::vector<Mirrored> mirrored_pods(const jobs::Job& job,
                                      const Progress& progress) const override {
    std::vector<Mirrored> pods = progress.members;
    // Nothing is known of these.
    std::erase_if(pods, [](const Mirrored& each) { return each.copy == nullptr && !each.end; });
    if (progress.may_be_running) return pods;
    for (const jobs::JobPtr& member : job.members) pods.push_back({member.get()});
    return pods;
  }
};

}  // namespace

const Adapter& pod_group_adapter() {
  static const PodGroupAdapter kAdapter;
  return kAdapter;
}

}  // namespace kferry::remote

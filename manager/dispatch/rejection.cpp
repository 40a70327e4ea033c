// What happens when no worker will take a job: it gives its quota back, and is tried in its next
// flavor, or again once something has changed.
#include "manager/dispatch/rejection.h"

#include <algorithm>
#include <iterator>

#include "common/api/names.h"
#include "common/jobs/workload_shape.h"
#include "common/workload/steps.h"
#include "manager/dispatch/nomination.h"
#include "manager/remote/flavors.h"

namespace kferry::dispatch {
namespace {

// A worker that is merely out of reach counts only after the timeout, so a blip never does.
bool all_have_rejected(Pass& pass, std::span<const WorkerVerdict> verdicts) {
  const std::optional<size_t> most = pass.seen.most_nominees;
  const bool can_ask_more = !most || pass.status.nominated_clusters.size() < *most;
  Duration longest_wait{};
  for (const WorkerVerdict& verdict : verdicts) {
    if (verdict.answer == Answer::NotAsked && !can_ask_more) continue;
    if (verdict.answer == Answer::Unreachable) {
      longest_wait = std::max(longest_wait, pass.seen.worker_lost_timeout - verdict.lost_for);
    } else if (verdict.answer != Answer::Rejected) {
      return false;
    }
  }
  if (std::ranges::count(verdicts, Answer::Rejected, &Verdict::answer) == 0) return false;
  return !pass.draft.wait_until(pass.draft.now + longest_wait);
}

// The first covers the job and its policy. Each connected worker has one more, which covers all
// that its answer depends on.
std::vector<std::string> digests_of_inputs(const Pass& pass) {
  constexpr size_t kDigits = 8;
  std::string common = jobs::shape_digest(pass.draft.seen);
  if (const DispatchPolicy* policy = pass.seen.policy)
    common += fmt::format(" {} {}", policy->meta.uid, policy->meta.generation);
  if (pass.seen.job != nullptr && pass.seen.job->deletes_claims) common += " deletes claims";
  std::vector<std::string> digests{sha1_hex(common).substr(0, kDigits)};
  for (const Worker& worker : pass.seen.workers) {
    if (!worker.connected) continue;
    const std::string inputs =
        fmt::format("{} {} {} {}", common, worker.name,
                    worker.excluded.value_or(Rejection{}).message, worker.queue_digest);
    digests.push_back(sha1_hex(inputs).substr(0, kDigits));
  }
  return digests;
}

// An answer may be older than a change that the hub has already seen, and so will not see again.
bool are_lasting(const Pass& pass, std::span<const WorkerVerdict> verdicts) {
  // The next attempt asks others.
  if (pass.seen.most_nominees) return false;
  // With other quota free on the hub, its pod sets may all get one flavor.
  if (remote::mixes_flavors(*pass.status.admission)) return false;
  const WallTime offered = offered_since(pass.status);
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i].answer == Answer::Unreachable) continue;
    if (!verdicts[i].is_lasting || pass.seen.workers[i].queues_changed_at >= offered) return false;
  }
  return true;
}

std::string with_fallback_obstacle(std::string why, const Pass& pass) {
  const std::string obstacle = why_no_fallback(pass.draft.seen, pass.seen);
  return obstacle.empty() ? std::move(why) : fmt::format("{}, and {}", why, obstacle);
}

void evict_for_verdicts(Pass& pass) {
  workload::evict(pass.draft, {.reason = std::string(reason::kRejectedByWorkers),
                               .message = pass.state.detail()});
}

void back_off_from_workers(Pass& pass) {
  RejectionHistory& history = pass.state.rejection;
  history.in_all_flavors = true;
  workload::back_off(pass.draft, history.is_lasting ? kLongestBackoff : kFirstBackoff,
                     kLongestBackoff);
}

void evict_for_timeout(Pass& pass, std::span<const WorkerVerdict> verdicts) {
  const DispatchPolicy* policy = pass.seen.policy;
  if (policy == nullptr || !policy->fallback_after) return;
  // The stored time is rounded down, by up to a second.
  if (pass.draft.wait_until(pass.status.reserved_since() + 1s + *policy->fallback_after)) return;
  if (!why_no_fallback(pass.draft.seen, pass.seen).empty()) return;
  pass.state.enter(DispatchPhase::Rejected, DispatchCause::Timeout,
                   "no worker admitted it within " + format_duration(*policy->fallback_after),
                   {verdicts.begin(), verdicts.end()});
  pass.state.rejection = {.inputs = digests_of_inputs(pass)};
  evict_for_verdicts(pass);
  workload::back_off(pass.draft, kFirstBackoff, kLongestFallbackBackoff);
}

void add_to_history(Pass& pass, std::span<const WorkerVerdict> verdicts) {
  RejectionHistory& history = pass.state.rejection;
  // All flavors are tried again if anything has changed since the first was.
  const bool is_first_flavor = history.flavors.empty();
  if (is_first_flavor) history.inputs.clear();
  // Each flavor is offered to another sample.
  const std::vector<std::string> digests = digests_of_inputs(pass);
  if (is_first_flavor || pass.seen.most_nominees) {
    std::ranges::copy(digests, std::back_inserter(history.inputs));
  } else {
    // A worker that has gone out of reach has not judged this flavor, so its return is a change.
    const std::string of_job = history.inputs.empty() ? "" : history.inputs.front();
    std::erase_if(history.inputs, [&](const std::string& each) {
      return each != of_job && std::ranges::count(digests, each) == 0;
    });
  }
  history.is_lasting = are_lasting(pass, verdicts) && (is_first_flavor || history.is_lasting);
  history.at = whole_seconds(pass.draft.now);
  history.flavors = remote::flavors_to_skip_next(pass.draft.seen, *pass.status.admission,
                                                 history.flavors, pass.seen.listers)
                        .value_or(FlavorsByPodSet{});
}

}  // namespace

void evict_if_rejected(Pass& pass, std::span<const WorkerVerdict> verdicts) {
  if (!all_have_rejected(pass, verdicts)) {
    evict_for_timeout(pass, verdicts);
    return;
  }
  const bool owner_has_been_told = pass.state.rejection.in_all_flavors;
  const size_t events = pass.draft.extras.events.size();
  add_to_history(pass, verdicts);
  if (pass.state.rejection.flavors.empty()) {
    pass.state.enter(DispatchPhase::Rejected, DispatchCause::None,
                     with_fallback_obstacle("no worker can run it", pass),
                     {verdicts.begin(), verdicts.end()});
    evict_for_verdicts(pass);
    back_off_from_workers(pass);
  } else {
    const std::string flavors = join(remote::flavor_names(*pass.status.admission), " and ");
    pass.state.enter(DispatchPhase::Pending, DispatchCause::None,
                     "no worker can run it in flavor " + flavors,
                     {verdicts.begin(), verdicts.end()});
    evict_for_verdicts(pass);
    // A refusal holds only for the requeue count that it was given under.
    ++pass.status.requeue_count;
  }
  if (owner_has_been_told) pass.draft.extras.events.resize(events);
}

void forget_outdated_rejection(Pass& pass) {
  RejectionHistory& history = pass.state.rejection;
  if (pass.status.admission || pass.status.finished() || history.inputs.empty()) return;
  const bool has_changed = std::ranges::any_of(
      digests_of_inputs(pass),
      [&](const std::string& each) { return std::ranges::count(history.inputs, each) == 0; });
  const bool skips_flavors = !history.flavors.empty();
  const bool has_expired =
      skips_flavors && !pass.draft.wait_until(history.at.value_or(WallTime{}) + kLongestBackoff);
  if (!has_changed && !has_expired && pass.draft.seen.spec.active) return;
  // It keeps the place in its queue that the rejection gave it.
  history = {.at = skips_flavors ? std::nullopt : history.at};
  pass.status.requeue_at.reset();
}

// The scheduler has found that none of the flavors that are left could ever hold it.
bool reject_if_no_flavor_is_left(Pass& pass) {
  DispatchState& state = pass.state;
  if (pass.status.admission || pass.status.finished() || state.rejection.flavors.empty())
    return false;
  const std::string_view why = pass.status.conditions.reason(condition::kQuotaReserved);
  if (why != "ExceedsMaxQuota" && why != "NoMatchingFlavor") return false;
  state.enter(DispatchPhase::Rejected, DispatchCause::None,
              with_fallback_obstacle("no other flavor has the quota", pass) + "; " + state.message,
              state.verdicts);
  state.rejection.flavors.clear();
  pass.draft.set(condition::kRequeued, false, reason::kRejectedByWorkers, state.detail());
  back_off_from_workers(pass);
  return true;
}

}  // namespace kferry::dispatch

#include "manager/fallback/fallback.h"

#include <algorithm>

#include "common/admission/eviction.h"
#include "common/api/names.h"
#include "manager/dispatch/record.h"

namespace kferry::fallback {
namespace {

using admission::Catalog;
using admission::Draft;
using dispatch::Record;
using dispatch::Verdict;
using dispatch::View;

// Empty if the job can run on the hub.
std::string why_no_fallback(const Workload& workload, const View& view, const Catalog& catalog) {
  if (view.policy == nullptr || view.policy->fallback_queue.empty()) {
    return "the policy has no fallback";
  }
  if (view.job == nullptr || view.job->runner != jobs::Runner::Either) {
    return "only a Pod can fall back";
  }
  const std::string& name = view.policy->fallback_queue;
  const ClusterQueue* queue = catalog.queue_behind({workload.meta.key.ns, name});
  if (queue == nullptr)
    return fmt::format("fallback LocalQueue {} or its ClusterQueue is missing", name);
  if (catalog.multikueue_check(*queue) != nullptr) {
    return fmt::format("fallback LocalQueue {} is federated itself", name);
  }
  return "";
}

// A worker that is merely out of reach counts only after the timeout, so a blip never does.
bool all_rejected(Draft& draft, std::span<const Verdict> verdicts, Duration lost_timeout) {
  Duration longest_wait{};
  for (const Verdict& verdict : verdicts) {
    if (verdict.answer == Verdict::Answer::Unreachable) {
      longest_wait = std::max(longest_wait, lost_timeout - verdict.lost_for);
    } else if (verdict.answer != Verdict::Answer::Rejected) {
      return false;
    }
  }
  if (std::ranges::count(verdicts, Verdict::Answer::Rejected, &Verdict::answer) == 0) return false;
  return !draft.wait_until(draft.now + longest_wait);
}

void move_to(Draft& draft, std::string_view queue, Json origin) {
  draft.patch.edit_at("spec.queueName") = queue;
  draft.patch.edit_at("metadata.annotations").edit(annotation::kFallbackFrom) = std::move(origin);
}

}  // namespace

void evict_if_rejected(Draft& draft, const View& view, std::span<const Verdict> verdicts,
                       const Catalog& catalog) {
  if (view.policy == nullptr || verdicts.empty()) return;
  const std::string obstacle = why_no_fallback(draft.seen, view, catalog);
  std::string why = "no worker can run it";
  if (!all_rejected(draft, verdicts, view.worker_lost_timeout)) {
    const std::optional<Duration>& after = view.policy->fallback_after;
    const WallTime offered_at = draft.status.reserved_since();
    // The stored time is rounded down, by up to a second.
    if (!after || !obstacle.empty() || draft.wait_until(offered_at + 1s + *after)) return;
    why = "no worker admitted it within " + format_duration(*after);
  }
  Record record = Record::of(draft.status);
  record.state = Record::State::Rejected;
  record.detail = obstacle.empty() ? why : fmt::format("{}, and {}", why, obstacle);
  record.detail += "; " + dispatch::describe(verdicts);
  record.write(draft);
  admission::evict(draft, {.reason = "RejectedByWorkers", .message = record.detail});
  admission::back_off(draft, kFirstBackoff, kLongestBackoff);
}

void move_between_queues(Draft& draft, const View& view, const Catalog& catalog) {
  const Workload& workload = draft.seen;
  WorkloadStatus& status = draft.status;
  // A patch that is already there is the user's own change of queue, which wins.
  if (status.finished() || workload.meta.deleting || !draft.patch.empty()) return;
  Record record = Record::of(status);
  const std::string_view origin = workload.meta.annotation(annotation::kFallbackFrom);
  if (status.admission) {
    if (origin.empty() || status.check(view.check) != nullptr) return;
    record.state = Record::State::OnHub;
    record.write(draft);
    status.requeue_at.reset();
    return;
  }
  if (record.state == Record::State::OnHub) {
    record.state = Record::State::Waiting;
    record.write(draft);
  }
  const bool should_be_local = record.state == Record::State::Rejected && status.requeue_at &&
                               draft.now < *status.requeue_at &&
                               why_no_fallback(workload, view, catalog).empty();
  if (should_be_local && origin.empty()) {
    move_to(draft, view.policy->fallback_queue, workload.spec.queue_name);
  } else if (should_be_local) {
    draft.set(condition::kRequeued, true, "FallingBack",
              "The workload waits in LocalQueue " + workload.spec.queue_name);
  } else if (!origin.empty()) {
    move_to(draft, origin, nullptr);
  }
}

}  // namespace kferry::fallback

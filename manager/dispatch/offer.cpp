#include "manager/dispatch/offer.h"

#include <algorithm>

#include "common/admission/lifecycle.h"
#include "common/api/names.h"
#include "common/api/text.h"
#include "manager/dispatch/copies.h"
#include "manager/dispatch/record.h"

namespace kferry::dispatch {
namespace {

using admission::Draft;
using Answer = Verdict::Answer;

std::string why_never(const View& view) {
  if (!view.owner_is_supported) return "The workload has no owner of a kind that can be dispatched";
  if (view.job != nullptr && view.job->runner == jobs::Runner::ThisCluster) {
    return fmt::format(
        "The job is not managed by {}, which can only be set at its creation; create it again",
        kMultiKueue);
  }
  return "";
}

std::string why_not_yet(const Draft& draft, const View& view) {
  for (const CheckState& check : draft.status.checks) {
    if (check.name != view.check && check.state != CheckState::State::Ready) {
      return "waiting for admission check " + check.name;
    }
  }
  if (!view.job->foreign_gate.empty())
    return "waiting for scheduling gate " + view.job->foreign_gate;
  return view.workers.empty() ? "the admission check has no MultiKueueConfig" : "";
}

// A worker that drops out stays nominated, so that a blip costs no write.
void nominate(WorkloadStatus& status, const View& view) {
  std::vector<std::string> nominated;
  for (const WorkerView& worker : view.workers) {
    if (worker.connected || std::ranges::count(status.nominated_clusters, worker.name) > 0) {
      nominated.push_back(worker.name);
    }
  }
  status.nominated_clusters = std::move(nominated);
}

void choose(Draft& draft, const View& view, Record record, const std::string& cluster,
            std::vector<Verdict> verdicts) {
  std::erase_if(verdicts, [](const Verdict& each) { return each.answer != Answer::Rejected; });
  record = {Record::State::OnWorker, record.attempt, cluster, describe(verdicts)};
  record.write(draft);
  const std::string message = fmt::format("The workload was admitted on \"{}\"", cluster);
  draft.status.check(view.check)->set(CheckState::State::Ready, message, draft.now);
  set_delayed_topology(draft.status, PodSetAssignment::Delayed::Ready);
  draft.status.cluster_name = cluster;
  draft.status.nominated_clusters.clear();
  draft.announce(Event::Type::Normal, "MultiKueue", message);
}

}  // namespace

void set_delayed_topology(WorkloadStatus& status, PodSetAssignment::Delayed state) {
  for (PodSetAssignment& each : status.admission->pod_sets) {
    if (each.delayed != PodSetAssignment::Delayed::No) each.delayed = state;
  }
}

std::vector<Verdict> offer(Draft& draft, const View& view) {
  WorkloadStatus& status = draft.status;
  if (!status.reserved() || status.evicted()) return {};
  if (const std::string never = why_never(view); !never.empty()) {
    status.check(view.check)->set(CheckState::State::Rejected, never, draft.now);
    admission::enforce_checks(draft);
    return {};
  }
  if (!wants_to_run(draft.seen.meta, status, view.job)) return {};
  Record record = Record::of(status);
  record.state = Record::State::Waiting;
  if (record.detail = why_not_yet(draft, view); !record.detail.empty()) {
    status.nominated_clusters.clear();
    record.write(draft);
    return {};
  }
  const bool is_new = status.nominated_clusters.empty();
  nominate(status, view);
  if (is_new && !status.nominated_clusters.empty()) ++record.attempt;

  std::vector<Verdict> verdicts;
  const Verdict* winner = nullptr;
  verdicts.reserve(view.workers.size());
  for (const WorkerView& worker : view.workers) {
    const Verdict& verdict =
        verdicts.emplace_back(verdict_of(worker, draft.seen, record.attempt, view.now));
    if (verdict.answer != Answer::Admitted) continue;
    if (winner == nullptr || verdict.admitted_at < winner->admitted_at) winner = &verdict;
  }
  if (winner != nullptr) {
    choose(draft, view, record, winner->cluster, verdicts);
    return {};
  }
  if (std::ranges::count(verdicts, Answer::Awaited, &Verdict::answer) == 0 ||
      !draft.wait_until(status.reserved_since() + kPatienceForVerdicts)) {
    record.detail = describe(verdicts);
  } else {
    record.detail = "offered to " + join(status.nominated_clusters, ", ");
  }
  record.write(draft);
  return verdicts;
}

}  // namespace kferry::dispatch

#include "manager/federated_pass.h"

#include <algorithm>

#include "common/api/names.h"
#include "manager/dispatch/copies.h"
#include "manager/dispatch/follow.h"
#include "manager/dispatch/offer.h"
#include "manager/dispatch/record.h"
#include "manager/fallback/fallback.h"
#include "manager/fallback/stand_in.h"
#include "manager/mirror/mirror.h"

namespace kferry::manager {
namespace {

using admission::Draft;
using dispatch::Record;

dispatch::Progress place(Draft& draft, const dispatch::View& view,
                         const admission::Catalog& catalog) {
  const jobs::Job* job = view.job;
  // Only a Workload that was removed by force can have lost the record of such a run.
  if (job != nullptr && job->runner == jobs::Runner::Either && job->ran && !job->outcome &&
      !job->meta.deleting) {
    return {.may_be_running = true,
            .end = jobs::Outcome{false, "It cannot run again: the record of its run is lost"}};
  }
  if (draft.status.check(view.check) != nullptr) {
    fallback::evict_if_rejected(draft, view, dispatch::offer(draft, view), catalog);
  } else {
    draft.status.nominated_clusters.clear();
  }
  if (!Record::of(draft.status).cluster.empty()) return {.may_be_running = true};
  fallback::move_between_queues(draft, view, catalog);
  return {};
}

const jobs::Job* find_late_end(const Workload& workload, const dispatch::View& view) {
  for (const dispatch::WorkerView& worker : view.workers) {
    if (dispatch::is_late_end(worker.job, workload, view.job)) return worker.job;
  }
  for (const jobs::Job* stray : view.strays) {
    if (dispatch::is_late_end(stray, workload, view.job)) return stray;
  }
  return nullptr;
}

std::optional<Action> update_job(const Draft& draft, const jobs::Job& job,
                                 const dispatch::Progress& progress, const Config& config) {
  if (job.runner == jobs::Runner::ThisCluster) return {};
  // Only once the copy exists, so that a worker's refusal leaves nothing to undo.
  if (progress.copy != nullptr && !job.started && draft.status.admitted() &&
      dispatch::wants_to_run(draft.seen.meta, draft.status, &job)) {
    if (std::optional<Action> start = job.adapter->start_elsewhere(job)) return start;
  }
  // While a copy is out of sight, what was last seen of it stands.
  if (progress.may_be_running && progress.copy == nullptr && !progress.end) return {};
  return mirror::mirror(job, {progress.copy, progress.end, config.pod_scheduled, draft.now});
}

}  // namespace

queueing::Elsewhere advance(Draft& draft, const dispatch::View& view,
                            const admission::Catalog& catalog, const Config& config) {
  dispatch::Progress progress;
  const Record stored = Record::of(draft.seen.status);
  const bool was_placed = !stored.cluster.empty();
  if (was_placed) {
    // A no-op, unless Kueue dispatched it and an eviction is just clearing the only trace of where.
    if (!draft.status.finished()) stored.write(draft);
    progress = dispatch::follow(draft, view);
  }
  if (const jobs::Job* late = find_late_end(draft.seen, view)) {
    progress = {.may_be_running = true, .copy = late};
  } else if (Record::of(draft.status).cluster.empty()) {
    const std::optional<dispatch::Progress> on_hub = fallback::follow_stand_in(draft, view);
    progress = on_hub ? *on_hub : place(draft, view, catalog);
  }
  const bool on_offer = draft.status.check(view.check) != nullptr;
  const bool stood_in_for = !on_offer && view.job != nullptr &&
                            view.job->runner == jobs::Runner::Worker &&
                            !draft.seen.meta.annotation(annotation::kFallbackFrom).empty();
  queueing::Elsewhere elsewhere{
      .federated = was_placed || progress.may_be_running || on_offer || stood_in_for,
      .stood_in_for = stood_in_for,
      .stand_in_is_ready = view.stand_in != nullptr && view.stand_in->pods_ready,
      .may_be_running = progress.may_be_running};
  if (view.job == nullptr) return elsewhere;
  if (std::optional<Action> action = update_job(draft, *view.job, progress, config)) {
    elsewhere.for_job.actions.push_back(std::move(*action));
  }
  return elsewhere;
}

}  // namespace kferry::manager

#include "manager/copy_controller.h"

#include <algorithm>

#include "manager/dispatch/record.h"

namespace kferry::manager {

const dispatch::Memory& Memories::recall(const Workload* hub) const {
  static const dispatch::Memory kNothing;
  const auto found = hub != nullptr ? of_jobs.find(hub->meta.key) : of_jobs.end();
  return found != of_jobs.end() && found->second.hub_uid == hub->meta.uid ? found->second
                                                                          : kNothing;
}

CopyController::CopyController(Hub hub, clusters::Link& link, Memories& memories)
    : hub_(std::move(hub)),
      queueing_(hub_.queueing),
      link_(link),
      memories_(memories),
      headroom_(link),
      renewer_(link, [this] { return revoked_jobs_are_stopping(); }),
      guard_(queueing_, link, memories.deleted),
      reconciler_(
          link.cluster,
          {.decide = [this](const Key& key) { return decide(key); },
           .on_result = [this](const Key& key, const Action& action,
                               const Result<Json>& answer) { note_result(key, action, answer); },
           .on_idle = [this](const Key& key) { queueing_.look_at(key); },
           .max_plans_in_flight = 12}) {
  link_.workloads.on_change([this](const auto& change) { note_workload(change); });
  link_.jobs.on_change([this](const auto& change) { note_job(change); });
}

void CopyController::sweep() {
  for (const Workload* copy : link_.workloads.all()) look_at(copy->meta.key);
  for (const jobs::Job* copy : link_.jobs.all()) look_at(copy->workload_key());
}

dispatch::WorkerView CopyController::view(const Key& workload) const {
  const std::vector<const jobs::Job*> copies = link_.jobs.naming(workload);
  const Workload* hub = queueing_.workloads().find(workload);
  dispatch::WorkerView view{.name = link_.cluster.name(),
                            .connected = true,
                            .server = link_.server,
                            .at_server_for = link_.cluster.now().steady - link_.made_at,
                            .workload = link_.workloads.find(workload),
                            .job = copies.empty() ? nullptr : copies.front(),
                            .busy = reconciler_.busy(workload),
                            .memory = &memories_.recall(hub)};
  if (hub != nullptr) dispatch::set_aside_aliased(view, *hub);
  return view;
}

Plan CopyController::decide(const Key& key) {
  // A Workload that a stale cache lacks would be taken for deleted. A sweep follows recovery.
  if (!hub_.cluster.live()) return {};
  const MultiKueueCluster* cluster = hub_.fleet.cluster(link_.cluster.name());
  if (guard_.holds(key, cluster)) {
    hub_.on_sweep_held();
    return {};
  }
  const Workload* hub = queueing_.workloads().find(key);
  const jobs::Job* job = hub != nullptr && hub->meta.controller
                             ? queueing_.jobs().find(key.ns, *hub->meta.controller)
                             : nullptr;
  dispatch::Terms terms = job != nullptr ? hub_.terms_for(*hub, *job) : dispatch::Terms{};
  if (renewer_.is_refused()) terms.fence_after.reset();
  const jobs::Job* namesake =
      job != nullptr ? link_.jobs.find(job->kind(), job->meta.key) : nullptr;
  if (namesake != nullptr && placed_here(key) != nullptr &&
      guard_.holds(namesake->workload_key(), cluster) &&
      memory_of(*hub).note_held_namesake(*hub, *namesake, hub_.cluster.now().steady))
    queueing_.look_at(key);
  return dispatch::decide_copies({.hub = hub,
                                  .hub_job = job,
                                  .worker = view(key),
                                  .name_in_use = namesake != nullptr,
                                  .terms = std::move(terms),
                                  .origin = hub_.config.origin,
                                  .now = hub_.cluster.now()});
}

// A renewal must not give more time to a job that the hub has given to another worker meanwhile.
bool CopyController::revoked_jobs_are_stopping() const {
  const auto is_revoked = [&](const jobs::Job* copy) {
    const Key key = copy->workload_key();
    const Workload* hub = queueing_.workloads().find(key);
    if (hub == nullptr || copy->meta.deleting || copy->outcome ||
        copy->meta.annotation(annotation::kCluster) != link_.cluster.name())
      return false;
    const int64_t attempt = dispatch::attempt_of(copy->meta, *hub);
    const dispatch::Record record = dispatch::Record::of(hub->status);
    return attempt != 0 && !dispatch::is_ahead_of_record(view(key), *hub) &&
           (attempt != record.attempt || record.cluster != link_.cluster.name());
  };
  return hub_.cluster.live() && std::ranges::none_of(link_.jobs.all(), is_revoked);
}

dispatch::Memory& CopyController::memory_of(const Workload& hub) {
  dispatch::Memory& memory = memories_.of_jobs[hub.meta.key];
  if (memory.hub_uid != hub.meta.uid) memory = {.hub_uid = hub.meta.uid};
  return memory;
}

const Workload* CopyController::placed_here(const Key& key) const {
  const Workload* hub = queueing_.workloads().find(key);
  const bool here = hub != nullptr && !hub->status.finished() &&
                    dispatch::Record::of(hub->status).cluster == link_.cluster.name();
  return here ? hub : nullptr;
}

void CopyController::note_result(const Key& key, const Action& action, const Result<Json>& answer) {
  if (action.verb == Action::Verb::Delete && placed_here(key) != nullptr)
    memory_of(*placed_here(key)).note_deletion(answer);
  const Workload* hub = queueing_.workloads().find(key);
  const bool asked = action.verb == Action::Verb::Create || action.verb == Action::Verb::Read;
  if (hub == nullptr || hub->status.finished() || !asked) return;
  if (!answer) headroom_.cease_to_expect(key);
  if (!answer || action.verb == Action::Verb::Read || memories_.of_jobs.contains(key)) {
    memory_of(*hub).note_result(*hub, action, answer, hub_.config.origin,
                                hub_.cluster.now().steady);
  }
  const bool answered = answer || answer.error().kind == Failure::NotFound ||
                        answer.error().kind == Failure::Rejected;
  if (action.verb == Action::Verb::Read && answered && memory_of(*hub).name_taken == nullptr)
    look_at(key);
}

void CopyController::note_workload(const kube::Cache<Workload>::Change& change) {
  if (const Workload* hub = placed_here(change.key())) {
    memory_of(*hub).note_workload(*hub, change.either(), change.final_version,
                                  hub_.cluster.now().steady);
  }
  look_at(change.key());
  queueing_.look_at(change.key());
}

void CopyController::note_job(const queueing::JobCaches::Change& change) {
  const jobs::Job& copy = change.either();
  const Key key = copy.workload_key();
  if (const Workload* hub = placed_here(key)) {
    memory_of(*hub).note_job(*hub, change.after ? change.after : change.before,
                             change.final_version);
  }
  look_at(key);
  queueing_.look_at(key);
  // A newer job of the same name may have been waiting for this one to go.
  const jobs::Job* namesake = queueing_.jobs().find(copy.kind(), copy.meta.key);
  if (!change.after && namesake != nullptr) look_at(namesake->workload_key());
}

}  // namespace kferry::manager

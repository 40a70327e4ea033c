#include "manager/controllers/remote_reconciler.h"

#include <algorithm>

#include "common/jobs/group.h"
#include "manager/dispatch/nomination.h"
#include "manager/remote/adapter.h"
#include "manager/remote/job_writes.h"
#include "manager/remote/reconcile.h"

namespace kferry::manager {
namespace {

// An elastic job that Kueue has admitted does not name its slice until we have made it do so. It
// would look deleted meanwhile.
bool awaits_its_name(const Workload& slice, core::Controllers& core) {
  if (!slice.is_elastic() || slice.status.finished() || !slice.meta.controller) return false;
  const jobs::Job* job = core.jobs().find(slice.meta.key.ns, *slice.meta.controller);
  if (job == nullptr || !job->elastic || job->prebuilt || job->outcome) return false;
  const Workload* named = core.workloads().find(job->workload_key());
  return named == nullptr || named->status.finished();
}

// The job must not start, or change, before the ConfigMaps and Secrets that it names are there.
bool sends_pod_template(const Action& action) {
  if (action.kind == &kinds::kWorkload) return false;
  return action.verb == Action::Verb::Create ||
         (action.verb == Action::Verb::Patch && action.kind != &kinds::kJob &&
          !action.body["spec"].is_null());
}

const Meta* copy_on(const clusters::RemoteClient& client, const Key& key) {
  const std::vector<const jobs::Job*> jobs = client.jobs.naming(key);
  if (!jobs.empty()) return &jobs.front()->meta;
  const Workload* workload = client.workloads.find(key);
  return workload != nullptr ? &workload->meta : nullptr;
}

}  // namespace

const remote::RemoteState& RemoteStates::find(const Workload* hub) const {
  const auto found = hub != nullptr ? by_workload.find(hub->meta.key) : by_workload.end();
  if (found == by_workload.end() || found->second.hub_uid != hub->meta.uid)
    return remote::WorkerView::kNoState;
  return found->second;
}

remote::RemoteState& RemoteStates::of(const Workload& hub) {
  const auto [entry, is_new] = by_workload.try_emplace(hub.meta.key);
  if (is_new) on_new(hub.meta.key);
  remote::RemoteState& state = entry->second;
  if (state.hub_uid != hub.meta.uid) state = {.hub_uid = hub.meta.uid};
  return state;
}

RemoteReconciler::RemoteReconciler(const Hub& hub, const std::string& name,
                                   clusters::RemoteClient& client, RemoteStates& states,
                                   FleetIndex& index, std::function<void()> on_orphan_held)
    : hub_(hub),
      core_(hub.core),
      client_(client),
      name_(name),
      states_(states),
      index_(index),
      on_orphan_held_(std::move(on_orphan_held)),
      quota_estimate_(client, [this] { index_.room_changes.note(name_); }),
      rejections_(client),
      dry_runs_(client.cluster, [this] { core_.recheck_workers(); }),
      renewer_(client, [this] { return revoked_jobs_are_stopping(); }),
      guard_(hub, client, states.deleted),
      propagator_(hub.cluster, client.cluster, hub.config.origin,
                  [this](const Key& key) { enqueue(key); }),
      reconciler_(client.cluster,
                  {.decide = [this](const Key& key) { return decide(key); },
                   .on_result = std::bind_front(&RemoteReconciler::on_write_result, this),
                   .on_idle = [this](const Key& key) { core_.enqueue_under_way(key); },
                   .max_plans_in_flight = std::nullopt}) {
  client_.workloads.on_change([this](const auto& change) { on_workload_event(change); });
  client_.jobs.on_change([this](const auto& change) { on_job_event(change); });
  client_.jobs.on_touch([this](const Key& key) {
    reconciler_.add(key, true);
    core_.enqueue_under_way(key);
    hub_.deletion_records.enqueue(key);
  });
  const auto on_watch_gap = [this](const std::string& ns) {
    for (auto& [key, state] : states_.by_workload) {
      if (ns.empty() || key.ns == ns) state.members.on_watch_gap();
    }
  };
  client_.watched.on_change(on_watch_gap);
  client_.cluster.on_state_change([this, on_watch_gap] {
    if (!client_.cluster.live()) on_watch_gap("");
    index_.room_changes.note(name_);
  });
}

std::vector<Key> RemoteReconciler::workloads() const {
  std::vector<Key> keys;
  for (const Workload* copy : client_.workloads.all()) keys.push_back(copy->meta.key);
  for (const jobs::Job* copy : client_.jobs.all()) {
    Key key = copy->workload_key();
    if (client_.workloads.find(key) == nullptr) keys.push_back(std::move(key));
  }
  return keys;
}

void RemoteReconciler::expect(const Workload& hub, const Admission& admission) {
  index_.memories.add(hub.meta.key, name_);
  quota_estimate_.expect(hub, admission);
}

remote::WorkerView RemoteReconciler::view(const Key& workload) const {
  const Workload* hub = hub_.early_offers.find(workload);
  remote::WorkerView view{.name = name_, .state = &states_.find(hub)};
  if (!client_.shows(workload.ns)) {
    view.hides_namespace = true;
    view.lost_for = client_.watched.hidden_for(workload.ns);
    return view;
  }
  view.connected = true;
  view.server = client_.server;
  view.at_server_for = client_.cluster.now().steady - client_.made_at;
  view.workload = client_.workloads.find(workload);
  view.busy = reconciler_.busy(workload);
  const std::vector<const jobs::Job*> copies = client_.jobs.naming(workload);
  if (!copies.empty() &&
      remote::adapter_for(copies.front()).is_present(*copies.front(), view.workload))
    view.job = copies.front();
  if (hub == nullptr) return view;
  view.set_aside_aliased(*hub);
  view.note_stale_offer(*hub);
  observe_list_error(*hub, view);
  return view;
}

void RemoteReconciler::observe_list_error(const Workload& hub, remote::WorkerView& view) const {
  const jobs::Adapter* adapter =
      hub.owner() != nullptr ? client_.jobs.adapter_of(*hub.owner()) : nullptr;
  if (adapter == nullptr || !client_.watched.covers(hub.meta.key.ns)) return;
  const Kind& kind = adapter->traits.kind;
  kube::Reflector& reflector = client_.jobs.reflector(kind, hub.meta.key.ns);
  view.list_error = reflector.list_error();
  if (!view.list_error) return;
  view.list_error_is_fresh = reflector.confirm_list_error(
      std::min(dispatch::offered_since(hub.status), hub_.cluster.now().wall));
  std::string& message = view.list_error->message;
  message = view.list_error->kind == Failure::NotFound
                ? fmt::format("it does not serve {} in {}", kind.name, kind.api_version())
                : fmt::format("it does not serve {} to the hub's account: {}", kind.name, message);
}

remote::Observation RemoteReconciler::observe(const Key& key) {
  remote::Observation seen{.hub = hub_.early_offers.find(key),
                           .worker = view(key),
                           .origin = hub_.config.origin,
                           .now = hub_.cluster.now()};
  if (seen.hub == nullptr) {
    const std::vector<const jobs::Job*> named = core_.jobs().naming(key);
    if (named.empty() || !named.front()->outcome) return seen;
    seen.hub_job = named.front();
    seen.options.retain_finished = hub_.retention_for(*seen.hub_job);
    return seen;
  }
  seen.hub_job = core_.jobs().owner_of(*seen.hub);
  seen.options = hub_.options_for(name_, *seen.hub, seen.hub_job);
  if (renewer_.is_refused()) seen.options.fence_after.reset();
  if (seen.hub_job == nullptr || placed_here(key) == nullptr) return seen;
  for (const jobs::Job* original : remote::adapter_for(seen.hub_job).unsent(seen.attempt())) {
    if (const jobs::Job* copy = client_.jobs.find(original->kind(), original->meta.key))
      seen.namesakes[copy->meta.key.name] = {copy, guard_.holds(copy->workload_key())};
  }
  return seen;
}

Plan RemoteReconciler::decide(const Key& key) {
  // A Workload that a stale cache lacks would be taken for deleted. All are enqueued on recovery.
  if (!hub_.cluster.live()) return {};
  if (!client_.watched.covers(key.ns)) {
    if (placed_here(key) != nullptr) client_.watched.expect(key.ns);
    return {};
  }
  if (is_reconciled_under_another_name(key)) return {};
  const Workload* hub = hub_.early_offers.find(key);
  const Workload* copy = client_.workloads.find(key);
  if (hub != nullptr && awaits_its_name(*hub, core_)) return {.wake_after = 1s};
  if (copy != nullptr && hub_.early_offers.may_yet_be_chosen(*copy)) return {.wake_after = 1s};
  if (guard_.holds(key)) {
    on_orphan_held_();
    if (hub != nullptr && std::ranges::count(hub->status.nominated_clusters, name_) > 0)
      reject_for_held_name(*hub, kinds::kWorkload, key);
    return {};
  }
  if (copy != nullptr && placed_here(key) != nullptr && remote::has_no_member_yet(*copy, *hub))
    states_.of(*hub).members.expect(*hub, nullptr);

  if (hub != nullptr && hub->status.evicted()) note_deletion(*hub);

  const remote::Observation seen = observe(key);
  Plan plan = remote::reconcile(seen);
  for (const auto& [name, namesake] : seen.namesakes) {
    if (namesake.is_held && remote::takes_jobs(seen))
      reject_for_held_name(*hub, namesake.copy->kind(), namesake.copy->meta.key);
  }
  if (std::ranges::any_of(plan.actions, sends_pod_template) && !has_its_data(seen)) return {};
  plan.rest = jobs::rest_between_passes(seen.hub_job);
  return plan;
}

void RemoteReconciler::note_deletion(const Workload& hub) {
  const std::vector<const jobs::Job*> copies = client_.jobs.naming(hub.meta.key);
  if (copies.empty()) return;
  std::optional<SteadyTime>& since = states_.of(hub).history.deleted_at;
  if (!copies.front()->meta.deleting) {
    since.reset();
  } else if (!since) {
    since = hub_.cluster.now().steady;
  }
}

// Several MultiKueueClusters may lead to one server, and each would delete the same copies.
bool RemoteReconciler::is_reconciled_under_another_name(const Key& key) const {
  const Meta* copy = copy_on(client_, key);
  const std::string sent_to(copy != nullptr ? copy->annotation(annotation::kCluster) : "");
  const clusters::RemoteClient* other =
      sent_to != name_ ? hub_.clusters.connected(sent_to) : nullptr;
  if (other == nullptr) return false;
  const Meta* theirs = copy_on(*other, key);
  return other->server == client_.server || (theirs != nullptr && theirs->uid == copy->uid);
}

bool RemoteReconciler::has_unknown_namesake(const jobs::Job& job) {
  const std::vector<const jobs::Job*> same_workload = client_.jobs.naming(job.workload_key());
  const jobs::Job* namesake =
      same_workload.empty() ? client_.jobs.find(job.kind(), job.meta.key) : same_workload.front();
  return namesake != nullptr && !namesake->outcome && guard_.holds(namesake->workload_key());
}

void RemoteReconciler::reject_for_held_name(const Workload& hub, const Kind& kind, const Key& key) {
  const std::string why = fmt::format("an older {} named {} is kept there by the held sweep ({})",
                                      kind.name, key.text(), condition::kSweepHeld);
  if (states_.of(hub).reject_job(hub, {RejectionReason::NameTaken, why}, hub_.cluster.now().steady))
    core_.enqueue(hub.meta.key);
}

bool RemoteReconciler::has_its_data(const remote::Observation& seen) {
  if (seen.options.propagate.empty()) return true;
  const Result<bool> ready =
      propagator_.ensure(*seen.worker.workload,
                         remote::data_needed_by(*seen.hub_job, *seen.hub, seen.options.propagate));
  if (ready) return *ready;
  const Failure kind = ready.error().kind;
  const bool is_refusal =
      kind == Failure::Rejected || kind == Failure::NotFound || kind == Failure::AlreadyExists;
  // What is running already is not stopped for it.
  if (is_refusal && seen.worker.workload->owner() == nullptr) {
    states_.of(*seen.hub).reject_job(*seen.hub, Rejection::of(ready.error()), seen.now.steady);
  } else {
    states_.of(*seen.hub).record_error(std::unexpected(ready.error()));
  }
  core_.enqueue(seen.hub->meta.key);
  return false;
}

// A renewal must not give more time to a job that the hub has given to another worker meanwhile.
bool RemoteReconciler::revoked_jobs_are_stopping() const {
  const auto is_revoked = [&](const jobs::Job* copy) {
    const Workload* hub = core_.workloads().find(copy->workload_key());
    if (hub == nullptr || copy->meta.deleting || copy->outcome) return false;
    if (copy->meta.annotation(annotation::kCluster) != name_) return false;
    const int64_t attempt = remote::attempt_of(copy->meta, *hub);
    if (attempt == 0 || remote::is_ahead_of_hub(copy, *hub) || guard_.is_unknown(*copy))
      return false;
    return attempt != hub->status.dispatch.attempt || hub->status.dispatch.cluster != name_;
  };
  return hub_.cluster.live() && std::ranges::none_of(client_.jobs.all(), is_revoked);
}

const Workload* RemoteReconciler::placed_here(const Key& key) const {
  const Workload* hub = core_.workloads().find(key);
  return hub != nullptr && !hub->status.finished() && hub->status.dispatch.cluster == name_
             ? hub
             : nullptr;
}

void RemoteReconciler::on_write_result(const Key& key, const Action& action,
                                       const Result<Json>& answer) {
  const Workload* hub = hub_.early_offers.find(key);
  if (hub == nullptr || hub->status.finished()) return;
  const SteadyTime now = hub_.cluster.now().steady;
  const bool is_placed = placed_here(key) != nullptr;
  const bool is_refused = !answer && answer.error().kind == Failure::Rejected;
  if (action.verb == Action::Verb::Read) {
    if (!answer) quota_estimate_.cease_to_expect(key);
    remote::RemoteState& state = states_.of(*hub);
    state.on_read(*hub, action, answer, hub_.config.origin, now);
    // Not found is an answer too, and needs no back-off.
    const bool is_answered = answer || is_refused || answer.error().kind == Failure::NotFound;
    if (is_answered && state.checks.name_taken.kind == nullptr) enqueue(key);
  } else if (action.verb == Action::Verb::Create) {
    // A Pod that a running group cannot have yet is no reason to stop the others.
    const Workload* copy = client_.workloads.find(key);
    if (is_placed && is_refused && copy != nullptr && copy->owner() != nullptr) {
      states_.of(*hub).record_error(answer);
      return;
    }
    if (!answer) quota_estimate_.cease_to_expect(key);
    if (!answer || states_.by_workload.contains(key))
      states_.of(*hub).on_create(*hub, action, answer, now);
  } else if (is_placed &&
             (action.verb == Action::Verb::Delete || action.kind != &kinds::kWorkload)) {
    const jobs::Job* copy = client_.jobs.find(*action.kind, action.key);
    if (is_refused && action.verb != Action::Verb::Delete && copy != nullptr &&
        copy->awaits_progress) {
      const Error error = within(fmt::format("cannot {}", action.intent), answer.error()).error();
      states_.of(*hub).reject_job(*hub, Rejection::of(error), now);
    } else {
      states_.of(*hub).record_error(answer);
    }
  }
}

void RemoteReconciler::on_workload_event(const kube::Cache<Workload>::Change& change) {
  const Key& key = change.key();
  if (!change.before) index_.copies.add(key, name_);
  if (!change.after) index_.copies.remove(key, name_);
  if (const Workload* hub = placed_here(key))
    states_.of(*hub).on_workload_event(*hub, change.either(), change.final_version,
                                       hub_.cluster.now().steady);
  if (change.after) cache_rejection(*change.after);
  if (!change.after) propagator_.forget(key);
  hub_.deletion_records.enqueue(key);
  reconciler_.add(key, true);
  core_.enqueue_under_way(key);
}

void RemoteReconciler::cache_rejection(const Workload& copy) {
  using enum RejectionReason;
  if (!reason::is_lasting(copy.status.conditions.reason(condition::kQuotaReserved))) return;
  const dispatch::WorkerVerdict verdict = dispatch::verdict_in(copy.status);
  // The messages of these say nothing of the job but its shape.
  if (verdict.reason != ExceedsMaxQuota && verdict.reason != NoMatchingFlavor &&
      verdict.reason != NoNodeFits)
    return;
  const Workload* hub = hub_.early_offers.find(copy.meta.key);
  if (hub == nullptr || !hub->status.reserved()) return;
  if (remote::attempt_of(copy.meta, *hub) != hub->status.dispatch.attempt) return;
  if (dispatch::offered_since(hub->status) <= rejections_.changed_at()) return;
  rejections_.add(*hub, *hub->status.admission, {verdict.reason, verdict.message});
}

void RemoteReconciler::index_job(const core::JobCaches::Change& change) {
  const auto keys_of = [&](const jobs::JobPtr& copy) {
    std::vector<Key> keys;
    if (!copy || copy->meta.controller || copy->has_pod_owner()) return keys;
    keys = client_.jobs.workloads_of(*copy);
    keys.push_back(copy->meta.key);
    return keys;
  };
  for (const Key& key : keys_of(change.after)) index_.copies.add(key, name_);
  for (const Key& key : keys_of(change.before)) index_.copies.remove(key, name_);
}

void RemoteReconciler::on_job_event(const core::JobCaches::Change& change) {
  index_job(change);
  const jobs::Job& copy = change.either();
  if (copy.meta.controller) return;
  if (const Workload* hub = placed_here(copy.workload_key()))
    states_.of(*hub).on_job_event(*hub, change.after ? change.after : change.before,
                                  change.final_version);
  // A newer job of the same name may have been waiting for this one to go.
  if (change.after && !copy.outcome) return;
  const jobs::Job* namesake = core_.jobs().find(copy.kind(), copy.meta.key);
  if (namesake == nullptr || namesake->workload_key() == copy.workload_key()) return;
  enqueue(namesake->workload_key());
  core_.enqueue(namesake->workload_key());
}

}  // namespace kferry::manager

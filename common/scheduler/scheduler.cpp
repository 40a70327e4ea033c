#include "common/scheduler/scheduler.h"

#include <algorithm>
#include <tuple>

#include "common/api/budget.h"
#include "common/api/names.h"
#include "common/scheduler/eligibility.h"
#include "common/scheduler/growth.h"
#include "common/scheduler/scheduling_cycle.h"

namespace kferry::scheduler {

Scheduler::Scheduler(const Config& config)
    : config_(config), cache_(std::make_unique<SchedulerCache>(config, listers_)) {
  listers_.topology_aware = config.topology_aware;
  listers_.adds_nodes = config.autoscaled.value_or(false);
  if (config.charges_claims) listers_.device_resources = config.resources.device_resources;
}

Scheduler::~Scheduler() = default;

void Scheduler::update(const Key& key, Cached<Workload> workload) {
  cache_->update(key, std::move(workload));
}

void Scheduler::update(const Key& key, const Ptr<ClusterQueue>& queue) {
  const Ptr<ClusterQueue> before = listers_.cluster_queues.put(key, queue);
  changed_objects_.cluster_queues.push_back(key);
  if (before && queue && before->spec == queue->spec &&
      before->meta.deleting == queue->meta.deleting &&
      why_over_budget(*before) == why_over_budget(*queue)) {
    if (before->meta.finalizers != queue->meta.finalizers) check_finalizers(*queue);
    return;
  }
  structure_changed_ = true;
  stale_queues_.insert(key.name);
}

void Scheduler::update(const Key& key, const Ptr<LocalQueue>& queue) {
  const Ptr<LocalQueue> before = listers_.local_queues.put(key, queue);
  changed_objects_.local_queues.push_back(key);
  if (cache_->history()) {
    cache_->history()->update(key, queue.get());
    if (queue && cache_->cluster_queues().contains(queue->cluster_queue))
      cache_->activate(queue->cluster_queue);
  }
  if (!before || !queue || before->stop != queue->stop ||
      before->cluster_queue != queue->cluster_queue) {
    stale_locals_.insert(key);
  }
}

void Scheduler::update(const Key& key, const Ptr<Cohort>& cohort) {
  const Ptr<Cohort> before = listers_.cohorts.put(key, cohort);
  changed_objects_.cohorts.insert(key);
  if (!before || !cohort || before->spec != cohort->spec) structure_changed_ = true;
}

void Scheduler::update(const Key& key, Ptr<ResourceFlavor> flavor) {
  listers_.flavors.put(key, std::move(flavor));
  structure_changed_ = true;
}

void Scheduler::update(const Key& key, Ptr<AdmissionCheck> check) {
  // Its message changes whenever a worker comes or goes, and a rebuild reads every reservation.
  const auto what_counts = [](const AdmissionCheck& each) {
    return std::tuple(each.conditions.is_true(condition::kActive), each.controller,
                      each.multikueue_config, each.provisioning_config, each.meta.deleting,
                      each.meta.finalizers);
  };
  const AdmissionCheck* before = listers_.checks.find(key);
  if (before == nullptr || !check || what_counts(*before) != what_counts(*check))
    structure_changed_ = true;
  listers_.checks.put(key, std::move(check));
}

void Scheduler::update(const Key& key, const Ptr<Namespace>& space) {
  const Ptr<Namespace> before = listers_.namespaces.put(key, space);
  listers_.nodes.update(key, space);
  if (!before || !space || before->meta.labels != space->meta.labels) mark_local_queues(key.name);
}

void Scheduler::update(const Key& key, Ptr<LimitRange> range) {
  listers_.limit_ranges.put(key, std::move(range));
  mark_local_queues(key.ns);
}

void Scheduler::update(const Key& key, Ptr<RuntimeClass> runtime) {
  listers_.runtime_classes.put(key, std::move(runtime));
  mark_local_queues();
}

void Scheduler::update(const Key& key, Ptr<Topology> topology) {
  listers_.topologies.put(key, std::move(topology));
  structure_changed_ = true;
  mark_local_queues();
}

void Scheduler::update(const Key& key, Ptr<fit::Node> node) {
  if (listers_.nodes.update(key, std::move(node))) on_nodes_changed();
}

void Scheduler::update(const Key& key, Ptr<ClaimTemplate> claim_template) {
  const bool is_there = claim_template != nullptr;
  devices_changed_ = devices_changed_ || is_there;
  if (!listers_.claim_templates.put(key, std::move(claim_template)) && is_there) {
    mark_misconfigured(key.ns);
  } else {
    mark_local_queues(key.ns);
  }
}

void Scheduler::update(const Key& key, const Ptr<DeviceClass>& device_class) {
  listers_.nodes.devices().update(key, device_class.get());
  devices_changed_ = true;
  mark_local_queues();
}

void Scheduler::update_slice(const ResourceSlice* before, const ResourceSlice* after) {
  if (listers_.nodes.devices().update(before, after)) on_nodes_changed();
}

void Scheduler::set_has_autoscaler(bool has_one) {
  const bool adds_nodes = config_.autoscaled.value_or(has_one);
  if (std::exchange(listers_.adds_nodes, adds_nodes) != adds_nodes) on_nodes_changed();
}

void Scheduler::set_scheduler_profiles(SchedulerProfiles profiles) {
  listers_.nodes.set_profiles(std::move(profiles));
  on_nodes_changed();
}

bool Scheduler::update_pod(const fit::Pod* before, const Ptr<fit::Pod>& after) {
  listers_.nodes.update(before, after);
  const auto is_fixed = [](const fit::Pod* pod) {
    return pod != nullptr && pod->is_daemon_or_static && pod->occupies_node() && pod->is_live();
  };
  if (is_fixed(before) != is_fixed(after.get())) on_nodes_changed();
  if (before == nullptr || !before->occupies_node() || before->is_tas) return false;
  if (!cache_->active().is_awaited(ClusterEvent::NodeCapacityFreed) && !cache_->awaits_placement())
    return false;
  return !after || !after->occupies_node() ||
         after->constraints.requests != before->constraints.requests;
}

void Scheduler::on_node_capacity_freed() {
  cache_->active().on_event(ClusterEvent::NodeCapacityFreed);
  cache_->retry_placement();
}

void Scheduler::on_nodes_changed() {
  changed_objects_.capacity_changed = true;
  cache_->active().on_event(ClusterEvent::NodesChanged);
  cache_->retry_placement();
}

void Scheduler::update_reference(const Kind& kind, const Key& key, bool exists) {
  if (!exists) listers_.referable.erase({&kind, key});
  if (exists && listers_.referable.emplace(&kind, key).second) mark_misconfigured(key.ns);
}

void Scheduler::mark_misconfigured(const std::string& ns) {
  changed_objects_.capacity_changed = true;
  const std::set<Key>& all = cache_->misconfigured();
  for (auto it = all.lower_bound({.ns = ns}); it != all.end() && it->ns == ns; ++it) {
    stale_workloads_.insert(*it);
  }
}

void Scheduler::update_priority_class(const Kind& kind, const Key& key,
                                      Ptr<PriorityClass> priority) {
  auto& lister = &kind == &kinds::kPriorityClass ? listers_.pod_priority_classes
                                                 : listers_.workload_priority_classes;
  lister.put(key, std::move(priority));
}

void Scheduler::set_finalizer_error(const Kind& kind, const Key& key, const std::string& message) {
  auto& refused = listers_.refused_finalizers;
  const std::pair object(kind.name, key.name);
  const bool changed = message.empty() ? refused.erase(object) > 0
                                       : std::exchange(refused[object], message) != message;
  if (changed) structure_changed_ = true;
}

void Scheduler::set_worker_check(WorkerCheck check) { cache_->worker_check = std::move(check); }

void Scheduler::set_room_check(RoomCheck check) { cache_->room_check = std::move(check); }

const std::map<Key, std::string>& Scheduler::claimed_workers() const {
  return cache_->claimed_workers;
}

void Scheduler::set_time(WallTime now) {
  const std::optional<WallTime> due = next_retry();
  // One that is without a worker may have had its victims there protected.
  if (due && *due <= now) recheck_workers();
  cache_->set_time(now);
}

std::optional<WallTime> Scheduler::next_retry() const { return cache_->next_retry(); }

bool Scheduler::recheck_workers() {
  std::set<Key> without_worker = cache_->take_without_worker();
  const bool are_any = !without_worker.empty();
  stale_workloads_.merge(without_worker);
  return are_any;
}

void Scheduler::check_finalizers(const ClusterQueue& queue) {
  const std::string& name = queue.meta.key.name;
  if (requires_finalizers_ && !listers_.without_finalizer(queue).empty()) {
    listers_.awaiting_finalizers.insert(name);
  } else if (listers_.awaiting_finalizers.erase(name) > 0) {
    cache_->activate(name);
  }
}

void Scheduler::mark_local_queues(const std::string& ns) {
  changed_objects_.capacity_changed = true;
  const auto& locals = cache_->local_queues();
  for (auto it = locals.lower_bound({.ns = ns}); it != locals.end(); ++it) {
    if (!ns.empty() && it->first.ns != ns) break;
    stale_locals_.insert(it->first);
  }
}

void Scheduler::sync() {
  if (std::exchange(structure_changed_, false)) sync_cluster_queues();
  if (std::exchange(devices_changed_, false) && !listers_.topologies.all().empty())
    cache_->recount_domains();
  for (const Key& key : std::exchange(stale_workloads_, {})) cache_->requeue(key);
  for (const Key& key : std::exchange(stale_locals_, {})) {
    changed_objects_.local_queues.push_back(key);
    cache_->requeue_local_queue(key);
  }
}

void Scheduler::sync_cluster_queues() {
  changed_objects_.capacity_changed = true;
  stale_queues_.merge(cache_->rebuild());
  listers_.awaiting_finalizers.clear();
  for (const auto& [key, queue] : listers_.cluster_queues.all()) check_finalizers(*queue);
  for (const auto& [key, local] : listers_.local_queues.all()) {
    if (stale_queues_.contains(local->cluster_queue)) stale_locals_.insert(key);
  }
  // Their LocalQueues may be gone, and a stop policy still applies to them.
  for (const std::string& name : std::exchange(stale_queues_, {}))
    cache_->mark_reservations_changed(name);
}

bool Scheduler::schedule(size_t budget) {
  if (observer_ != nullptr) observer_->pass_begins();
  sync();
  // Those who are running get spare nodes first.
  cache_->replace_failed_nodes();
  cache_->recharge();
  cache_->place_provisioned();
  const std::deque<RootCohort*>& active = cache_->active().roots();
  size_t tries = 0;
  bool admitted_some = false;
  while (tries < budget && !active.empty()) {
    // Cohort trees do not affect each other, and one at a time stays in the processor's cache. Only
    // under blockAdmission do they compete, for the one place.
    const bool together = config_.pods_ready.blocks_admission();
    const std::vector<RootCohort*> roots(active.begin(),
                                         together ? active.end() : active.begin() + 1);
    const CycleResult cycle = run_scheduling_cycle(config_, listers_, *cache_, roots);
    tries += cycle.tries;
    admitted_some = admitted_some || cycle.admitted_some;
    cache_->active().drop_idle_roots();
  }
  if (observer_ != nullptr && tries > 0) observer_->pass_ends(admitted_some);
  return !active.empty();
}

const Decision& Scheduler::decision(const Key& workload) {
  static const Decision kNone;
  sync();
  const auto found = cache_->workloads().find(workload);
  return found != cache_->workloads().end() ? found->second.decision : kNone;
}

const Decision& Scheduler::growth_decision(const Key& workload) {
  return decision(growth_key_of(workload));
}

std::pair<std::shared_ptr<const PastUsage>, WallTime> Scheduler::sample_usage(
    const LocalQueue& queue, WallTime now) {
  const Key& key = queue.meta.key;
  UsageHistory& history = *cache_->history();
  const WallTime next = history.sample(key, local_queue_usage(key).admitted_usage, now);
  return {history.of(key), next};
}

std::optional<std::string> Scheduler::why_refused(const Workload& workload) {
  sync();
  const ClusterQueue* object = listers_.queue_of(workload);
  if (object == nullptr || !listers_.may_use(workload.meta.key.ns, object->spec))
    return fmt::format("LocalQueue {} leads to no ClusterQueue for its namespace",
                       workload.spec.queue_name);
  const ClusterQueueState& queue = cache_->cluster_queues().at(object->meta.key.name);
  if (queue.inactive) return fmt::format("ClusterQueue {} is inactive", object->meta.key.name);
  const Result<Demand> demand = demand_of(workload, listers_, config_.resources);
  if (!demand) return demand.error().message;
  const Preemptor preemptor{.queue = *queue.node,
                            .spec = object->spec,
                            .config = config_,
                            .tas_usage = &cache_->usage().tas()};
  const Assignment assignment = assign_flavors(*demand, preemptor, listers_);
  if (assignment.mode != Assignment::Mode::NoFit || assignment.why.is_transient()) return {};
  return assignment.why.message;
}

const QueueUsage& Scheduler::cluster_queue_usage(const std::string& name) {
  static const QueueUsage kEmpty;
  sync();
  const auto found = cache_->cluster_queues().find(name);
  return found != cache_->cluster_queues().end() ? found->second.usage : kEmpty;
}

std::vector<PendingWorkload> Scheduler::pending_in(const std::string& cluster_queue) {
  sync();
  std::vector<PendingWorkload> pending;
  for (const auto& [key, state] : cache_->local_queues()) {
    const LocalQueue* local = listers_.local_queues.find(key);
    if (local == nullptr || local->cluster_queue != cluster_queue ||
        local->stop != StopPolicy::None)
      continue;
    const ClusterQueue* queue = listers_.cluster_queues.named(cluster_queue);
    const bool has_score = cache_->history() && queue != nullptr && queue->spec.orders_by_usage;
    const double score = has_score ? cache_->history()->of(key)->score : 0;
    for (const WorkloadInfo* info : state.workloads) {
      const Cached<Workload>& workload = info->workload;
      if (!info->is_pending || (!workload.is_idle() && !admission_gates_of(*workload).empty()))
        continue;
      const QueuePosition& at = info->position;
      pending.push_back({workload.detached(), {at.priority, at.since, at.arrival}, score, key});
    }
  }
  return pending;
}

std::vector<WaitingHead> Scheduler::waiting_heads() {
  sync();
  std::vector<WaitingHead> heads;
  for (const auto& [name, queue] : cache_->cluster_queues()) {
    if (queue.pending.classes().empty() || queue.node == nullptr ||
        queue.object->spec.strict_fifo || listers_.multikueue_check(queue.object->spec) == nullptr)
      continue;
    for (const auto& [demand, equals] : queue.pending.classes()) {
      const WorkloadInfo& first = *equals.members.begin()->info;
      const bool waits = equals.last_explanation ? equals.last_explanation->is_transient()
                                                 : demand.holds_until.has_value();
      if (!waits || demand.is_likely_rejected || first.workload->meta.key != *first.key) continue;
      heads.push_back({first.workload.get(), queue.object.get(), queue.node->root().path(),
                       usage_in_first_flavors(demand, queue, listers_)});
    }
  }
  return heads;
}

std::pair<double, double> Scheduler::fair_standing(const Workload& workload) {
  sync();
  const ClusterQueue* queue = listers_.queue_of(workload);
  const QuotaNode* node =
      queue != nullptr ? cache_->cohort_tree().queue(queue->meta.key.name) : nullptr;
  if (node == nullptr) return {};
  const Key local{workload.meta.key.ns, workload.spec.queue_name};
  return {static_cast<double>(share_of(node).value_or(0)),
          node->orders_by_usage ? cache_->history()->of(local)->score : 0};
}

std::vector<Cached<Workload>> Scheduler::workloads() const {
  std::vector<Cached<Workload>> all;
  for (const auto& [key, info] : cache_->workloads()) {
    if (info.workload.is_idle() || info.workload->meta.key == key) all.push_back(info.workload);
  }
  return all;
}

std::map<std::string, Usage> Scheduler::reserved_by_queue() const {
  std::map<std::string, Usage> all;
  for (const auto& [name, queue] : cache_->cluster_queues()) {
    if (queue.usage.reserving > 0) all.emplace(name, queue.usage.reserved_usage);
  }
  return all;
}

bool Scheduler::is_charged(const std::string& flavor) const {
  const auto is_in_flavor = [&](const Reservation* reservation) {
    return std::ranges::any_of(reservation->usage,
                               [&](const auto& each) { return each.first.flavor() == flavor; });
  };
  return std::ranges::any_of(cache_->cluster_queues(), [&](const auto& each) {
    const Reservations& all = each.second.reservations;
    return std::ranges::any_of(all.active, is_in_flavor) ||
           std::ranges::any_of(all.evicting, is_in_flavor);
  });
}

const QueueUsage& Scheduler::local_queue_usage(const Key& key) {
  static const QueueUsage kEmpty;
  sync();
  const auto found = cache_->local_queues().find(key);
  return found != cache_->local_queues().end() ? found->second.usage : kEmpty;
}

std::optional<int64_t> Scheduler::cluster_queue_share(const std::string& name) {
  sync();
  return share_of(cache_->cohort_tree().queue(name));
}

std::optional<int64_t> Scheduler::cohort_share(const std::string& name) {
  sync();
  return share_of(cache_->cohort_tree().cohort(name));
}

std::optional<int64_t> Scheduler::share_of(const QuotaNode* node) const {
  if (node == nullptr || config_.fair_sharing.empty()) return {};
  return node->share().rounded();
}

Changes Scheduler::take_changes() {
  Changes changes = cache_->take_changes();
  if (observer_ != nullptr) {
    for (const Key& key : changes.workloads) {
      if (const auto& preemption = decision(key).preemption)
        observer_->preemption_decided(key, *preemption);
    }
  }
  for (Key& key : changes.workloads) key = without_growth(std::move(key));
  Changes objects = std::exchange(changed_objects_, {});
  changes.cohorts = std::move(objects.cohorts);
  changes.capacity_changed = objects.capacity_changed;
  if (!config_.fair_sharing.empty()) {
    // A queue's usage is part of the share of every cohort above it.
    for (const Key& key : changes.cluster_queues) {
      const QuotaNode* queue = cache_->cohort_tree().queue(key.name);
      if (queue == nullptr) continue;
      for (const QuotaNode* above = queue->parent; above != nullptr; above = above->parent)
        changes.cohorts.insert({.name = above->name});
    }
  }
  std::ranges::copy(objects.cluster_queues, std::back_inserter(changes.cluster_queues));
  std::ranges::copy(objects.local_queues, std::back_inserter(changes.local_queues));
  return changes;
}

}  // namespace kferry::scheduler

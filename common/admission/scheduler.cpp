#include "common/admission/scheduler.h"

#include "common/admission/assignment.h"
#include "common/admission/lifecycle.h"
#include "common/api/names.h"

namespace kferry::admission {
namespace {

Key local_queue_of(const Workload& workload) {
  return {workload.meta.key.ns, workload.spec.queue_name};
}

}  // namespace

void Scheduler::update(const Key& key, Ptr<Workload> workload) {
  Entry& entry = entries_[key];
  const Usage held = entry.usage;
  const std::string held_in = entry.cluster_queue;
  if (entry.workload) {
    const bool same_claim = workload && workload->meta.uid == entry.workload->meta.uid &&
                            workload->meta.generation == entry.workload->meta.generation &&
                            !workload->status.admission && wants_quota(*workload);
    if (same_claim && !entry.workload->status.admission && wants_quota(*entry.workload) &&
        queued_since(*workload) == queued_since(*entry.workload)) {
      entry.workload = std::move(workload);
      return;
    }
    withdraw(entry);
    const Key local = local_queue_of(*entry.workload);
    locals_[local].workloads.erase(key);
    if (locals_[local].workloads.empty()) locals_.erase(local);
  }
  entry.decision = {};
  entry.workload = std::move(workload);
  if (entry.workload) {
    if (entry.arrival == 0) entry.arrival = entry.workload->meta.version;
    locals_[local_queue_of(*entry.workload)].workloads.insert(key);
    enter(entry);
  }
  if (!held.empty() && (entry.usage != held || entry.cluster_queue != held_in)) reopen(held_in);
  if (!entry.workload) entries_.erase(key);
}

void Scheduler::update(const Key& key, const Ptr<ClusterQueue>& queue) {
  const Ptr<ClusterQueue> before = catalog_.cluster_queues.put(key, queue);
  changes_.cluster_queues.insert(key);
  if (before && queue && before->spec == queue->spec &&
      before->meta.deleting == queue->meta.deleting) {
    return;
  }
  queues_[key.name].inactive = queue ? catalog_.why_inactive(*queue) : std::nullopt;
  reconsider_queue(key.name);
}

void Scheduler::update(const Key& key, const Ptr<LocalQueue>& queue) {
  const Ptr<LocalQueue> before = catalog_.local_queues.put(key, queue);
  changes_.local_queues.insert(key);
  if (!before || !queue || before->meta.generation != queue->meta.generation) reconsider_local(key);
}

void Scheduler::update(const Key& key, Ptr<ResourceFlavor> flavor) {
  catalog_.flavors.put(key, std::move(flavor));
  refresh_activity();
  for (const auto& [name, queue] : queues_) reopen(name);
}

void Scheduler::update(const Key& key, Ptr<AdmissionCheck> check) {
  catalog_.checks.put(key, std::move(check));
  refresh_activity();
}

void Scheduler::update(const Key& key, const Ptr<Namespace>& space) {
  const Ptr<Namespace> before = catalog_.namespaces.put(key, space);
  if (before && space && before->meta.labels == space->meta.labels) return;
  for (auto it = locals_.lower_bound({.ns = key.name});
       it != locals_.end() && it->first.ns == key.name; ++it) {
    reconsider_local(it->first);
  }
}

void Scheduler::update_priority_class(const Kind& kind, const Key& key,
                                      Ptr<PriorityClass> priority) {
  (&kind == &kinds::kPriorityClass ? catalog_.pod_priority_classes
                                   : catalog_.workload_priority_classes)
      .put(key, std::move(priority));
}

void Scheduler::refresh_activity() {
  for (const auto& [key, queue] : catalog_.cluster_queues.all()) {
    std::optional<Explanation> inactive = catalog_.why_inactive(*queue);
    if (std::exchange(queues_[key.name].inactive, inactive) != inactive) reconsider_queue(key.name);
  }
}

void Scheduler::reconsider_queue(const std::string& name) {
  changes_.cluster_queues.insert({.name = name});
  for (const auto& [key, local] : catalog_.local_queues.all()) {
    if (local->cluster_queue == name) reconsider_local(key);
  }
  reopen(name);
}

void Scheduler::reconsider_local(const Key& local_queue) {
  changes_.local_queues.insert(local_queue);
  const auto local = locals_.find(local_queue);
  if (local == locals_.end()) return;
  for (const Key& key : local->second.workloads) {
    changes_.workloads.insert(key);
    Entry& entry = entries_.at(key);
    if (entry.standing != Entry::Standing::Pending) continue;
    withdraw(entry);
    entry.decision = {};
    enter(entry);
  }
}

void Scheduler::enter(Entry& entry) {
  const Workload& workload = *entry.workload;
  const std::optional<Admission>& admission =
      workload.status.admission ? workload.status.admission : entry.decision.admission;
  if (admission && !workload.status.finished()) {
    entry.standing =
        workload.status.admitted() ? Entry::Standing::Admitted : Entry::Standing::Reserving;
    entry.cluster_queue = admission->cluster_queue;
    entry.usage = usage_of(*admission, workload);
  } else if (!workload.status.finished() && workload.spec.active) {
    enter_pending(entry);
  }
  count(entry, +1);
}

void Scheduler::enter_pending(Entry& entry) {
  const Workload& workload = *entry.workload;
  entry.standing = Entry::Standing::Pending;
  if (const ClusterQueue* queue = catalog_.queue_of(workload)) {
    entry.cluster_queue = queue->meta.key.name;
  }
  if (const std::optional<Explanation> held = why_held(entry)) {
    tell(workload.meta.key, *held);
    return;
  }
  if (!wants_quota(workload)) return;
  Result<Demand> demand = demand_of(workload);
  if (!demand) {
    tell(workload.meta.key, {"Misconfigured", demand.error().message});
    return;
  }
  entry.rank = {workload.spec.priority, queued_since(workload), entry.arrival, workload.meta.key};
  entry.ticket =
      queues_[entry.cluster_queue].waitlist.join(std::move(*demand), entry.rank, teller());
  with_work_.insert(entry.cluster_queue);
}

std::optional<Explanation> Scheduler::why_held(const Entry& entry) const {
  const Key key = local_queue_of(*entry.workload);
  const LocalQueue* local = catalog_.local_queues.find(key);
  if (local == nullptr) {
    return Explanation{"Misconfigured", fmt::format("LocalQueue {} doesn't exist", key.name)};
  }
  if (local->stop != StopPolicy::None) {
    return Explanation{"Suspended", fmt::format("LocalQueue {} is inactive", key.name)};
  }
  const std::string& name = local->cluster_queue;
  const ClusterQueue* queue = catalog_.cluster_queues.named(name);
  if (queue == nullptr) {
    return Explanation{"Misconfigured", fmt::format("ClusterQueue {} doesn't exist", name)};
  }
  if (const std::optional<Explanation>& inactive = queues_.at(name).inactive) {
    return Explanation{inactive->reason == "Stopped" ? "Suspended" : "Misconfigured",
                       fmt::format("ClusterQueue {} is inactive", name)};
  }
  if (!queue->spec.namespaces ||
      !queue->spec.namespaces->matches(catalog_.namespace_labels(key.ns))) {
    return Explanation{"Misconfigured", "workload namespace doesn't match ClusterQueue selector"};
  }
  return {};
}

void Scheduler::withdraw(Entry& entry) {
  count(entry, -1);
  if (entry.ticket) {
    queues_[entry.cluster_queue].waitlist.leave(*entry.ticket, entry.rank);
    with_work_.insert(entry.cluster_queue);
  }
  entry.standing = Entry::Standing::Absent;
  entry.cluster_queue.clear();
  entry.usage.clear();
  entry.ticket.reset();
}

void Scheduler::count(const Entry& entry, int sign) {
  if (entry.standing == Entry::Standing::Absent) return;
  const auto change = sign > 0 ? add : subtract;
  const auto count_in = [&](Tally& tally) {
    (entry.standing == Entry::Standing::Pending ? tally.pending : tally.reserving) += sign;
    change(tally.reserved_usage, entry.usage);
    if (entry.standing != Entry::Standing::Admitted) return;
    tally.admitted += sign;
    change(tally.admitted_usage, entry.usage);
  };
  const Key local = local_queue_of(*entry.workload);
  count_in(locals_[local].tally);
  changes_.local_queues.insert(local);
  if (entry.cluster_queue.empty()) return;
  count_in(queues_[entry.cluster_queue].tally);
  changes_.cluster_queues.insert({.name = entry.cluster_queue});
}

void Scheduler::tell(const Key& key, const Explanation& why) {
  if (std::exchange(entries_.at(key).decision.wait, why) != why) changes_.workloads.insert(key);
}

Waitlist::Tell Scheduler::teller() {
  return [this](const Key& key, const Explanation& why) { tell(key, why); };
}

void Scheduler::reopen(const std::string& cluster_queue) {
  queues_[cluster_queue].waitlist.reopen();
  with_work_.insert(cluster_queue);
}

void Scheduler::try_next(const std::string& name) {
  Queue& queue = queues_[name];
  const ClusterQueue* object = catalog_.cluster_queues.named(name);
  const auto ticket = queue.waitlist.next(object != nullptr && object->spec.strict_fifo);
  if (!ticket) {
    with_work_.erase(name);
    return;
  }
  auto assigned = assign_flavors((*ticket)->first, *object, queue.tally.reserved_usage, catalog_);
  if (!assigned) {
    queue.waitlist.set_aside(*ticket, assigned.error(), teller());
    return;
  }
  Entry& entry = entries_.at((*ticket)->second.members.begin()->key);
  withdraw(entry);
  entry.decision = {.admission = std::move(*assigned)};
  enter(entry);
  changes_.workloads.insert(entry.workload->meta.key);
}

bool Scheduler::schedule(size_t budget) {
  for (; budget > 0 && !with_work_.empty(); --budget) try_next(std::string(*with_work_.begin()));
  return !with_work_.empty();
}

const Decision& Scheduler::decision(const Key& workload) const {
  static const Decision kNone;
  const auto found = entries_.find(workload);
  return found != entries_.end() ? found->second.decision : kNone;
}

const Tally& Scheduler::cluster_queue_tally(const std::string& name) const {
  static const Tally kEmpty;
  const auto found = queues_.find(name);
  return found != queues_.end() ? found->second.tally : kEmpty;
}

const Tally& Scheduler::local_queue_tally(const Key& key) const {
  static const Tally kEmpty;
  const auto found = locals_.find(key);
  return found != locals_.end() ? found->second.tally : kEmpty;
}

}  // namespace kferry::admission

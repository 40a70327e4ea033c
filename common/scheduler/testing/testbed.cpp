#include "common/scheduler/testing/testbed.h"

#include <stdexcept>

#include "common/api/names.h"
#include "common/workload/steps.h"

namespace kferry::testing {

Testbed::Testbed(Config its_config) : config(std::move(its_config)) {
  put<ResourceFlavor>(flavor("default"));
}

void Testbed::add_queue(const Json& cluster_queue) {
  put<ClusterQueue>(cluster_queue);
  put<LocalQueue>(local_queue(key_of(cluster_queue).name, key_of(cluster_queue).name));
}

void Testbed::add_queue(const std::string& name, std::string_view cpu, std::string_view spec) {
  add_queue(with(cluster_queue(name, cpu), fmt::format("spec: {}", spec)));
}

void Testbed::add_cohort(const std::string& name, std::string_view spec) {
  put<Cohort>(with(new_object(kinds::kCohort, {.name = name}), fmt::format("spec: {}", spec)));
}

void Testbed::submit(const std::string& name, const std::string& queue, std::string_view cpu,
                     int priority) {
  add(name, queue, cpu, priority);
  settle();
}

void Testbed::add(const std::string& name, const std::string& queue, std::string_view cpu,
                  int priority) {
  Json object = make_workload(name, queue, cpu);
  object.edit_at("spec.priority") = priority;
  add(std::move(object));
}

void Testbed::add(Json workload) {
  now += 1s;
  workload.edit_at("metadata.creationTimestamp") = format_time(now);
  store(Workload::decode(workload));
}

void Testbed::store(Workload workload) {
  workload.meta.version = ++version_;
  auto& stored = workloads[workload.meta.key.name];
  stored = std::make_shared<const Workload>(std::move(workload));
  scheduler.update(stored->meta.key, stored);
}

void Testbed::remove(const std::string& name) {
  scheduler.update(get(name).meta.key, std::shared_ptr<const Workload>());
  workloads.erase(name);
}

bool Testbed::write(const std::string& name) {
  const std::shared_ptr<const Workload> seen = workloads.at(name);
  workload::Draft draft(*seen, now);
  workload::apply_decision(draft, scheduler.decision(seen->meta.key), scheduler.listers());
  workload::sync_admitted(draft, scheduler.listers());
  if (draft.status == seen->status) return false;
  store({seen->meta, seen->spec, draft.status});
  return true;
}

void Testbed::settle() {
  scheduler.set_time(now);
  for (bool wrote = true; wrote;) {
    if (scheduler.schedule(10'000)) throw std::runtime_error("the scheduler never comes to rest");
    wrote = false;
    for (const Key& key : scheduler.take_changes().workloads) {
      while (workloads.contains(key.name) && write(key.name)) wrote = true;
    }
  }
}

void Testbed::release(const std::string& name) {
  const std::shared_ptr<const Workload> seen = workloads.at(name);
  workload::Draft draft(*seen, now);
  workload::release_quota(draft);
  store({seen->meta, seen->spec, draft.status});
}

void Testbed::release_all() {
  for (const std::string& victim : victims()) release(victim.substr(0, victim.find(':')));
  settle();
}

std::vector<std::string> Testbed::running() const {
  std::vector<std::string> names;
  for (const auto& [name, each] : workloads) {
    if (each->status.reserved() && !each->status.evicted()) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Testbed::victims() const {
  std::vector<std::string> names;
  for (const auto& [name, each] : workloads) {
    if (!each->status.reserved() || !each->status.evicted()) continue;
    names.push_back(
        fmt::format("{}:{}", name, each->status.conditions.reason(condition::kPreempted)));
  }
  return names;
}

scheduler::Explanation Testbed::why(const std::string& name) const {
  const Condition* reserved = get(name).status.conditions.find(condition::kQuotaReserved);
  if (reserved == nullptr) return {};
  return {reserved->reason, reserved->message};
}

std::string Testbed::flavor_of(const std::string& name, size_t pod_set) const {
  const std::optional<Admission>& admission = get(name).status.admission;
  return admission ? admission->pod_sets.at(pod_set).flavors.at("cpu") : "pending";
}

}  // namespace kferry::testing

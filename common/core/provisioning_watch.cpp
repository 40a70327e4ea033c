#include "common/core/provisioning_watch.h"

#include "common/api/names.h"

namespace kferry::core {
namespace {

kube::Scope managed_objects(const Kind& kind) {
  return {.kind = &kind, .label = std::string(label::kManaged), .optional = true};
}

}  // namespace

ProvisioningWatch::ProvisioningWatch(Caches& caches,
                                     std::function<void(const Key&)> enqueue_workload)
    : caches_(caches),
      enqueue_workload_(std::move(enqueue_workload)),
      configs_(caches.cluster, {.kind = &kinds::kProvisioningConfig, .optional = true}),
      requests_(caches.cluster, managed_objects(kinds::kProvisioningRequest)),
      templates_(caches.cluster, managed_objects(kinds::kPodTemplate)),
      checks_(caches.cluster, {.decide = [this](const Key& key) { return decide_check(key); }}) {
  watch(requests_);
  watch(templates_);
  caches_.checks.on_change([this](const kube::Cache<AdmissionCheck>::Change& change) {
    if (!change.after || !change.after->is_provisioning()) return;
    checks_.add(change.key());
    // Their CRDs may be as new as the check.
    configs_.reflector().confirm_list_error(caches_.cluster.now().wall);
    requests_.reflector().confirm_list_error(caches_.cluster.now().wall);
  });
  configs_.on_change([this](const auto& /*change*/) {
    enqueue_checks();
    if (!caches_.cluster.synced()) return;
    for (const Workload* each : caches_.workloads.all_but_idle()) {
      if (each->status.reserved() && !each->status.admitted()) enqueue_workload_(each->meta.key);
    }
  });
  caches_.cluster.on_state_change([this] { enqueue_checks(); });
}

void ProvisioningWatch::watch(kube::Cache<ProvisioningObject>& cache) {
  cache.on_change([this](const kube::Cache<ProvisioningObject>::Change& change) {
    for (const auto* object : {change.before.get(), change.after.get()}) {
      if (object == nullptr || !object->meta.controller ||
          !object->meta.controller->is(kinds::kWorkload))
        continue;
      const Owner& owner = *object->meta.controller;
      std::multiset<Key>& keys = owned_[owner.uid];
      if (object == change.after.get()) {
        keys.insert(change.key());
      } else if (keys.extract(change.key()); keys.empty()) {
        owned_.erase(owner.uid);
      }
      enqueue_workload_({change.key().ns, owner.name});
    }
  });
}

workload::Provisioning ProvisioningWatch::observe(const Workload& workload) const {
  workload::Provisioning seen{
      .find_config = [this](std::string_view name) { return configs_.find_named(name); }};
  const auto owned = owned_.find(workload.meta.uid);
  if (owned == owned_.end()) return seen;
  for (const Key& key : std::set(owned->second.begin(), owned->second.end())) {
    if (key.ns != workload.meta.key.ns) continue;
    if (const ProvisioningObject* request = requests_.find(key)) seen.requests.push_back(request);
    if (const ProvisioningObject* pod = templates_.find(key)) seen.templates.push_back(pod);
  }
  return seen;
}

void ProvisioningWatch::enqueue_checks() {
  for (const AdmissionCheck* check : caches_.checks.all()) {
    if (check->is_provisioning()) checks_.add(check->meta.key);
  }
}

Plan ProvisioningWatch::decide_check(const Key& key) {
  const AdmissionCheck* check = caches_.checks.find(key);
  if (check == nullptr || !check->is_provisioning()) return {};
  scheduler::Explanation active{"Active", "The admission check is active"};
  if (check->provisioning_config.empty()) {
    active = {"BadParametersRef",
              "spec.parameters must name a ProvisioningRequestConfig of kueue.x-k8s.io"};
  } else if (configs_.find_named(check->provisioning_config) == nullptr) {
    active = {"BadParametersRef", fmt::format("ProvisioningRequestConfig {} doesn't exist",
                                              check->provisioning_config)};
  } else if (requests_.has_list_error()) {
    active = {"KindNotServed",
              "The cluster does not serve ProvisioningRequest in autoscaling.x-k8s.io/v1"};
  }
  Conditions conditions = check->conditions;
  if (!conditions.set(condition::kActive, active.reason == "Active", active.reason, active.message,
                      caches_.cluster.now().wall, check->meta.generation))
    return {};
  return {.actions = {patch_conditions(kinds::kAdmissionCheck, check->meta, conditions,
                                       "write the Active condition")}};
}

}  // namespace kferry::core

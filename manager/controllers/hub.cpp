#include "manager/controllers/hub.h"

#include <algorithm>

#include "common/api/names.h"
#include "manager/dispatch/nomination.h"
#include "manager/dispatch/phases.h"
#include "manager/remote/adapter.h"

namespace kferry::manager {

Key federated_queue_of(const Workload& workload) {
  const std::string_view origin = workload.meta.annotation(annotation::kFallbackFrom);
  return {workload.meta.key.ns, origin.empty() ? workload.spec.queue_name : std::string(origin)};
}

std::string Hub::id() const {
  const Namespace* system = core.listers().namespaces.named("kube-system");
  return system != nullptr ? system->meta.uid : "";
}

EffectivePolicy Hub::policy_for(const Workload& workload, const WorkloadStatus& status) const {
  for (const CheckState& state : status.checks) {
    const AdmissionCheck* check = core.listers().checks.named(state.name);
    if (check != nullptr && check->is_multikueue()) return policy_of(check);
  }
  // One that fell back has lost its check, also when it has returned, but is still under the
  // policy.
  if (workload.meta.annotation(annotation::kFallbackFrom).empty() &&
      status.dispatch.rejection == RejectionHistory{})
    return policy_of(nullptr);
  const ClusterQueue* origin = core.listers().queue_behind(federated_queue_of(workload));
  return policy_of(origin != nullptr ? core.listers().multikueue_check(origin->spec) : nullptr);
}

Duration Hub::retention_for(const jobs::Job& job) const {
  const ClusterQueue* queue = core.listers().queue_behind(
      {job.meta.key.ns, std::string(job.meta.label(label::kQueueName))});
  const AdmissionCheck* check =
      queue != nullptr ? core.listers().multikueue_check(queue->spec) : nullptr;
  const DispatchPolicy* policy = policy_of(check).policy;
  return policy != nullptr ? policy->retain_finished : DispatchPolicy::kDefaultRetention;
}

EffectivePolicy Hub::policy_of(const AdmissionCheck* check) const {
  EffectivePolicy policy{.check = check,
                         .dispatcher = config.dispatcher,
                         .worker_lost_timeout = config.worker_lost_timeout};
  if (policy.check == nullptr) return policy;
  policy.config = clusters.config(policy.check->multikueue_config);
  policy.policy = clusters.policy(policy.check->multikueue_config);
  if (policy.policy == nullptr) return policy;
  policy.dispatcher = policy.policy->dispatcher;
  policy.worker_lost_timeout =
      policy.policy->worker_lost_timeout.value_or(policy.worker_lost_timeout);
  return policy;
}

std::optional<const Workload*> Hub::first_group_of(const jobs::Job* job) const {
  const std::optional<Key> first_group =
      job != nullptr ? remote::adapter_for(job).first_group_of(*job) : std::nullopt;
  return first_group ? std::optional(core.workloads().find(*first_group)) : std::nullopt;
}

std::optional<Rejection> Hub::why_excluded(const std::string& worker, const jobs::Job* job,
                                           const DispatchPolicy* policy) const {
  using enum RejectionReason;
  const MultiKueueCluster* stored = clusters.cluster(worker);
  const Meta unlabelled{.key = {.name = stored == nullptr ? worker : ""}};
  if (std::string why = why_not_allowed(job != nullptr ? &job->meta : nullptr,
                                        stored != nullptr ? stored->meta : unlabelled, policy);
      !why.empty())
    return {{NotAllowed, std::move(why)}};
  // A cordon does not keep out more of what the worker has already.
  if (const std::optional<const Workload*> first_group = first_group_of(job)) {
    if (dispatch::place_of(*first_group) == worker) return {};
    return {{NotAllowed, "its first group is not there"}};
  }
  const std::string_view target = move_target_of(job);
  if (!target.empty() && target != worker)
    return {{NotAllowed, "the job is being moved to another worker"}};
  if (stored == nullptr || !stored->is_cordoned()) return {};
  return {{Cordoned, stored->is_drained() ? "it is cordoned and being drained" : "it is cordoned"}};
}

std::string Hub::devices_to_announce(const Workload& workload,
                                     const EffectivePolicy& policy) const {
  if (policy.policy == nullptr || !may_name_claim_template(workload.spec.text) ||
      std::ranges::count(policy.policy->propagate, &kinds::kClaimTemplate) == 0)
    return "";
  return encode_claim_templates(workload.spec.document(), core.listers().templates_of(workload));
}

remote::Options Hub::options_for(const std::string& worker, const Workload& workload,
                                 const jobs::Job* job) const {
  const EffectivePolicy policy = policy_for(workload, workload.status);
  remote::Options options{
      .may_offer =
          job != nullptr && policy.config != nullptr && policy.config->has(worker) &&
          !why_excluded(worker, job, policy.policy) &&
          dispatch::why_not_yet(workload.status, policy.check->meta.key.name, *job).empty(),
      .require_node_fit = policy.policy != nullptr && policy.policy->require_node_fit,
      .gate_preemption = policy.dispatcher == Dispatcher::BestFit || config.orchestrates_preemption,
      .gate_provisioning = policy.config != nullptr && policy.config->clusters.size() > 1,
      .hub_id = id()};
  options.retain_finished =
      policy.policy != nullptr ? policy.policy->retain_finished : DispatchPolicy::kDefaultRetention;
  if (policy.policy != nullptr) options.propagate = policy.policy->propagate;
  options.claimed_devices = devices_to_announce(workload, policy);
  if (workload.status.reserved())
    options.flavors = remote::constraints_of(workload, *workload.status.admission, core.listers());
  if (const ClusterQueue* queue = core.listers().queue_of(workload))
    options.min_run_time = queue->spec.min_run_time;
  options.may_offer = options.may_offer && options.flavors;
  if (job != nullptr &&
      on_worker_lost(job->meta, policy.policy) == DispatchPolicy::OnWorkerLost::Fence) {
    options.fence_after =
        std::max<Duration>(std::chrono::ceil<std::chrono::seconds>(policy.worker_lost_timeout), 1s);
  }
  return options;
}

}  // namespace kferry::manager

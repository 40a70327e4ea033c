#include "manager/report/job_view.h"

#include "common/api/names.h"
#include "common/base/text.h"
#include "common/config/kind_description.h"
#include "manager/report/wording.h"

namespace kferry::report {
namespace {

// The scheduler's messages take 40 bytes to come to the point.
constexpr size_t kBriefBytes = 112;

std::string message_of(const WorkloadStatus& status, std::string_view type) {
  const Condition* found = status.conditions.find(type);
  return found != nullptr ? found->message : "";
}

std::string_view phase_once_admitted(const Workload& workload, const FindOwner& find_owner) {
  std::string_view result = phase::kAdmitted;
  for (const Owner* owner : owners_of(workload)) {
    const OwnerState* state = find_owner(workload.meta.key.ns, *owner);
    if (state == nullptr || !state->running) continue;
    if (*state->running) return phase::kRunning;
    result = phase::kStarting;
  }
  return workload.status.conditions.is_true(condition::kPodsReady) ? phase::kRunning : result;
}

std::string why_not_admitted(const WorkloadStatus& status) {
  for (const CheckState& check : status.checks) {
    if (check.state == CheckState::State::Ready) continue;
    return "waiting for admission check " + check.name +
           (check.message.empty() ? "" : ": " + check.message);
  }
  return message_of(status, condition::kAdmitted);
}

struct Status {
  std::string_view phase;
  // Why it is in that phase. Absent if its dispatch state says that.
  std::optional<std::string> message;
};

Status status_of_job(const Workload& workload, const FindOwner& find_owner) {
  const WorkloadStatus& status = workload.status;
  const bool is_rejected = status.dispatch.phase == DispatchPhase::Rejected;
  if (const Condition* end = status.conditions.if_true(condition::kFinished))
    return {end->reason, end->reason == "Succeeded" ? "" : end->message};
  if (waits_on_lost_worker(workload)) return {phase::kWorkerLost};
  if (status.reserved() && status.evicted()) {
    if (is_rejected) return {phase::kStopping};
    return {phase::kStopping, message_of(status, condition::kEvicted)};
  }
  if (!workload.spec.active) return {phase::kInactive, message_of(status, condition::kEvicted)};
  if (status.admitted()) {
    Status admitted{phase_once_admitted(workload, find_owner)};
    if (const Condition* lack = status.conditions.if_true(condition::kWaitingForReplacementPods))
      admitted.message = lack->message;
    for (const std::string_view type : {condition::kResizePending, condition::kPodProblem}) {
      if (const Condition* problem = status.conditions.if_true(type))
        admitted.message = problem->message;
    }
    return admitted;
  }
  if (is_on_offer(workload)) return {phase::kOffered};
  if (status.reserved()) return {phase::kPending, why_not_admitted(status)};
  if (is_rejected && (status.requeue_at || workload.is_copy_or_fallback()))
    return {phase::kRejected};
  const bool on_hold = status.conditions.reason(condition::kQuotaReserved) == phase::kOnHold;
  return {on_hold ? phase::kOnHold : phase::kPending,
          message_of(status, condition::kQuotaReserved)};
}

// Such as nvidia.com/gpu, nvidia.com/mig-1g.5gb and gpu.intel.com/i915.
bool is_gpu(std::string_view resource) {
  return resource.ends_with("/gpu") || resource.starts_with("nvidia.com/mig-") ||
         resource == "gpu.intel.com/i915" || resource == "gpu.intel.com/xe";
}

// An extended resource is always among the limits.
int64_t gpus_of(const Workload& workload) {
  Quantity sum;
  const Json spec = workload.spec.document();
  const Admission admission = workload.status.admission.value_or(Admission{});
  for (const Json& pod_set : spec["podSets"].items()) {
    int64_t count = pod_set["count"].integer(1);
    for (const PodSetAssignment& each : admission.pod_sets) {
      if (each.name == pod_set["name"].str()) count = each.count;
    }
    for (const Json& container : pod_set.at("template.spec.containers").items()) {
      for (const auto& [name, amount] : container.at("resources.limits").members()) {
        if (is_gpu(name)) sum += Quantity::from_json(amount).value_or(Quantity{}).times(count);
      }
    }
  }
  return sum.holds(Quantity::units(1));
}

void read_run_time(const WorkloadStatus& status, JobView& job) {
  job.ran_for = std::chrono::seconds(status.past_execution_seconds);
  const Condition* admitted = status.conditions.if_true(condition::kAdmitted);
  if (admitted == nullptr) return;
  if (const Condition* finished = status.conditions.if_true(condition::kFinished)) {
    job.ran_for += std::max(finished->since - admitted->since, Duration{});
  } else {
    job.runs_since = admitted->since;
  }
}

}  // namespace

OwnerState OwnerState::decode(const Kind& kind, const Json& object) {
  const Meta whole = decode_meta(object);
  OwnerState state{
      .meta = {.uid = whole.uid, .created = whole.created, .controller = whole.controller}};
  for (const std::string_view name :
       {annotation::kClusters, annotation::kClusterSelector, annotation::kOnWorkerLost}) {
    if (whole.annotations.contains(name))
      state.meta.annotations.emplace(name, whole.annotation(name));
  }
  const Json& status = object["status"];
  if (kind.group.empty() && kind.name == kinds::kPod.name) {
    state.running = status["phase"].str() == "Running" || status["phase"].str() == "Succeeded";
  } else if (kind.group == kinds::kJob.group && kind.name == kinds::kJob.name) {
    state.running = status["ready"].integer() + status["succeeded"].integer() > 0;
  } else if (kind.name == kinds::kStatefulSet.name || kind.name == "LeaderWorkerSet") {
    state.running = status["readyReplicas"].integer() > 0;
  }
  for (const KindDescription& shipped : shipped_kinds()) {
    if (shipped.group == kind.group && shipped.name == kind.name && !shipped.ready.empty())
      state.running = holds(shipped.ready, object);
  }
  return state;
}

JobView JobView::of(const Workload& workload, const FindOwner& find_owner) {
  const DispatchState& dispatch = workload.status.dispatch;
  const std::optional<Admission>& admission = workload.status.admission;
  const Status status = status_of_job(workload, find_owner);
  JobView job{.workload = workload.meta.key,
              .job = job_name(workload),
              .queue = workload.spec.queue_name,
              .cluster_queue = admission ? admission->cluster_queue : "",
              .phase = std::string(status.phase),
              .cluster = cluster_of(workload),
              .attempts = dispatch.attempt,
              .priority = workload.spec.priority,
              .created = workload.meta.created,
              .submitter = std::string(workload.meta.annotation(annotation::kSubmitter)),
              .gpus = gpus_of(workload),
              .message = status.message ? *status.message : dispatch.detail(),
              .cause = status.message.value_or(dispatch.message)};
  read_run_time(workload.status, job);
  job.hold = Hold::of(workload.status.conditions);
  if (!status.message) {
    job.verdicts = dispatch.verdicts;
    if (dispatch.hub_verdict) job.verdicts.push_back(*dispatch.hub_verdict);
  }
  if (waits_on_lost_worker(workload)) job.command = abandon_command(dispatch.cluster);
  return job;
}

std::string JobView::why() const {
  if (phase == phase::kWorkerLost) return "waits on a lost worker";
  return verdicts.empty() ? bounded(cause, kBriefBytes) : summarize(verdicts);
}

Duration JobView::run_time(WallTime now) const {
  return ran_for + std::max(now - runs_since.value_or(now), Duration{});
}

Json JobView::encode(WallTime now) const {
  Json json = Json::object({{"namespace", workload.ns},
                            {"job", job},
                            {"workload", workload.name},
                            {"queue", queue},
                            {"clusterQueue", cluster_queue},
                            {"phase", phase},
                            {"cluster", cluster},
                            {"attempts", attempts},
                            {"priority", priority},
                            {"created", format_time(created)},
                            {"submitter", submitter},
                            {"gpus", gpus},
                            {"runSeconds", run_time(now) / 1s},
                            {"message", message}});
  json.set_nonempty("command", command);
  if (hold) json.edit("hold") = hold->encode();
  if (expected_start) json.edit("expectedStart") = expected_start->encode();
  return json;
}

std::string job_name(const Workload& workload) {
  const Owner* owner = workload.owner();
  if (workload.is_group() && (owner == nullptr || owner->is(kinds::kPod)))
    return fmt::format("{}/{}", kPodGroup, workload.meta.key.name);
  if (owner == nullptr) return "workload/" + workload.meta.key.name;
  return lowercase(owner->kind) + "/" + owner->name;
}

std::string qualified_job_name(const Workload& workload) {
  return workload.meta.key.ns + "/" + job_name(workload);
}

std::vector<const Owner*> owners_of(const Workload& workload) {
  std::vector<const Owner*> owners;
  if (workload.meta.controller) owners.push_back(&*workload.meta.controller);
  for (const auto& [uid, member] : workload.members) owners.push_back(&member);
  return owners;
}

std::string cluster_of(const Workload& workload) {
  std::string worker = workload.status.dispatch.cluster;
  const bool is_here = worker.empty() && workload.status.conditions.is_true(condition::kAdmitted);
  if (!is_here) return worker;
  return std::string(workload.is_copy() ? workload.meta.annotation(annotation::kCluster)
                                        : kHubName);
}

bool is_on_offer(const Workload& workload) {
  const WorkloadStatus& status = workload.status;
  const DispatchState& dispatch = status.dispatch;
  const bool is_due =
      dispatch.phase == DispatchPhase::Pending && dispatch.cause != DispatchCause::GivenUp;
  return status.reserved() && !status.admitted() && !status.evicted() &&
         (is_due || dispatch.phase == DispatchPhase::Offered);
}

bool waits_on_lost_worker(const Workload& workload) {
  return workload.status.dispatch.phase == DispatchPhase::Lost && !workload.status.finished();
}

std::string summarize(std::span<const Verdict> verdicts) {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> parts;
  if (verdicts.size() <= kMostNamed) {
    for (const Verdict& each : verdicts)
      parts.push_back(fmt::format("{}: {}", each.cluster, describe(each.answer)));
    return join(parts, "; ");
  }
  std::map<Answer, size_t> counts;
  for (const Verdict& each : verdicts) ++counts[each.answer];
  for (const auto& [answer, count] : counts)
    parts.push_back(fmt::format("{}: {}", count_of(count, "cluster"), describe(answer)));
  return join(parts, "; ");
}

std::string abandon_command(std::string_view worker) {
  return "kubectl kferry abandon " + shell_word(worker);
}

}  // namespace kferry::report

#include "manager/forecast/trial.h"

#include "common/api/names.h"
#include "common/core/controllers.h"
#include "common/workload/job_workload.h"
#include "manager/remote/copy_objects.h"
#include "manager/report/job_view.h"

namespace kferry::forecast {
namespace {

using aggregated::Refusal;

// Each one that rejects costs another run of the scenarios.
constexpr size_t kMostWorkersAsked = 8;

const jobs::Adapter& adapter_of(const Json& object, const Config& config) {
  for (const jobs::Adapter* adapter : jobs::enabled_adapters(config)) {
    const Kind& kind = adapter->traits.kind;
    if (object["kind"].str() == kind.name && object["apiVersion"].str() == kind.api_version() &&
        !adapter->traits.is_external())
      return *adapter;
  }
  throw Refusal(400, fmt::format("the hub makes no Workload for a {}",
                                 Json(bounded(object["kind"].str(), 60)).dump()));
}

Task<bool> may(const aggregated::Call* call, aggregated::Attributes attributes) {
  try {
    co_await call->authorize(std::move(attributes));
  } catch (const Refusal&) {
    co_return false;
  }
  co_return true;
}

const DispatchPolicy* policy_for(const fleet::Snapshot& snapshot, const Workload& workload) {
  const ClusterQueue* queue = snapshot.listers.queue_of(workload);
  const AdmissionCheck* check =
      queue != nullptr ? snapshot.listers.multikueue_check(queue->spec) : nullptr;
  const auto found =
      snapshot.policies.find({.name = check != nullptr ? check->multikueue_config : ""});
  return found != snapshot.policies.end() ? &found->second : nullptr;
}

// The worker's agent refuses the dry run of a copy that it would reject, as for lack of a node.
Json copy_for(const fleet::Snapshot& snapshot, Workload workload, const jobs::Job& job,
              const fleet::Trial& trial) {
  const DispatchPolicy* policy = policy_for(snapshot, workload);
  workload.status.admission = trial.admission;
  return remote::workload_copy(
      {.hub = &workload,
       .hub_job = &job,
       .worker = {.name = trial.cluster},
       .options = {.require_node_fit = policy != nullptr && policy->require_node_fit,
                   .flavors = remote::constraints_of(workload, *trial.admission, snapshot.listers)},
       .origin = snapshot.config.origin});
}

Task<fleet::Trial> run_trial(Forecaster* forecaster,
                             std::shared_ptr<const fleet::Snapshot> snapshot, Workload workload,
                             Meta job, std::vector<Verdict> rejections) {
  co_return co_await forecaster->compute<fleet::Trial>(
      [=] { return fleet::try_workload(*snapshot, workload, job, rejections); });
}

// Those whose Workloads the caller may not list are only counted.
Task<Json> encode_trial(const aggregated::Call* call, fleet::Trial trial) {
  Json json = Json::object({{"apiVersion", kinds::kForecast.api_version()},
                            {"kind", kinds::kForecast.name},
                            {"flavors", Json::of(trial.flavors)},
                            {"expectedStart", trial.start.encode()},
                            {"victims", Json::array()},
                            {"rejections", Json::array()}});
  json.set_nonempty("cluster", trial.cluster).set_nonempty("whyNever", trial.why_never);
  std::map<std::string, bool> may_see;
  int64_t hidden = 0;
  for (const std::shared_ptr<const Workload>& victim : trial.victims) {
    const std::string& ns = victim->meta.key.ns;
    if (!may_see.contains(ns))
      may_see[ns] = co_await may(call, {"list", std::string(kinds::kKueue), "workloads", "", ns});
    if (!may_see.at(ns)) {
      ++hidden;
      continue;
    }
    json.edit("victims").push(Json::object({{"namespace", ns},
                                            {"job", report::job_name(*victim)},
                                            {"cluster", report::cluster_of(*victim)}}));
  }
  json.edit("hiddenVictims") = hidden;
  for (const Verdict& each : trial.rejections)
    json.edit("rejections")
        .push(Json::object({{"name", each.cluster},
                            {"verdict", describe(each.answer)},
                            {"message", each.message}}));
  co_return json;
}

}  // namespace

Task<Json> serve_trial(const aggregated::Call* call, Key local_queue, Forecaster* forecaster,
                       proxy::Workers* workers, const Config* config) {
  Result<Json> object = Json::parse(call->http.body);
  if (!object) throw Refusal(400, "the job: " + object.error().message);
  const jobs::Adapter& adapter = adapter_of(*object, *config);
  const Kind& kind = adapter.traits.kind;
  co_await call->authorize(
      {"create", std::string(kind.group), std::string(kind.plural), "", local_queue.ns});
  object->edit_at("metadata.namespace") = local_queue.ns;
  object->edit_at("metadata.uid") = "trial";
  object->edit_at("metadata.labels").edit(label::kQueueName) = local_queue.name;
  object->erase("status");

  const std::shared_ptr<void> turn = co_await forecaster->take_turn();
  const std::shared_ptr<const fleet::Snapshot> snapshot =
      co_await forecaster->snapshot(&call->cluster);
  const jobs::Job job = co_await forecaster->with_controllers<jobs::Job>(
      [&adapter, sent = *object](core::Controllers& core) {
        return core.jobs().with_runtime(adapter.decode(sent));
      });
  if (job.form == jobs::Form::Member || job.group_count > 1)
    throw Refusal(400, "a job that is one of a group, or has several, cannot be tried");
  const Result<Json> made = job.unsupported.empty()
                                ? workload::workload_for(job, snapshot->listers, *config)
                                : invalid("{}", job.unsupported);
  if (!made) co_return co_await encode_trial(call, {.why_never = made.error().message});
  Workload workload = Workload::decode(*made);
  workload.meta.uid = job.meta.uid;
  workload.meta.version = UINT64_MAX;
  workload.meta.created = snapshot->now;

  std::vector<Verdict> rejections;
  fleet::Trial trial = co_await run_trial(forecaster, snapshot, workload, job.meta, rejections);
  while (!trial.cluster.empty() && trial.cluster != kHubName) {
    const std::shared_ptr<proxy::Worker> worker =
        co_await workers->connect(&call->cluster, trial.cluster);
    const Result<Json> answer = co_await kube::call(
        worker->client,
        kube::request_for({Action::Verb::DryRunCreate, &kinds::kWorkload, workload.meta.key,
                           copy_for(*snapshot, workload, job, trial), "try the offer"}));
    if (answer || answer.error().kind != Failure::Rejected) break;
    // Not as ExceedsMaxQuota, which a scenario works out for itself.
    rejections.push_back(
        {trial.cluster, Answer::Rejected, RejectionReason::Other, answer.error().message});
    if (rejections.size() == kMostWorkersAsked) {
      trial = {.start = {.basis = "the first workers that were asked would reject it"},
               .rejections = rejections};
      break;
    }
    trial = co_await run_trial(forecaster, snapshot, workload, job.meta, rejections);
  }

  const DispatchPolicy* policy = policy_for(*snapshot, workload);
  const bool is_rejected = !trial.why_never.empty() && trial.admission;
  if (is_rejected && policy != nullptr && !policy->fallback_queue.empty() &&
      may_run_on(job.meta, kHubName) &&
      (job.managed_by != jobs::ManagedBy::Worker || adapter.stand_in(job))) {
    workload.spec.queue_name = policy->fallback_queue;
    fleet::Trial on_hub = co_await run_trial(forecaster, snapshot, workload, job.meta, {});
    on_hub.rejections = std::move(trial.rejections);
    if (!on_hub.why_never.empty())
      on_hub.why_never =
          fmt::format("{}, and in its fallback queue: {}", trial.why_never, on_hub.why_never);
    trial = std::move(on_hub);
  }
  co_return co_await encode_trial(call, std::move(trial));
}

}  // namespace kferry::forecast

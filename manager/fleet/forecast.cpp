#include "manager/fleet/forecast.h"

#include "common/api/names.h"
#include "common/scheduler/eligibility.h"
#include "manager/fleet/scenario.h"
#include "manager/remote/flavors.h"

namespace kferry::fleet {
namespace {

// The first is the likeliest. The shortest runs meet no arrivals, and the longest do.
constexpr std::array<Scenario::Assumptions, 8> kScenarios{{{1, 0, false},
                                                           {2, 0, true},
                                                           {3, -0.25, false},
                                                           {4, 0.25, true},
                                                           {5, -0.5, false},
                                                           {6, 0.5, true},
                                                           {7, -0.25, true},
                                                           {8, 0.25, false}}};
// For the dispatch itself, and for victims to stop.
constexpr Duration kSlack = 1min;

// What the scenarios leave out, if that decides its start.
std::string what_is_unknown(const Scenario::Job& job, const Snapshot& snapshot) {
  const FleetModel::Route& route = *job.route;
  if (route.queue == nullptr) return "its LocalQueue is gone";
  if (route.dispatcher == Dispatcher::External) return "an external dispatcher chooses its worker";
  for (const CheckRule& rule : route.queue->spec.checks) {
    const AdmissionCheck* check = snapshot.listers.checks.named(rule.name);
    if (check == nullptr || !check->is_multikueue())
      return fmt::format("admission check {} takes its own time", rule.name);
  }
  if (job.first_place != nullptr && job.first_place->has_checks)
    return "its worker's admission checks take their own time";
  // Quota is all that a scenario knows of, so this one waits for something else.
  const WorkloadStatus& status = job.workload->status;
  if (job.first_start == snapshot.now && job.victims.empty() &&
      !status.conditions.find(condition::kHold) &&
      job.workload->meta.created + kSlack < snapshot.now &&
      job.waiting_since + kSlack < snapshot.now)
    return "there is quota for it, and it waits for something else";
  return "";
}

std::string basis_of(const Scenario::Job& job, const Snapshot& snapshot) {
  const size_t recent = job.route->run_times->size();
  const bool has_limits = std::ranges::any_of(snapshot.workloads, [](const auto& each) {
    return each->spec.max_execution_seconds.has_value();
  });
  if (recent == 0) return has_limits ? "declared time limits" : "the quota that is free";
  return fmt::format("{}the run times of {} recent job{}",
                     has_limits ? "declared time limits and " : "", recent, recent == 1 ? "" : "s");
}

// The starts that one job has had in the scenarios.
class Starts {
 public:
  void add(const Scenario& scenario, const Scenario::Job& job, const Snapshot& snapshot) {
    if (job.first_start) {
      first_ = std::min(first_, *job.first_start);
      last_ = std::max(last_, *job.first_start);
      if (why_open_.empty()) why_open_ = what_is_unknown(job, snapshot);
    } else if (!job.why_never.empty()) {
      why_open_ = job.why_never;
    } else if (!scheduler::wants_quota(*job.workload) && !job.workload->status.admission) {
      why_open_ = "it is not in its queue now";
    } else if (why_open_.empty()) {
      why_open_ = scenario.was_cut_short()
                      ? "it is too far back in the queue"
                      : "it waits for jobs that declare no time limit, and too few recent jobs "
                        "have run for as long";
    }
  }

  ExpectedStart range(WallTime now, const std::string& basis) const {
    if (first_ == WallTime::max()) return {.basis = why_open_};
    // So few scenarios do not reach the true extremes.
    const WallTime earliest = now + (first_ - now) * 3 / 4;
    if (!why_open_.empty())
      return {earliest > now ? std::optional(earliest) : std::nullopt, {}, why_open_};
    return {earliest, now + (last_ - now) * 5 / 4 + kSlack, basis};
  }

 private:
  WallTime first_ = WallTime::max();
  WallTime last_ = WallTime::min();
  std::string why_open_;
};

}  // namespace

ExpectedStart ExpectedStart::decode(const Json& json) {
  return {parse_time(json["earliest"].str()), parse_time(json["latest"].str()),
          json["basis"].str()};
}

Json ExpectedStart::encode() const {
  Json json = Json::object({{"basis", basis}});
  if (earliest) json.edit("earliest") = format_time(*earliest);
  if (latest) json.edit("latest") = format_time(*latest);
  return json;
}

ExpectedStarts forecast_starts(const Snapshot& snapshot) {
  const FleetModel model(snapshot, nullptr);
  std::vector<Starts> starts(snapshot.workloads.size());
  std::map<const FleetModel::Route*, std::string> bases;
  for (const Scenario::Assumptions& assumptions : kScenarios) {
    Scenario scenario(model, assumptions, nullptr);
    scenario.run();
    for (size_t i = 0; i < starts.size(); ++i) {
      const Scenario::Job& job = scenario.jobs()[i];
      if (snapshot.workloads[i]->status.admitted()) continue;
      starts[i].add(scenario, job, snapshot);
      if (!bases.contains(job.route)) bases[job.route] = basis_of(job, snapshot);
    }
  }
  ExpectedStarts all;
  for (size_t i = 0; i < starts.size(); ++i) {
    const Workload& workload = *snapshot.workloads[i];
    if (!workload.status.admitted())
      all[{workload.meta.key.ns, workload.spec.queue_name}][workload.meta.key.name] =
          starts[i].range(snapshot.now, bases.at(&model.route_of(workload)));
  }
  return all;
}

Trial try_workload(const Snapshot& snapshot, const Workload& workload, const Meta& job,
                   std::span<const Verdict> rejections) {
  const FleetModel model(snapshot, &workload);
  const Scenario::Job submitted{.workload = std::make_shared<const Workload>(workload),
                                .meta = &job,
                                .rejections = {rejections.begin(), rejections.end()},
                                .is_awaited = true};
  Trial trial;
  Starts starts;
  std::string basis;
  for (const Scenario::Assumptions& assumptions : kScenarios) {
    Scenario scenario(model, assumptions, &submitted);
    scenario.run();
    const Scenario::Job& it = scenario.jobs()[snapshot.workloads.size()];
    starts.add(scenario, it, snapshot);
    if (&assumptions != kScenarios.data()) continue;
    basis =
        it.first_start == snapshot.now ? "the quota that is in use now" : basis_of(it, snapshot);
    const bool is_unsure = it.first_admission && it.route->has_unreachable_worker();
    trial = {.why_never = is_unsure ? "" : it.why_never,
             .rejections = it.rejections,
             .admission = it.first_admission};
    std::ranges::copy(it.route->rejections, std::back_inserter(trial.rejections));
    if (it.first_admission) trial.flavors = remote::flavor_names(*it.first_admission);
    if (it.first_start) {
      trial.cluster = it.first_place != nullptr ? it.first_place->worker->key.name : kHubName;
      trial.victims = it.victims;
    }
    if (it.first_start == snapshot.now || !it.why_never.empty()) break;
  }
  trial.start = starts.range(snapshot.now, basis);
  return trial;
}

}  // namespace kferry::fleet

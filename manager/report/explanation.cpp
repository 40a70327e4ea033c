#include "manager/report/explanation.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/worker_summary.h"

namespace kferry::report {
namespace {

Resources requests_of(const WorkloadStatus& status) {
  Resources sum;
  if (status.admission) {
    for (const PodSetAssignment& each : status.admission->pod_sets) add(sum, each.usage);
    return sum;
  }
  const Json requests = Json::parse_own(status.resource_requests);
  for (const Json& each : requests.items())
    add(sum, decode_resources(each["resources"]).value_or(Resources{}));
  return sum;
}

// From the queue's status, which is fresher than the amounts in the Workload's message. With a
// cohort or a choice of flavors, only the scheduler can tell.
std::vector<std::string> shortages_in(const ClusterQueue& queue, const Resources& requests) {
  const auto has_choice = [](const ResourceGroup& group) { return group.flavors.size() > 1; };
  if (!queue.spec.cohort.empty() || std::ranges::any_of(queue.spec.groups, has_choice)) return {};
  QuotaUse quota;
  quota.add(queue);
  std::vector<std::string> lines;
  for (const auto& [name, asked] : requests) {
    const Quantity nominal = amount_of(quota.nominal, name);
    const Quantity free = std::max(nominal - amount_of(quota.reserved, name), Quantity{});
    if (asked <= free) continue;
    lines.push_back(fmt::format("{} {}: it needs {}, and {} of the queue's {} is free",
                                (asked - free).format(name), name, asked.format(name),
                                free.format(name), nominal.format(name)));
  }
  return lines;
}

std::optional<LastFailure> last_failure_of(const Workload& workload) {
  std::optional<LastFailure> failure = LastFailure::of(workload.status.conditions);
  if (failure && failure->cluster.empty()) {
    failure->cluster =
        workload.is_copy() ? workload.meta.annotation(annotation::kCluster) : kHubName;
  }
  return failure;
}

Json encode_failure(const LastFailure& failure) {
  Json json = Json::object({{"cluster", failure.cluster},
                            {"pod", failure.pod},
                            {"container", failure.container},
                            {"reason", failure.reason},
                            {"time", format_time(failure.finished_at)}});
  if (failure.exit_code) json.edit("exitCode") = *failure.exit_code;
  return json;
}

}  // namespace

std::optional<Position> position_in(const Json& summary, const Workload& workload,
                                    const std::map<Key, Workload>& others) {
  const Json::Array& items = summary["items"].items();
  const auto own = std::ranges::find(items, workload.meta.key, key_of);
  if (own == items.end()) return {};
  const auto place_of = [](const Json& item) {
    return item["positionInClusterQueue"].integer() + 1;
  };
  // Kueue does not say how many there are.
  Position position{place_of(*own),
                    summary["pendingInClusterQueue"].integer(place_of(items.back()))};
  if (own != items.begin() && place_of(*(own - 1)) + 1 == position.place) {
    if (const auto ahead = others.find(key_of(*(own - 1))); ahead != others.end())
      position.behind = job_name(ahead->second);
  }
  return position;
}

bool was_preempted(const Workload& workload) {
  const std::vector<EvictionCount>& evictions = workload.status.evictions;
  const Condition* evicted = workload.status.conditions.find(condition::kEvicted);
  const bool ever = std::ranges::any_of(evictions, [](const EvictionCount& each) {
    return each.reason == "Preempted" || each.cause == "PreemptedOnWorker";
  });
  return ever && evicted != nullptr && evicted->message.contains("UID: ");
}

// Kueue's API has no field for it. The message has its UID, which tells nothing to those who may
// not list it.
const Workload* preemptor_of(const Workload& workload, const std::map<Key, Workload>& others) {
  const std::string& message = workload.status.conditions.find(condition::kEvicted)->message;
  for (const auto& [key, other] : others) {
    if (key != workload.meta.key && message.contains(other.meta.uid)) return &other;
  }
  return nullptr;
}

std::vector<PastEvent> history_of(std::vector<Document> events) {
  const auto time_of = [](const Document& event) {
    return parse_time(event.json["lastTimestamp"].str()).value_or(event.meta.created);
  };
  std::ranges::sort(events, {}, [&](const Document& each) {
    return std::pair(time_of(each), each.meta.version);
  });
  std::vector<PastEvent> history;
  for (const Document& event : events) {
    const std::string& reason = event.json["reason"].str();
    const bool repeats =
        !history.empty() && history.back().reason == reason && reason.starts_with("Waiting");
    if (repeats) history.pop_back();
    history.emplace_back(time_of(event), reason, event.json["message"].str());
  }
  return history;
}

Explanation Explanation::of(const Workload& workload, JobView view, const RelatedObjects& related,
                            WallTime now) {
  const WorkloadStatus& status = workload.status;
  Explanation it{.job = std::move(view),
                 .fell_back_from = std::string(workload.meta.annotation(annotation::kFallbackFrom)),
                 .requests = requests_of(status),
                 .evictions = status.evictions,
                 .last_failure = last_failure_of(workload),
                 .timeline = timeline_of(status)};
  it.next = next_step(workload, it.job, related, now);
  std::vector<Verdict>& verdicts = it.job.verdicts;
  const DispatchState& dispatch = status.dispatch;
  const bool is_rejected =
      dispatch.phase == DispatchPhase::Rejected || dispatch.phase == DispatchPhase::OnHub;
  if (!verdicts.empty() && is_rejected) it.last_rejection = summarize(dispatch.verdicts);
  if (status.admitted() && !verdicts.empty()) {
    std::erase_if(verdicts, [&](const Verdict& each) { return each.cluster == it.job.cluster; });
    verdicts.push_back({it.job.cluster, Answer::Admitted});
  }
  for (const PodSet& each : workload.spec.pod_sets) it.pods += each.count;
  if (!related.cluster_queue) return it;
  it.job.cluster_queue = related.cluster_queue->meta.key.name;
  const std::string_view reason = status.conditions.reason(condition::kQuotaReserved);
  if (!status.finished() && (reason == "WaitingForQuota" || reason == "ExceedsMaxQuota"))
    it.shortages = shortages_in(*related.cluster_queue, it.requests);
  if (!it.shortages.empty() && it.job.phase == phase::kPending) {
    it.job.cause = reason == "WaitingForQuota" ? "its queue has too little free quota"
                                               : "it asks for more than its queue's whole quota";
  }
  return it;
}

Json Explanation::encode(WallTime now) const {
  Json json = job.encode(now);
  json.edit("pods") = pods;
  json.edit("requests") = kferry::encode(requests);
  json.edit("shortages") = Json::of(shortages);
  json.set_nonempty("fellBackFrom", fell_back_from);
  if (last_failure) json.edit("lastFailure") = encode_failure(*last_failure);
  if (position) {
    json.edit("position") = Json::object(
        {{"place", position->place}, {"length", position->length}, {"wholeCluster", true}});
  }
  if (preemptor && !preemptor->job.empty()) {
    json.edit("preemptor") = Json::object(
        {{"namespace", preemptor->ns}, {"job", preemptor->job}, {"queue", preemptor->queue}});
  }
  for (const char* list : {"clusters", "evictions", "history", "timeline"})
    json.edit(list) = Json::array();
  for (const Attempt& each : timeline) json.edit("timeline").push(each.encode());
  for (const Verdict& each : job.verdicts)
    json.edit("clusters")
        .push(Json::object({{"name", each.cluster},
                            {"verdict", describe(each.answer)},
                            {"message", each.message}}));
  for (const auto& [reason, cause, count] : evictions)
    json.edit("evictions")
        .push(Json::object({{"reason", reason}, {"cause", cause}, {"count", count}}));
  for (const auto& [at, reason, message] : history)
    json.edit("history").push(
        Json::object({{"time", format_time(at)}, {"reason", reason}, {"message", message}}));
  json.edit_at("next.message") = next.text;
  json.edit("next").set_nonempty("command", next.command);
  if (next.at) json.edit_at("next.time") = format_time(*next.at);
  return json;
}

}  // namespace kferry::report

// The tables of `kubectl kferry pods`.
#include <algorithm>

#include "manager/kubectl/output/render.h"

namespace kferry::kubectl {
namespace {

Row row_of(const PlacedPod& placed, bool wide, WallTime now) {
  const Json& pod = placed.pod.json;
  Row row{placed.pod.meta.key.name,
          placed.cluster,
          placed.ready(),
          placed.state(),
          std::to_string(placed.restarts()),
          age(now - placed.pod.meta.created),
          or_dash(pod.at("spec.nodeName").str())};
  if (wide) row.push_back(or_dash(pod.at("status.podIP").str()));
  return row;
}

}  // namespace

Cell PlacedPod::state() const {
  const Json& status = pod.json["status"];
  const std::string phase = status["reason"].str_or(status["phase"].str());
  if (pod.meta.deleting) return {"Terminating", Tone::Warning};
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& each : status[list].items()) {
      const Json& state = each["state"];
      const bool has_failed =
          state.at("terminated.exitCode").integer() != 0 && phase != "Succeeded";
      const std::string& why = state[has_failed ? "terminated" : "waiting"]["reason"].str();
      if (!why.empty() && why != "PodInitializing")
        return {(list.starts_with("init") ? "Init:" : "") + why,
                why == "ContainerCreating" ? Tone::Plain : Tone::Bad};
    }
  }
  const std::string& unscheduled =
      find_condition(status["conditions"], "PodScheduled")["reason"].str();
  if (phase == "Pending" && !unscheduled.empty()) return {unscheduled, Tone::Warning};
  return {phase, tone_of_phase(phase)};
}

std::string PlacedPod::ready() const {
  const auto count = std::ranges::count_if(pod.json.at("status.containerStatuses").items(),
                                           [](const Json& each) { return each["ready"].flag(); });
  return fmt::format("{}/{}", count, pod.json.at("spec.containers").items().size());
}

int64_t PlacedPod::restarts() const {
  int64_t sum = 0;
  for (const Json& each : pod.json.at("status.containerStatuses").items())
    sum += each["restartCount"].integer();
  return sum;
}

WallTime time_of_event(const Document& event) {
  for (const char* field : {"series.lastObservedTime", "lastTimestamp", "eventTime"}) {
    if (const auto time = parse_time(event.json.at(field).str())) return *time;
  }
  return event.meta.created;
}

std::string render(std::span<const PlacedPod> pods, std::vector<Document> events,
                   const Style& style, bool wide, WallTime now) {
  constexpr size_t kMostEvents = 20;
  std::vector<Row> rows{{"POD", "CLUSTER", "READY", "STATUS", "RESTARTS", "AGE", "NODE"}};
  if (wide) rows.front().emplace_back("IP");
  for (const PlacedPod& each : pods) rows.push_back(row_of(each, wide, now));
  std::string text = pods.empty() ? "" : Table(style).render(std::move(rows));
  if (events.empty()) return text;

  std::ranges::sort(events, {}, [](const Document& each) {
    return std::pair(time_of_event(each), each.meta.version);
  });
  rows = {{"LAST SEEN", "OBJECT", "REASON", "MESSAGE"}};
  const size_t shown = wide ? events.size() : std::min(events.size(), kMostEvents);
  for (const Document& each : std::span(events).last(shown)) {
    const Json& event = each.json;
    rows.push_back(
        {age(now - time_of_event(each)),
         lowercase(event.at("involvedObject.kind").str()) + "/" +
             event.at("involvedObject.name").str(),
         {event["reason"].str(), event["type"].str() == "Warning" ? Tone::Warning : Tone::Plain},
         event["message"].str()});
  }
  text += (text.empty() ? "" : "\n") + Table(style).render(std::move(rows));
  if (shown < events.size())
    text += fmt::format("-o wide has {}.\n", count_of(events.size() - shown, "earlier Event"));
  return text;
}

}  // namespace kferry::kubectl

#include "manager/kubectl/console/job_calls.h"

#include "common/base/text.h"
#include "common/base/yaml.h"
#include "common/kube/credentials/url.h"
#include "manager/kubectl/jobs/expected_starts.h"
#include "manager/kubectl/jobs/job_actions.h"
#include "manager/kubectl/jobs/job_pods.h"
#include "manager/kubectl/output/render.h"

namespace kferry::kubectl::console {
namespace {

std::unexpected<Error> no_workload(const Key& key) {
  return std::unexpected(
      Error{Failure::NotFound, fmt::format("namespace {} has no Workload {}", key.ns, key.name)});
}

Result<Key> workload_key(const Json& input) {
  Key key{input["namespace"].str(), input["workload"].str()};
  if (!is_dns_label(key.ns)) return invalid("no namespace can be named \"{}\"", key.ns);
  if (!is_dns_name(key.name)) return invalid("no Workload can be named \"{}\"", key.name);
  return key;
}

Json pod_view(const PlacedPod& placed) {
  const Json& spec = placed.pod.json["spec"];
  const Cell state = placed.state();
  return Json::object({{"name", placed.pod.meta.key.name},
                       {"cluster", placed.cluster},
                       {"state", state.text},
                       {"failing", state.tone == Tone::Bad},
                       {"ready", placed.ready()},
                       {"restarts", placed.restarts()},
                       {"created", format_time(placed.pod.meta.created)},
                       {"node", spec["nodeName"].str()},
                       {"containers", Json::of(spec["containers"].strings_under("name"))},
                       {"initContainers", Json::of(spec["initContainers"].strings_under("name"))}});
}

Json event_view(const Document& event) {
  return Json::object({{"time", format_time(time_of_event(event))},
                       {"object", event.json.at("involvedObject.name").str()},
                       {"reason", event.json["reason"].str()},
                       {"message", event.json["message"].str()}});
}

Result<Json> manifest_of(Server& hub, const Kind& kind, const Key& key) {
  Json object = TRY(hub.call({.path = kube::path_of(kind, key)},
                             fmt::format("get {} {}", kind.name, key.text())));
  object.edit("metadata").erase("managedFields");
  return Json::object({{"kind", kind.name}, {"name", key.name}, {"yaml", print_yaml(object)}});
}

Result<JobChange> change_named(const Json& input) {
  const std::string& action = input["action"].str();
  if (action == "stop") return stop_job;
  if (action == "resume") return resume_job;
  if (action == "cancel") return cancel_job;
  if (action != "priority") return invalid("action: expected stop, resume, cancel or priority");
  const std::string& name = input["priorityClass"].str();
  if (!is_dns_name(name)) return invalid("no WorkloadPriorityClass can be named \"{}\"", name);
  return give_priority(name);
}

}  // namespace

Result<Workload> enter_job(Session& session, const Json& input) {
  const Key key = TRY(workload_key(input));
  const Json object = TRY(session.hub.find(kinds::kWorkload, key));
  if (object.is_null()) return no_workload(key);
  session.ns = key.ns;
  return Workload::decode(object);
}

Result<Json> explain_job(Session& session, HubWatcher& watcher, const Json& input) {
  const Workload workload = TRY(enter_job(session, input));
  KnownJob job;
  TRY(watcher.read([&](const Workloads& all, const Owners& owners) {
    job = KnownJob::of(workload, owners, all);
  }));
  const Workloads none;
  const DaemonState manager = watcher.manager();
  const report::Explanation explanation = Explainer(session, none, manager).explain(job);
  const report::JobView& view = explanation.job;
  const WallTime now = session.now();
  Json json = explanation.encode(now);
  json.edit("cause") = view.cause.empty() ? view.why() : view.cause;
  if (view.expected_start) json.edit("starts") = report::sentence_for(*view.expected_start, now);
  if (view.hold) json.edit("holds") = report::sentence_for(*view.hold, now);
  return json;
}

Result<Json> list_pods(Session& session, HubWatcher& /*watcher*/, const Json& input) {
  JobPods job(session, TRY(enter_job(session, input)));
  Json json = Json::object({{"pods", Json::array()}, {"events", Json::array()}});
  for (const Workload* workload : job.placed()) {
    const std::vector<Document> pods = TRY(job.pods_of(*workload));
    for (const Document& pod : pods)
      json.edit("pods").push(pod_view({report::cluster_of(*workload), pod}));
    const Result<std::vector<Document>> events = job.events_of(*workload, pods);
    if (!events) json.edit("eventsProblem") = events.error().message;
    for (const Document& event : events.value_or(std::vector<Document>()))
      json.edit("events").push(event_view(event));
  }
  return json;
}

Result<Json> read_manifests(Session& session, HubWatcher& /*watcher*/, const Json& input) {
  Server& hub = session.hub;
  const Workload workload = TRY(enter_job(session, input));
  Json json = Json::object({{"manifests", Json::array()}});
  const Owner* owner = workload.owner();
  const Kind* kind =
      owner != nullptr ? TRY(hub.find_kind(owner->api_version, owner->kind)) : nullptr;
  if (kind != nullptr) {
    const Result<Json> job = manifest_of(hub, *kind, {session.ns, owner->name});
    if (job) json.edit("manifests").push(*job);
    if (!job) json.edit("problem") = job.error().message;
  }
  json.edit("manifests").push(TRY(manifest_of(hub, kinds::kWorkload, workload.meta.key)));
  return json;
}

Result<Json> read_line(Session& session, HubWatcher& watcher, const Json& input) {
  const Key queue{input["namespace"].str(), input["queue"].str()};
  if (!is_dns_name(queue.name) || !(queue.ns.empty() || is_dns_label(queue.ns)))
    return invalid("no queue can be named \"{}\"", queue.text());
  Kind kind = kinds::kPendingWorkloadsSummary;
  if (queue.ns.empty()) kind.plural = kinds::kClusterQueue.plural;
  const Json summary =
      TRY(session.hub.call({.path = kube::path_of(kind, queue) + "/pendingworkloads?limit=10"},
                           "list the pending Workloads"));
  std::vector<report::JobView> jobs;
  std::vector<int64_t> places;
  TRY(watcher.read([&](const Workloads& all, const Owners& owners) {
    for (const Json& each : summary["items"].items()) {
      const auto found = all.find(key_of(each));
      if (found == all.end()) continue;
      jobs.push_back(owners.view_of(found->second));
      places.push_back(each["positionInClusterQueue"].integer() + 1);
    }
  }));
  add_expected_starts(session.hub, jobs);
  Json line = Json::array();
  for (size_t i = 0; i < jobs.size(); ++i) {
    Json job = jobs[i].encode(session.now());
    job.edit("place") = places[i];
    if (const auto& start = jobs[i].expected_start)
      job.edit("starts") = report::brief(*start, session.now());
    line.push(std::move(job));
  }
  return line;
}

Result<Json> list_priority_classes(Session& session, HubWatcher& /*watcher*/,
                                   const Json& /*input*/) {
  Json classes = Json::array();
  for (const PriorityClass& each :
       TRY(session.hub.list<PriorityClass>({&kinds::kWorkloadPriorityClass})))
    classes.push(Json::object({{"name", each.meta.key.name}, {"value", each.value}}));
  return classes;
}

Result<Json> change_job(Session& session, HubWatcher& /*watcher*/, const Json& input) {
  const JobChange change = TRY(change_named(input));
  const Workload workload = TRY(enter_job(session, input));
  return Json::object({{"outcome", TRY(change_one(session, workload, change))}});
}

}  // namespace kferry::kubectl::console

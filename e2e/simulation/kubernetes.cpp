#include "e2e/simulation/kubernetes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "common/kube/client/client.h"
#include "e2e/simulation/invariant_checker.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

void set_condition(Json& status, std::string_view type, bool value, std::string_view reason = "") {
  Json condition = Json::object({{"status", value ? "True" : "False"}, {"type", type}});
  condition.set_nonempty("reason", reason);
  Json::Array& all = status.edit("conditions").edit_items();
  const auto found =
      std::ranges::find_if(all, [&](const Json& each) { return each["type"].str() == type; });
  (found != all.end() ? *found : all.emplace_back()) = std::move(condition);
}

// From such as "0-2,5".
std::set<int64_t> completed_indexes_in(const Json& status) {
  std::set<int64_t> indexes;
  for (const auto piece : std::views::split(status["completedIndexes"].str(), ',')) {
    const std::string_view range(piece);
    const int64_t last = parse_integer(range.substr(range.find('-') + 1)).value();
    for (int64_t i = parse_integer(range.substr(0, range.find('-'))).value(); i <= last; ++i)
      indexes.insert(i);
  }
  return indexes;
}

// What other Pods use is left to the invariants, which must not rest on a scheduler's refusal.
bool could_hold(const Json& node, const Json& pod) {
  return parse_integer(node["status"]["allocatable"]["cpu"].str()) >= cpu_of(pod) &&
         std::ranges::all_of(pod["spec"]["nodeSelector"].members(), [&](const Json::Member& each) {
           return label_of(node, each.first) == each.second.str();
         });
}

}  // namespace

Duration controller_lag(Random& random) {
  return random.between(1ms, random.percent(10) ? 1500ms : 40ms);
}

bool create_through_webhook(FakeServer& server, const Kind& kind, Json object) {
  return server.handle(kube::request_for(create(kind, std::move(object), "")))->status == 201;
}

void Kubernetes::set_defaults(Json& object) {
  if (object["kind"].str() == kinds::kPod.name) {
    Json status = Json::object({{"phase", "Pending"}});
    if (!object.at("spec.schedulingGates").empty()) {
      set_condition(status, "PodScheduled", false, "SchedulingGated");
    }
    object.edit("status") = std::move(status);
  } else if (object["kind"].str() == kinds::kJob.name && !object.at("spec.manualSelector").flag()) {
    const std::string uid = uid_of(object);
    for (const char* path : {"spec.selector.matchLabels", "spec.template.metadata.labels"}) {
      object.edit_at(path).edit("batch.kubernetes.io/controller-uid") = uid;
    }
  }
}

void Kubernetes::notice(const FakeServer::Change& change) {
  if (change.collection == kinds::kNode.plural) notice_node(change);
  if (!is_about_work(change)) return;
  const Json& object = change.after.is_null() ? change.before : change.after;
  const bool is_pod = change.collection == kinds::kPod.plural;
  if (is_pod) soon("kubelet", &Kubernetes::sync_pod, key_of(object));
  const Json& owner = object["metadata"]["ownerReferences"].item(0);
  const std::string& kind = (is_pod ? owner : object)["kind"].str();
  const std::string& name = (is_pod ? owner : object["metadata"])["name"].str();
  if (kind == kinds::kJob.name) soon("job", &Kubernetes::sync_job, in_team(name));
  if (kind == kinds::kStatefulSet.name) soon("set", &Kubernetes::sync_set, in_team(name));
  if (change.after.is_null() || is_deleting(object) ||
      owners_of(change.before) != owners_of(change.after)) {
    soon("collector", &Kubernetes::collect, {});
  }
}

void Kubernetes::notice_node(const FakeServer::Change& change) {
  for (const auto& [key, pod] : server_.objects(kinds::kPod.plural)) {
    // A node that is gone takes its Pods with it, whatever their status says.
    if (change.after.is_null() &&
        pod->json["spec"]["nodeName"] == change.before["metadata"]["name"])
      referee_.pod_stopped(site_, uid_of(pod->json));
    soon("kubelet", &Kubernetes::sync_pod, key);
  }
}

void Kubernetes::soon(std::string_view controller, Step step, const Key& key, Duration at_least) {
  if (!queued_.emplace(controller, key).second) return;
  timeline_.in(at_least + controller_lag(timeline_.random), [this, controller, step, key] {
    queued_.erase({controller, key});
    (this->*step)(key);
  });
}

void Kubernetes::sync_job(const Key& key) {
  const Json& job = server_.find(kinds::kJob.plural, key);
  const Json& spec = job["spec"];
  if (job.is_null() || !spec["managedBy"].empty() || has_ended(job)) return;
  Json status = job["status"];
  std::vector<const Json*> active;
  std::set<int64_t> completed = completed_indexes_in(status);
  int64_t terminating = 0;
  int64_t ready = 0;
  for (const auto& [kind, pod] : dependents_of(job)) {
    if (kind != &kinds::kPod) continue;
    if (is_deleting(*pod)) {
      if (!has_ended(*pod)) ++terminating;
    } else if (!has_ended(*pod)) {
      active.push_back(pod);
      if (has_condition(*pod, "Ready")) ++ready;
    } else if (counted_.insert(uid_of(*pod)).second) {
      Json& counter = status.edit(has_succeeded(*pod) ? "succeeded" : "failed");
      counter = counter.integer() + 1;
      if (const auto index = index_of(*pod); index && has_succeeded(*pod)) {
        completed.insert(*index);
        status.edit("completedIndexes") = fmt::format("{}", fmt::join(completed, ","));
      }
    }
  }
  const bool suspended = spec["suspend"].flag();
  const bool failed = status["failed"].integer() > spec["backoffLimit"].integer();
  const int64_t left = spec["completions"].integer() - status["succeeded"].integer();
  const int64_t wanted = suspended || failed ? 0 : std::min(left, spec["parallelism"].integer());
  int64_t count = std::ssize(active);
  std::set<int64_t> taken = completed;
  for (const Json* pod : active) taken.insert(index_of(*pod).value_or(-1));
  for (int64_t index = 0; !is_deleting(job) && count < wanted; ++count, ++index) {
    while (taken.contains(index)) ++index;
    create_pod(job, index);
  }
  for (; !is_deleting(job) && count > wanted; --count, ++terminating) {
    server_.remove(kinds::kPod, key_of(*active[static_cast<size_t>(count - 1)]));
  }
  const std::string now = format_time(timeline_.now().wall);
  const bool was_suspended = has_condition(job, "Suspended");
  if (suspended != was_suspended) set_condition(status, "Suspended", suspended);
  if (!suspended && (was_suspended || status["startTime"].empty())) status.edit("startTime") = now;
  status.edit("active") = count;
  status.edit("ready") = std::min(ready, count);
  status.edit("terminating") = terminating;
  if (failed || left <= 0) {
    set_condition(status, failed ? "FailureTarget" : "SuccessCriteriaMet", true);
    if (count + terminating == 0) set_condition(status, failed ? "Failed" : "Complete", true);
    if (count + terminating == 0 && !failed) status.edit("completionTime") = now;
  }
  if (status == job["status"]) return;
  server_.edit(kinds::kJob.plural, key, [&](Json& object) { object.edit("status") = status; });
}

void Kubernetes::create_pod(const Json& job, int64_t index) {
  const Meta meta = decode_meta(job);
  Json pod = new_object(kinds::kPod, in_team(fmt::format("{}-{}", meta.key.name, ++pods_made_)));
  merge_patch(pod, job["spec"]["template"]);
  pod.edit_at("metadata.ownerReferences").push(controller_reference(kinds::kJob, meta));
  if (job.at("spec.completionMode").str() == "Indexed")
    pod.edit_at("metadata.labels").edit(kIndexLabel) = std::to_string(index);
  set_defaults(pod);
  server_.add(std::move(pod));
}

void Kubernetes::sync_pod(const Key& key) {
  const Json& pod = server_.find(kinds::kPod.plural, key);
  if (pod.is_null()) return;
  const std::string& uid = uid_of(pod);
  const std::string& node = pod["spec"]["nodeName"].str();
  if (has_ended(pod)) {
    if (is_deleting(pod)) server_.remove(kinds::kPod, key);
  } else if (!node.empty() && server_.find(kinds::kNode.plural, {.name = node}).is_null()) {
    end_pod(key, uid, false);
  } else if (is_deleting(pod)) {
    // One without a node is left to the collector of Pods, which looks now and then.
    if (!signalled_.insert(uid).second) return;
    timeline_.in(timeline_.random.between(1ms, node.empty() ? 15s : kGracePeriod),
                 [this, key, uid] { end_pod(key, uid, false); });
  } else if (node.empty()) {
    schedule_pod(key, pod);
  } else if (started_.insert(uid).second) {
    // Not by its phase: a Pod that falls back may still show that of its copy.
    start_pod(key, pod);
  }
}

void Kubernetes::schedule_pod(const Key& key, const Json& pod) {
  if (!pod["spec"]["schedulingGates"].empty()) return;
  const FakeServer::Objects& nodes = server_.objects(kinds::kNode.plural);
  const auto node = std::ranges::find_if(
      nodes, [&](const auto& each) { return could_hold(each.second->json, pod); });
  const bool fits = node != nodes.end();
  server_.edit(kinds::kPod.plural, key, [&](Json& object) {
    set_condition(object.edit("status"), "PodScheduled", fits, fits ? "" : "Unschedulable");
    if (fits) object.edit_at("spec.nodeName") = node->first.name;
  });
}

void Kubernetes::start_pod(const Key& key, const Json& pod) {
  referee_.pod_started(site_, pod);
  const Json& script = pod["metadata"]["annotations"];
  // The Pods of one Job do not end together, and those of a StatefulSet not at all.
  if (const std::optional<int64_t> longest = parse_integer(script["runs-for"].str())) {
    const Duration time(*longest);
    timeline_.in(timeline_.random.between(time / 2, time),
                 [this, key, uid = uid_of(pod), success = script["fails"].str() != "true"] {
                   end_pod(key, uid, success);
                 });
  }
  server_.edit(kinds::kPod.plural, key, [](Json& object) {
    object.edit_at("status.phase") = "Running";
    set_condition(object.edit("status"), "Ready", true);
  });
}

void Kubernetes::end_pod(const Key& key, const std::string& uid, bool success) {
  referee_.pod_stopped(site_, uid);
  const Json& pod = server_.find(kinds::kPod.plural, key);
  if (uid_of(pod) != uid || has_ended(pod)) return;
  referee_.pod_ended(pod, success);
  server_.edit(kinds::kPod.plural, key, [&](Json& object) {
    object.edit_at("status.phase") = success ? "Succeeded" : "Failed";
    set_condition(object.edit("status"), "Ready", false);
    Json container = Json::object({{"name", "c"}});
    container.edit_at("state.terminated") = Json::object(
        {{"exitCode", success ? 0 : 1}, {"finishedAt", format_time(timeline_.now().wall)}});
    object.edit_at("status.containerStatuses") = Json::array({std::move(container)});
  });
}

}  // namespace kferry::simulation

#include "manager/kubectl/jobs/job_pods.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/kube/credentials/url.h"
#include "manager/kubectl/cli/worker_access.h"
#include "manager/kubectl/jobs/job_search.h"
#include "manager/kubectl/jobs/log_stream.h"

namespace kferry::kubectl {
namespace {

bool is_on_a_worker(const Workload& workload) { return !workload.status.dispatch.cluster.empty(); }

Result<std::vector<Document>> list_through(const PodAccess& access, const Kind& kind,
                                           const std::string& ns) {
  const Json list = TRY(access.server->call(
      {.path = access.prefix + kube::path_of(kind, {.ns = ns}), .waits_out_429 = false},
      fmt::format("list the job's {}", kind.plural)));
  return list["items"].map_items(Document::decode);
}

}  // namespace

std::string PodAccess::path_of(const Key& pod) const {
  return prefix + kube::path_of(kinds::kPod, pod);
}

JobPods::JobPods(Session& session, Workload workload) : session_(session) {
  const std::vector<std::string> parts = split(report::job_name(workload), '/');
  target_ = {parts.front(), parts.back()};
  workloads_.push_back(std::move(workload));
}

Result<void> JobPods::refresh() {
  if (workloads_.size() == 1 && !target_.has_kind(kinds::kDeployment.name)) {
    const Json latest = TRY(session_.hub.find(kinds::kWorkload, workloads_.front().meta.key));
    if (!latest.is_null()) {
      workloads_.front() = Workload::decode(latest);
      return {};
    }
    // An edit of a job that waits may replace its Workload.
    pause(session_.loop, 1s);
  }
  Listing<Workload> all;
  TRY(session_.hub.load({&kinds::kWorkload, session_.ns}, all));
  Result<std::vector<Workload>> found =
      find_workloads(session_.hub, session_.ns, target_, all.items);
  if (!found && !workloads_.empty() && found.error().kind == Failure::Invalid)
    return std::unexpected(Error{Failure::NotFound, target_.text() + " was deleted"});
  workloads_ = TRY(std::move(found));
  return {};
}

std::vector<const Workload*> JobPods::placed() const {
  std::vector<const Workload*> found;
  for (const Workload& each : workloads_) {
    if (!report::cluster_of(each).empty()) found.push_back(&each);
  }
  return found;
}

bool JobPods::has_finished() const {
  return std::ranges::all_of(workloads_,
                             [](const Workload& each) { return each.status.finished(); });
}

std::string JobPods::phase() const {
  const auto job = report::JobView::of(workloads_.front(), [](auto&&...) { return nullptr; });
  return fmt::format("{} is {}{}", target_.text(), job.phase,
                     job.why().empty() ? "" : " (" + job.why() + ")");
}

std::string JobPods::named_pod() const {
  return target_.has_kind(kinds::kPod.name) ? target_.name : session_.options.pod;
}

PodAccess JobPods::access_to(const Workload& workload) const {
  if (!is_on_a_worker(workload)) return {&session_.hub};
  const Route& route = routes_.at(workload.status.dispatch.cluster);
  if (route.server) return {route.server.get()};
  return {&session_.hub, kube::path_of(kinds::kWorkloadProxy, workload.meta.key) + "/proxy"};
}

Result<std::vector<Document>> JobPods::list(const Workload& workload) {
  if (is_on_a_worker(workload)) {
    const std::string& worker = workload.status.dispatch.cluster;
    Route& route = routes_[worker];
    if (!session_.options.worker_context.empty()) route.way = Way::OwnContext;
    if (route.way != Way::ThroughHub && !route.server)
      route.server = TRY(
          (route.way == Way::OwnContext ? connect_as_caller : connect_as_hub)(session_, worker));
  }
  const PodAccess access = access_to(workload);
  if (!access.prefix.empty()) return list_through(access, kinds::kPod, session_.ns);
  const Owner* owner = workload.owner();
  kube::Scope scope{.kind = &kinds::kPod, .ns = session_.ns, .name = named_pod()};
  if (owner != nullptr && owner->is(kinds::kPod) && !workload.is_group()) scope.name = owner->name;
  std::vector<Document> pods = TRY(access.server->list<Document>(scope));
  std::erase_if(pods, [&](const Document& pod) { return !is_pod_of(workload, pod.meta); });
  for (Document& pod : pods) merge_patch(pod.json, new_object(kinds::kPod, pod.meta.key));
  return pods;
}

Result<std::vector<Document>> JobPods::pods_of(const Workload& workload) {
  if (!session_.options.pod.empty() && !is_dns_name(session_.options.pod))
    return invalid("--pod: no Pod can be named \"{}\"", session_.options.pod);
  Result<std::vector<Document>> pods = list(workload);
  for (; !pods; pods = list(workload)) {
    // It has just left that worker.
    if (pods.error().kind == Failure::Conflict) return std::vector<Document>();
    TRY(try_another_way(workload, pods.error()));
  }
  if (const std::string name = named_pod(); !name.empty())
    std::erase_if(*pods, [&](const Document& pod) { return pod.meta.key.name != name; });
  return pods;
}

Result<void> JobPods::try_another_way(const Workload& workload, const Error& error) {
  const Options& options = session_.options;
  if (!is_on_a_worker(workload) || !options.worker_context.empty() || options.hub_only)
    return std::unexpected(error);
  const std::string& worker = workload.status.dispatch.cluster;
  Route& route = routes_.at(worker);
  route.failures.push_back(error);
  route.server.reset();
  if (route.way != Way::HubsSecret) {
    route.way = route.way == Way::ThroughHub ? Way::OwnContext : Way::HubsSecret;
    return {};
  }
  const std::vector<Error> failures = std::exchange(route, {}).failures;
  // Most people have no other way, and need not hear of them.
  if (own_context(session_, worker).empty()) return std::unexpected(failures[0]);
  return std::unexpected(
      Error{failures[0].kind,
            fmt::format("{}. With your credentials for {}: {}. With the hub's: {}",
                        failures[0].message, worker, failures[1].message, failures[2].message)});
}

Result<std::vector<Document>> JobPods::events_of(const Workload& workload,
                                                 std::span<const Document> pods) {
  const PodAccess access = access_to(workload);
  if (!access.prefix.empty()) return list_through(access, kinds::kEvent, session_.ns);
  std::vector<Document> events = TRY(access.server->list<Document>(
      {.kind = &kinds::kEvent, .ns = session_.ns, .field_selector = "involvedObject.kind=Pod"}));
  std::erase_if(events, [&](const Document& event) {
    return std::ranges::none_of(pods, [&](const Document& pod) {
      return pod.meta.uid == event.json.at("involvedObject.uid").str();
    });
  });
  return events;
}

}  // namespace kferry::kubectl

#include "manager/kubectl/jobs/job_search.h"

#include <algorithm>
#include <set>

#include "common/api/names.h"
#include "common/api/queues.h"
#include "common/base/text.h"

namespace kferry::kubectl {
namespace {

// A Pod of a Job of a JobSet of an AppWrapper.
constexpr int kDeepestOwner = 4;

std::vector<Workload> those_of(const Workloads& candidates,
                               const std::function<bool(const Workload&)>& wanted) {
  std::vector<Workload> found;
  for (const auto& [key, workload] : candidates) {
    if (wanted(workload)) found.push_back(workload);
  }
  return found;
}

// A job that was made again has its predecessor's Workload beside its own for a while.
void drop_predecessors(std::vector<Workload>& found) {
  const Workload newest =
      *std::ranges::max_element(found, {}, [](const Workload& each) { return each.meta.created; });
  if (newest.owner() == nullptr) return;
  std::erase_if(found,
                [&](const Workload& each) { return !each.is_owned_by(newest.owner()->uid); });
}

Result<std::vector<Workload>> of_deployment(Server& hub, const Json& deployment,
                                            const Workloads& candidates) {
  const Key key = key_of(deployment);
  std::vector<std::string> labels;
  for (const auto& [name, value] : deployment.at("spec.selector.matchLabels").string_map())
    labels.push_back(fmt::format("{}={}", name, value));
  const auto pods =
      TRY(hub.list<Named>({.kind = &kinds::kPod, .ns = key.ns, .label = join(labels, ",")}));
  return those_of(candidates, [&](const Workload& workload) {
    return std::ranges::any_of(pods, [&](const Named& pod) {
      return pod.meta.key.name.starts_with(key.name + "-") && workload.is_owned_by(pod.meta.uid);
    });
  });
}

std::vector<Workload> of_controller(Server& hub, Meta child, const Workloads& candidates) {
  for (int depth = 0; depth < kDeepestOwner && child.controller; ++depth) {
    const Owner owner = *child.controller;
    std::vector<Workload> found =
        those_of(candidates, [&](const Workload& each) { return each.is_owned_by(owner.uid); });
    if (!found.empty()) return found;
    const Kind* kind = hub.find_kind(owner.api_version, owner.kind).value_or(nullptr);
    if (kind == nullptr) break;
    child = decode_meta(hub.find(*kind, {child.key.ns, owner.name}).value_or(Json()));
  }
  return {};
}

// A script may ask about a job as soon as it has created it.
std::vector<Workload> await_first_workload(Server& hub, const Meta& job) {
  const auto [wall, began] = hub.loop().now();
  if (job.label(label::kQueueName).empty() || job.deleting || wall - job.created > 1min) return {};
  const std::string_view group = job.annotation_or_label(annotation::kPodGroup);
  kube::Scope scope{.kind = &kinds::kWorkload, .ns = job.key.ns, .name = std::string(group)};
  if (group.empty()) scope.label = fmt::format("{}={}", label::kJobUid, job.uid);
  for (;; pause(hub.loop(), 100ms)) {
    std::vector<Workload> found = hub.list_or_none<Workload>(scope);
    std::erase_if(found, [&](const Workload& each) { return !each.is_owned_by(job.uid); });
    if (!found.empty() || hub.loop().now().steady - began >= kTimeToGetWorkload) return found;
  }
}

std::string why_no_workload(Server& hub, const Meta& job) {
  const std::string selector = "type=Warning,involvedObject.uid=" + job.uid;
  const auto warnings = hub.list_or_none<Document>(
      {.kind = &kinds::kEvent, .ns = job.key.ns, .field_selector = selector});
  if (!warnings.empty()) {
    const auto version = [](const Document& each) { return each.meta.version; };
    return std::ranges::max_element(warnings, {}, version)->json["message"].str();
  }
  if (job.label(label::kQueueName).empty())
    return fmt::format("it lacks the label {}, so it is not queued", label::kQueueName);
  if (const std::string_view group = job.annotation_or_label(annotation::kPodGroup);
      !group.empty()) {
    return fmt::format("its group {} gets one when all {} of its Pods exist", group,
                       job.annotation(annotation::kGroupSize));
  }
  return "it may have finished long ago, or the manager may not be running or not manage this kind "
         "or namespace; try `kubectl kferry doctor`";
}

Result<std::vector<Workload>> through_object(Server& hub, const std::string& ns,
                                             const Target& target, const Workloads& candidates) {
  const Kind* kind = target.kind.empty() ? &kinds::kJob : well_known_kind(target);
  const Json object =
      kind != nullptr ? hub.find(*kind, {ns, target.name}).value_or(Json()) : Json();
  if (object.is_null()) return invalid("{} was not found in namespace {}", target.text(), ns);
  const Meta meta = decode_meta(object);
  std::vector<Workload> found = kind->name == kinds::kDeployment.name
                                    ? TRY(of_deployment(hub, object, candidates))
                                    : of_controller(hub, meta, candidates);
  if (found.empty() && kind->name != kinds::kDeployment.name)
    found = await_first_workload(hub, meta);
  if (!found.empty()) return found;
  return invalid("{} has no Workload: {}", target.text(), why_no_workload(hub, meta));
}

}  // namespace

Result<std::vector<Workload>> find_workloads(Server& hub, const std::string& ns,
                                             const Target& target, const Workloads& candidates) {
  std::vector<Workload> found = those_of(candidates, [&](const Workload& each) {
    return each.meta.key.ns == ns && target.names(each);
  });
  if (found.empty()) return through_object(hub, ns, target, candidates);
  std::set<std::string> jobs;
  for (const Workload& each : found) jobs.insert(report::job_name(each));
  if (jobs.size() > 1 && target.kind.empty())
    return invalid("{} could be {}; name one of them", target.name, fmt::join(jobs, " or "));
  drop_predecessors(found);
  return found;
}

Result<void> Owners::load_for(const Workload& workload) {
  for (const Owner* owner : report::owners_of(workload)) {
    const auto [entry, is_new] = by_kind_.try_emplace({owner->api_version, owner->kind});
    if (!is_new) continue;
    const Kind* kind = TRY(hub_.find_kind(owner->api_version, owner->kind));
    if (kind == nullptr) continue;
    kube::Scope scope{.kind = kind, .ns = ns_, .label = selector_};
    // Most of a cluster's Pods are no concern of ours.
    if (selector_.empty() && owner->is(kinds::kPod)) scope.label = label::kManaged;
    const auto decode = std::bind_front(report::OwnerState::decode, *kind);
    TRY(hub_.load<report::OwnerState>(scope, entry->second, watch_, decode));
  }
  return {};
}

Result<void> Owners::load_for_all(const Workloads& workloads,
                                  const std::function<Result<void>(const Error&)>& on_error) {
  const auto is_listed = [this](const Owner* owner) {
    return by_kind_.contains({owner->api_version, owner->kind});
  };
  for (auto it = workloads.begin(); it != workloads.end();) {
    if (std::ranges::all_of(report::owners_of(it->second), is_listed)) {
      ++it;
      continue;
    }
    // Listing owners lets watch events in, which change the map.
    const Workload workload = it->second;
    if (const Result<void> loaded = load_for(workload); !loaded) TRY(on_error(loaded.error()));
    it = workloads.upper_bound(workload.meta.key);
  }
  return {};
}

const report::OwnerState* Owners::find(const std::string& ns, const Owner& owner) const {
  const auto listing = by_kind_.find({owner.api_version, owner.kind});
  if (listing == by_kind_.end()) return nullptr;
  const auto found = listing->second.items.find({ns, owner.name});
  const bool is_it = found != listing->second.items.end() && found->second.meta.uid == owner.uid;
  return is_it ? &found->second : nullptr;
}

const Meta* Owners::job_of(const Workload& workload) const {
  const Meta* newest = nullptr;
  for (const Owner* owner : report::owners_of(workload)) {
    const report::OwnerState* state = find(workload.meta.key.ns, *owner);
    if (state != nullptr && (newest == nullptr || newest->created < state->meta.created))
      newest = &state->meta;
  }
  return newest;
}

report::JobView Owners::view_of(const Workload& workload) const {
  return report::JobView::of(workload, std::bind_front(&Owners::find, this));
}

}  // namespace kferry::kubectl

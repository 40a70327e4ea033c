#include "manager/proxy/job_pods.h"

#include <algorithm>

#include "common/api/hub_access.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/jobs/job.h"
#include "common/kube/credentials/url.h"
#include "manager/remote/remote_state.h"

namespace kferry::proxy {

bool may_have_been_adopted(const Meta& pod) {
  if (pod.controller->is(kinds::kJob))
    return pod.label("batch.kubernetes.io/controller-uid") != pod.controller->uid;
  return pod.controller->is(kinds::kStatefulSet) && pod.label("controller-revision-hash").empty();
}

Task<JobPods> JobPods::on(std::shared_ptr<Worker> worker, Workload hub, const Config* config) {
  JobPods pods(std::move(worker), std::move(hub), *config);
  co_await pods.find_copy();
  co_return pods;
}

Task<> JobPods::find_copy() {
  const auto is_ours = [this](const Meta& copy) {
    return copy.label(label::kOrigin) == config_->origin && remote::attempt_of(copy, hub_) > 0;
  };
  const Key& key = hub_.meta.key;
  const Json object = co_await worker_->get(kube::path_of(kinds::kWorkload, key));
  if (!object.is_null()) {
    const Workload copy = Workload::decode(object);
    if (!is_ours(copy.meta)) co_return;
    copies_ = copy.members;
    if (copy.meta.controller) copies_.emplace(copy.meta.controller->uid, *copy.meta.controller);
    copied_at_ = copy.meta.created;
    pods_name_workload_ = copy.status.conditions.is_true(condition::kAgent);
    co_return;
  }
  // A finished job may have outlasted its Workload.
  const Kind* kind = hub_.meta.controller ? readable_kind(*hub_.meta.controller) : nullptr;
  if (kind == nullptr) co_return;
  const Json whole =
      co_await worker_->get(kube::path_of(*kind, {key.ns, hub_.meta.controller->name}));
  const Meta job = decode_meta(whole);
  if (!is_ours(job) || job.annotation(annotation::kHubUid).empty()) co_return;
  copies_.emplace(job.uid, Owner::decode(controller_reference(*kind, job)));
  copied_at_ = job.created;
  pods_name_workload_ =
      !whole.at("spec.template.metadata.annotations")[annotation::kWorkload].empty();
}

const Kind* JobPods::readable_kind(const Owner& owner) const {
  // An owner reference may say anything.
  if (!is_dns_name(owner.name)) return nullptr;
  for (const Kind& kind : kOwnersOfPods) {
    if (owner.is(kind)) return &kind;
  }
  for (const jobs::Adapter* adapter : jobs::enabled_adapters(*config_)) {
    if (owner.is(adapter->traits.kind)) return &adapter->traits.kind;
  }
  return nullptr;
}

// A Job or a StatefulSet adopts any stranger's Pod without an owner that its selector matches.
bool JobPods::may_belong(const Meta& pod) const {
  if (copies_.contains(pod.uid)) return true;
  const std::string_view named = workload_named_by(pod);
  return pod.controller && pod.created >= copied_at_ &&
         (named.empty() ? !pods_name_workload_ && !may_have_been_adopted(pod)
                        : named == hub_.name_on_pods());
}

Task<bool> JobPods::leads_to_copy(std::optional<Owner> owner) {
  // A LeaderWorkerSet has a StatefulSet of leaders, each of which has one of workers.
  constexpr size_t kLongestChain = 6;
  std::vector<std::string> chain;
  bool leads = false;
  while (owner && chain.size() < kLongestChain) {
    if (copies_.contains(owner->uid) || owners_seen_.contains(owner->uid)) {
      leads = copies_.contains(owner->uid) || owners_seen_.at(owner->uid);
      break;
    }
    chain.push_back(owner->uid);
    const Kind* kind = readable_kind(*owner);
    // Nothing stands between these and their Pods.
    const Owner& copy = copies_.begin()->second;
    if (kind == nullptr || copy.is(kinds::kJob) || copy.is(kinds::kStatefulSet) ||
        copy.is(kinds::kPod))
      break;
    const Meta meta =
        decode_meta(co_await worker_->get(kube::path_of(*kind, {hub_.meta.key.ns, owner->name})));
    owner = meta.uid == owner->uid ? meta.controller : std::nullopt;
  }
  for (const std::string& uid : chain) owners_seen_[uid] = leads;
  co_return leads;
}

Task<Json::Array> JobPods::select(std::string query) {
  Json::Array found;
  if (copies_.empty()) co_return found;
  Json::Array candidates = co_await worker_->list(
      fmt::format("{}?{}", kube::path_of(kinds::kPod, {.ns = hub_.meta.key.ns}), query),
      [this](const Json& pod) { return may_belong(decode_meta(pod)); });
  for (Json& pod : candidates) {
    const Meta meta = decode_meta(pod);
    if (!copies_.contains(meta.uid) && !co_await leads_to_copy(meta.controller)) continue;
    // The items of a list have neither.
    merge_patch(pod, new_object(kinds::kPod, meta.key));
    pod.edit("metadata").erase("managedFields");
    found.push_back(std::move(pod));
  }
  co_return found;
}

Task<Json::Array> JobPods::list() {
  // The selectors only spare the worker a list of the whole namespace.
  const Owner only = copies_.size() == 1 ? copies_.begin()->second : Owner{};
  if (only.is(kinds::kPod))
    co_return co_await select("fieldSelector=" + kube::url_escape("metadata.name=" + only.name));
  std::vector<std::string> labels;
  if ((only.is(kinds::kJob) || only.is(kinds::kStatefulSet)) && readable_kind(only) != nullptr) {
    const Json job =
        co_await worker_->get(kube::path_of(*readable_kind(only), {hub_.meta.key.ns, only.name}));
    for (const auto& [name, value] : job.at("spec.selector.matchLabels").string_map())
      labels.push_back(fmt::format("{}={}", name, value));
  }
  co_return co_await select("labelSelector=" + kube::url_escape(join(labels, ",")));
}

Task<Json> JobPods::find(std::string name) {
  Json::Array found = co_await select("fieldSelector=" + kube::url_escape("metadata.name=" + name));
  if (found.empty())
    throw Refusal(404, fmt::format("the job has no Pod \"{}\" on {}", name, worker_->name));
  co_return std::move(found.front());
}

Task<Json::Array> JobPods::events() {
  std::set<std::string> subjects;
  for (const auto& [uid, copy] : copies_) subjects.insert(uid);
  const Json::Array pods = co_await list();
  for (const Json& pod : pods) subjects.insert(pod.at("metadata.uid").str());
  if (subjects.empty()) co_return Json::Array();
  co_return co_await worker_->list(
      kube::path_of(kinds::kEvent, {.ns = hub_.meta.key.ns}) + "?fieldSelector=",
      [&](const Json& event) { return subjects.contains(event.at("involvedObject.uid").str()); });
}

}  // namespace kferry::proxy

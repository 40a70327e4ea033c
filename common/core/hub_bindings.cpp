#include "common/core/hub_bindings.h"

#include <algorithm>

#include "common/api/names.h"

namespace kferry::core {
namespace {

// The roles and the HubAccess arrive in any order while a chart or `join` is being applied.
constexpr Duration kWaitForRights = 1s;

kube::Scope if_shown(const Kind& kind, std::string name) {
  return {.kind = &kind, .name = std::move(name), .may_be_forbidden = true};
}

}  // namespace

HubBindings::HubBindings(Worker worker, std::string_view account, HubAccess::Binder self)
    : worker_(worker),
      namespace_role_(namespace_role_of(account)),
      copies_role_(copies_role_of(account)),
      self_(self),
      role_(worker.cluster, if_shown(kinds::kClusterRole, namespace_role_)),
      reconciler_(worker.cluster, {.decide = [this](const Key& key) { return decide(key); }}) {
  role_.on_change([this](const kube::Cache<Document>::Change& change) {
    set_access(change.after ? HubAccess::of(change.after->meta) : std::nullopt);
  });
  worker_.namespaces.on_change([this](const auto& change) { enqueue(change.key().name); });
  worker_.local_queues.on_change([this](const kube::Cache<LocalQueue>::Change& change) {
    if (!change.before || !change.after) enqueue(change.key().ns);
  });
  const auto on_copy_event = [this](const auto& change) {
    const std::string& ns = change.key().ns;
    if ((!change.before || !change.after) && are_known() && !is_open(ns)) enqueue(ns);
  };
  worker_.workloads.on_change(on_copy_event);
  worker_.jobs.on_change(on_copy_event);
}

void HubBindings::set_access(std::optional<HubAccess> access) {
  if (access == access_) return;
  access_ = std::move(access);
  namespace_bindings_.reset();
  copies_bindings_.reset();
  if (!access_ || (access_->binder != self_ && self_ != HubAccess::Binder::Hub)) return;
  watch(namespace_bindings_, namespace_role_);
  watch(copies_bindings_, copies_role_);
  for (const Namespace* ns : worker_.namespaces.all()) enqueue(ns->meta.key.name);
}

void HubBindings::watch(std::optional<kube::Cache<Document>>& bindings, const std::string& name) {
  bindings.emplace(worker_.cluster, if_shown(kinds::kRoleBinding, name));
  bindings->on_change([this](const kube::Cache<Document>::Change& change) {
    enqueue(change.key().ns);
    if (change.before && change.after) return;
    for (const auto& listener : listeners_) listener(change.key().ns);
  });
}

void HubBindings::enqueue(const std::string& ns) {
  if (access_ && access_->binder == self_) reconciler_.add({.name = ns});
}

bool HubBindings::are_known() const {
  return namespace_bindings_ && !namespace_bindings_->has_list_error() && copies_bindings_ &&
         !copies_bindings_->has_list_error();
}

bool HubBindings::is_open(const std::string& ns) const {
  return namespace_bindings_ && namespace_bindings_->find({ns, namespace_role_}) != nullptr;
}

bool HubBindings::shows_copies(const std::string& ns) const {
  return copies_bindings_ && copies_bindings_->find({ns, copies_role_}) != nullptr;
}

bool HubBindings::has_copies(const std::string& ns) const {
  const auto is_copy = [&](const auto* object) {
    return access_ && std::ranges::count(access_->origins, object->meta.label(label::kOrigin)) > 0;
  };
  return std::ranges::any_of(worker_.workloads.all_but_idle(ns), is_copy) ||
         std::ranges::any_of(worker_.jobs.all_but_idle(ns), is_copy);
}

Plan HubBindings::decide(const Key& ns) {
  if (!access_ || access_->binder != self_ || !namespace_bindings_ || !copies_bindings_) return {};
  if (!are_known() || worker_.namespaces.has_list_error() || worker_.local_queues.has_list_error())
    return {.wake_after = kWaitForRights};
  const Namespace* found = worker_.namespaces.find(ns);
  Plan plan;
  bool may_have_copies = true;
  if (found != nullptr && shows_copies(ns.name) && !is_open(ns.name) && !has_copies(ns.name)) {
    const SteadyTime now = worker_.cluster.now().steady;
    const SteadyTime end =
        unused_since_.try_emplace(ns.name, now).first->second + kCopiesBindingGrace;
    may_have_copies = now < end;
    if (may_have_copies) plan.wake_in(end - now);
  } else {
    unused_since_.erase(ns.name);
  }
  if (found == nullptr) return plan;
  plan.actions = decide_bindings(
      *access_, {.ns = found->meta,
                 .queues = worker_.local_queues.all(ns.name),
                 .namespace_binding = namespace_bindings_->find({ns.name, namespace_role_}),
                 .copies_binding = copies_bindings_->find({ns.name, copies_role_}),
                 .may_have_copies = may_have_copies});
  return plan;
}

}  // namespace kferry::core

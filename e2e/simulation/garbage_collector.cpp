// The garbage collector, for the kinds of a story. A group's Workload has several owners.
#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "e2e/simulation/kubernetes.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

bool has_finalizer(const Json& object, std::string_view name) {
  return std::ranges::any_of(object["metadata"]["finalizers"].items(),
                             [&](const Json& each) { return each.str() == name; });
}

const Json& reference_to(const Json& owner, const Json& dependent) {
  static const Json kNone;
  for (const Json& each : owners_of(dependent)) {
    if (each["uid"].str() == uid_of(owner)) return each;
  }
  return kNone;
}

Json propagation(std::string_view policy) { return Json::object({{"propagationPolicy", policy}}); }

}  // namespace

std::vector<std::pair<const Kind*, const Json*>> Kubernetes::dependents_of(
    const Json& owner) const {
  std::vector<std::pair<const Kind*, const Json*>> found;
  for (const Kind* kind : kKindsOfWork) {
    for (const auto& [key, each] : server_.objects(kind->plural)) {
      if (!reference_to(owner, each->json).is_null()) found.emplace_back(kind, &each->json);
    }
  }
  return found;
}

// One write at a time, so that others get in between.
void Kubernetes::collect(const Key& /*unused*/) {
  std::vector<std::pair<const Kind*, const Json*>> all;
  for (const Kind* kind : kKindsOfWork) {
    for (const auto& [key, each] : server_.objects(kind->plural)) {
      all.emplace_back(kind, &each->json);
    }
  }
  if (timeline_.random.percent(50)) std::ranges::reverse(all);
  for (const auto& [kind, object] : all) {
    if (!release_owner(*kind, *object) && !collect_dependent(*kind, *object)) continue;
    soon("collector", &Kubernetes::collect, {});
    return;
  }
}

bool Kubernetes::release_owner(const Kind& kind, const Json& object) {
  for (const std::string_view name : {"foregroundDeletion", "orphan"}) {
    if (!is_deleting(object) || !has_finalizer(object, name)) continue;
    const auto blocks = [&](const std::pair<const Kind*, const Json*>& dependent) {
      return name == "orphan" ||
             reference_to(object, *dependent.second)["blockOwnerDeletion"].flag();
    };
    if (std::ranges::any_of(dependents_of(object), blocks)) continue;
    server_.edit(kind.plural, key_of(object), [&](Json& freed) {
      std::erase(freed.edit_at("metadata.finalizers").edit_items(), Json(name));
    });
    return true;
  }
  return false;
}

bool Kubernetes::collect_dependent(const Kind& kind, const Json& object) {
  const auto drop = [&](const Json& reference) {
    server_.edit(kind.plural, key_of(object), [&](Json& freed) {
      std::erase(freed.edit_at("metadata.ownerReferences").edit_items(), reference);
    });
    return true;
  };
  const Json* going = nullptr;
  bool is_kept = false;
  bool is_awaited = false;
  for (const Json& reference : owners_of(object)) {
    const Json& owner = referent_of(reference, server_);
    if (has_finalizer(owner, "orphan")) return drop(reference);
    const bool waits = has_finalizer(owner, "foregroundDeletion");
    is_awaited = is_awaited || waits;
    if (owner.is_null() || waits) {
      going = &reference;
    } else {
      is_kept = true;
    }
  }
  if (going == nullptr || is_deleting(object)) return false;
  if (is_kept) return drop(*going);
  const bool waits = is_awaited && !dependents_of(object).empty();
  server_.remove(kind, key_of(object), propagation(waits ? "Foreground" : "Background"));
  return true;
}

}  // namespace kferry::simulation

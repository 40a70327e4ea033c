// The StatefulSet controller, without updates of the template.
#include <cstdint>
#include <string>
#include <utility>

#include "e2e/simulation/kubernetes.h"
#include "e2e/simulation/objects.h"

namespace kferry::simulation {
namespace {

Json replica_of(const Json& set, const Key& key, int64_t ordinal) {
  Json pod = new_object(kinds::kPod, key);
  merge_patch(pod, set["spec"]["template"]);
  pod.edit_at("metadata.labels").edit(kOrdinalLabel) = std::to_string(ordinal);
  pod.edit_at("metadata.ownerReferences")
      .push(controller_reference(kinds::kStatefulSet, decode_meta(set)));
  return pod;
}

}  // namespace

void Kubernetes::sync_set(const Key& key) {
  const Json& set = server_.find(kinds::kStatefulSet.plural, key);
  if (set.is_null() || is_deleting(set)) return;
  const int64_t replicas = set["spec"]["replicas"].integer();
  int64_t present = 0;
  int64_t ready = 0;
  for (const auto& [kind, pod] : dependents_of(set)) {
    if (kind != &kinds::kPod) continue;
    ++present;
    if (is_deleting(*pod)) continue;
    if (has_ended(*pod) || parse_integer(label_of(*pod, kOrdinalLabel)) >= replicas) {
      server_.remove(kinds::kPod, key_of(*pod));
    } else if (has_condition(*pod, "Ready")) {
      ++ready;
    }
  }
  create_replicas(set);
  if (set["status"]["replicas"].integer() == present &&
      set["status"]["readyReplicas"].integer() == ready)
    return;
  server_.edit(kinds::kStatefulSet.plural, key, [&](Json& object) {
    object.edit("status") = Json::object({{"readyReplicas", ready}, {"replicas", present}});
  });
}

void Kubernetes::create_replicas(const Json& set) {
  const Key key = key_of(set);
  const bool in_order = set["spec"]["podManagementPolicy"].str() == "OrderedReady";
  for (int64_t ordinal = 0; ordinal < set["spec"]["replicas"].integer(); ++ordinal) {
    const Key name = in_team(fmt::format("{}-{}", key.name, ordinal));
    const Json& pod = server_.find(kinds::kPod.plural, name);
    // The webhook may be away, or a Pod of an earlier set may still have the name.
    const bool is_hindered = pod.is_null() ? !create_through_webhook(server_, kinds::kPod,
                                                                     replica_of(set, name, ordinal))
                                           : owner_of(pod) != uid_of(set);
    if (is_hindered) {
      soon("set's retry", &Kubernetes::sync_set, key, 2s);
      return;
    }
    if (in_order && (!has_condition(pod, "Ready") || is_deleting(pod))) return;
  }
}

}  // namespace kferry::simulation

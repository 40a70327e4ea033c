#include "common/jobs/pod_set_paths.h"

#include <algorithm>
#include <set>

#include "common/api/quantity.h"
#include "common/base/text.h"
#include "common/jobs/pod_template.h"

namespace kferry::jobs {
namespace {

std::unexpected<Error> wrong_field(const std::string& path, const Json& value,
                                   std::string_view expected) {
  constexpr size_t kShownBytes = 60;
  return invalid("{} is {}; expected {}", path,
                 value.is_null() ? "missing" : bounded(value.dump(), kShownBytes), expected);
}

Json filled_in(Json value, const Json& described) {
  if (value.str().starts_with('$')) return described.at(value.str().substr(1));
  for (size_t i = 0; i < value.items().size(); ++i)
    value.edit_items()[i] = filled_in(value.item(i), described);
  for (const auto& [key, member] : Json::Object(value.members()))
    value.edit(key) = filled_in(member, described);
  return value;
}

Result<void> check_containers(const Json& containers, const std::string& path) {
  for (size_t i = 0; i < containers.items().size(); ++i) {
    const Json& container = containers.item(i);
    if (!container.is_object())
      return wrong_field(fmt::format("{}.{}", path, i), container, "a container");
    for (const char* field : {"resources.requests", "resources.limits"}) {
      const Result<Resources> amounts = decode_resources(container.at(field));
      if (!amounts) return within(fmt::format("{}.{}.{}", path, i, field), amounts.error());
    }
  }
  return {};
}

Result<void> read_counts(PodSetPath& pod_set, const Json& object, const std::string& entry) {
  const PodSetDescription& description = *pod_set.description;
  if (!description.replicas.empty())
    pod_set.replicas = TRY(count_at(object, entry + description.replicas));
  if (!description.min_replicas.empty())
    pod_set.replicas = std::clamp<int64_t>(object.at(entry + description.min_replicas).integer(),
                                           pod_set.replicas, INT32_MAX);
  for (const std::string& field : description.pods_per_replica) {
    const int64_t pods = TRY(count_at(object, entry + field));
    if (&field == &description.pods_per_replica.front()) {
      pod_set.pods_per_replica = pods;
    } else if (!object.at(entry + field).is_null()) {
      pod_set.pods_per_replica = std::min(pod_set.pods_per_replica, pods);
    }
  }
  return {};
}

// `entry` is where the description's paths begin, and `key` names the pod set if nothing else does.
Result<PodSetPath> read_path(const PodSetDescription& description, const Json& object,
                             const Json& described, const std::string& entry,
                             const std::string& key) {
  PodSetPath pod_set{.name = description.name.empty() ? lowercase(key) : description.name,
                     .path = entry + description.pod_template,
                     .description = &description};
  if (!description.name_from.empty()) {
    const Json& name = object.at(entry + description.name_from);
    pod_set.name = lowercase(name.str());
    if (!is_dns_label(pod_set.name))
      return wrong_field(entry + description.name_from, name,
                         "a name of letters, digits and dashes");
  }
  const bool defaulted =
      !description.default_template.is_null() && object.at(pod_set.path).is_null();
  pod_set.pod = defaulted ? filled_in(description.default_template, described)
                          : TRY(template_at(object, pod_set.path));
  TRY(read_counts(pod_set, object, entry));
  return pod_set;
}

// The steps from the list or map to its entries.
Result<std::vector<std::string>> entries_of(const PodSetDescription& description, const Json& all,
                                            const std::string& path) {
  if (!all.is_null() && !all.is_array() && !all.is_object())
    return wrong_field(path, all, "a list or a map");
  std::vector<std::string> steps;
  steps.reserve(all.items().size());
  for (size_t i = 0; i < all.items().size(); ++i) steps.push_back(std::to_string(i));
  for (const std::string& key : description.keys) {
    if (!all[key].is_null()) steps.push_back(key);
  }
  for (const auto& [key, unused] : all.members()) {
    if (description.keys.empty()) {
      steps.push_back(key);
    } else if (std::ranges::count(description.keys, key) == 0) {
      // Its Pods would run without quota.
      return invalid("{} has the key {}; expected {}", path, Json(key).dump(),
                     join(description.keys, ", "));
    }
  }
  return steps;
}

}  // namespace

Json PodSetPath::whole_pod(const Json& object) const {
  Json whole = pod;
  if (description == nullptr) return whole;
  const auto applies = [&](const FieldRule& when) { return when.empty() || holds(when, object); };
  for (const auto& [resource, least] : description->least_requests) {
    const Json& own = whole.at("spec.containers.0.resources");
    const Json& asked =
        own["requests"][resource].is_null() ? own["limits"][resource] : own["requests"][resource];
    if (applies(description->least_requests_when) &&
        Quantity::from_json(asked).value_or(Quantity{}) < least)
      whole.edit_at("spec.containers.0.resources.requests").edit(resource) = least.format(resource);
  }
  for (Sidecar sidecar : description->sidecars) {
    if (!sidecar.resources_from.empty() && object.at(sidecar.resources_from).is_object())
      sidecar.container.edit("resources") = object.at(sidecar.resources_from);
    if (applies(sidecar.when)) whole.edit_at("spec.containers").push(std::move(sidecar.container));
  }
  return whole;
}

Result<int64_t> count_at(const Json& object, const std::string& path) {
  const Json& value = object.at(path);
  if (value.is_null()) return 1;
  if (!value.is_int() || value.integer() < 0 || value.integer() > INT32_MAX)
    return wrong_field(path, value, "a whole number that is not negative");
  return value.integer();
}

Result<Json> template_at(const Json& object, const std::string& path) {
  const Json& pod = object.at(path);
  if (!pod.is_object()) return wrong_field(path, pod, "a pod template");
  const Json& containers = pod.at("spec.containers");
  if (containers.items().empty())
    return wrong_field(path + ".spec.containers", containers, "a list of containers");
  for (const std::string list : {"spec.containers", "spec.initContainers"}) {
    TRY(check_containers(pod.at(list), fmt::format("{}.{}", path, list)));
  }
  Json bare = Json::object({{"spec", pod["spec"]}});
  for (const char* field : {"metadata.labels", "metadata.annotations"}) {
    if (!pod.at(field).empty()) bare.edit_at(field) = pod.at(field);
  }
  return bare;
}

PodSetPaths find_paths(std::span<const PodSetDescription> pod_sets, const Json& object,
                       const std::string& prefix) {
  const Json& described = object.at(prefix);
  std::vector<PodSetPath> paths;
  for (const PodSetDescription& each : pod_sets) {
    if (!each.when.empty() && !holds(each.when, described)) continue;
    const std::string list = prefix + each.each;
    std::vector<std::string> steps{"main"};
    if (!each.each.empty()) steps = TRY(entries_of(each, object.at(list), list));
    if (steps.empty() && pod_sets.size() == 1) return invalid("{} is missing or empty", list);
    for (const std::string& step : steps) {
      const std::string entry = each.each.empty() ? prefix : fmt::format("{}.{}.", list, step);
      paths.push_back(TRY(read_path(each, object, described, entry, step)));
    }
  }
  return paths;
}

void constrain_paths(Json& object, std::span<const PodSetPath> paths,
                     std::span<const Placement> placements) {
  for (size_t i = 0; i < std::min(paths.size(), placements.size()); ++i) {
    Json& pod = object.edit_at(paths[i].path);
    if (pod.is_null()) pod = paths[i].pod;
    add_node_constraints(pod, placements[i]);
  }
}

Result<void> check_paths(std::span<const PodSetPath> paths) {
  if (paths.empty() || paths.size() > kMaxPodSets)
    return invalid("spec has {} pod templates; expected 1 to {}", paths.size(), kMaxPodSets);
  std::set<std::string_view> names;
  for (const PodSetPath& pod_set : paths) {
    if (!is_dns_label(pod_set.name) || !names.insert(pod_set.name).second)
      return invalid("{} is named {}, which is taken or no valid name", pod_set.path,
                     Json(pod_set.name).dump());
    if (pod_set.count() > INT32_MAX)
      return invalid("{} is for too many Pods: {}", pod_set.path, pod_set.count());
  }
  return {};
}

}  // namespace kferry::jobs

#include "common/api/meta.h"

#include <algorithm>
#include <ostream>

#include "common/base/text.h"

namespace kferry {

std::string_view value_in(const StringMap& map, std::string_view name) {
  // Names share long prefixes, and differ in length.
  constexpr size_t kFew = 8;
  const auto found = map.size() > kFew
                         ? map.find(name)
                         : std::ranges::find(map, name, &StringMap::value_type::first);
  return found != map.end() ? std::string_view(found->second) : std::string_view();
}

std::string Kind::api_version() const {
  std::string text(group);
  if (!text.empty()) text += '/';
  return text.append(version);
}

std::ostream& operator<<(std::ostream& out, const Key& key) { return out << key.text(); }

std::string_view Meta::annotation_or_label(std::string_view name) const {
  return annotation(name).empty() ? label(name) : annotation(name);
}

bool Meta::has_finalizer(std::string_view name) const {
  return std::ranges::find(finalizers, name) != finalizers.end();
}

Key key_of(const Json& object) {
  const Json& metadata = object["metadata"];
  return {metadata["namespace"].str(), metadata["name"].str()};
}

uint64_t version_of(const Json& object) {
  return static_cast<uint64_t>(
      parse_integer(object["metadata"]["resourceVersion"].str()).value_or(0));
}

Meta decode_meta(const Json& object) {
  const Json& metadata = object["metadata"];
  Meta meta{
      .key = key_of(object),
      .uid = metadata["uid"].str(),
      .version = version_of(object),
      .generation = metadata["generation"].integer(),
      .created = parse_time(metadata["creationTimestamp"].str()).value_or(WallTime{}),
      .deleting = !metadata["deletionTimestamp"].empty(),
      .labels = metadata["labels"].string_map(),
      .annotations = metadata["annotations"].string_map(),
      .finalizers = metadata["finalizers"].strings(),
  };
  // It repeats the whole object, and says nothing about a copy.
  meta.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  for (const Json& owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].flag()) meta.controller = Owner::decode(owner);
  }
  return meta;
}

Owner Owner::decode(const Json& reference) {
  return {reference["apiVersion"].str(), reference["kind"].str(), reference["name"].str(),
          reference["uid"].str()};
}

bool Owner::is(const Kind& other) const {
  return kind == other.name && api_version == other.api_version();
}

Json Owner::encode() const {
  return Json::object({{"apiVersion", api_version}, {"kind", kind}, {"name", name}, {"uid", uid}});
}

Json new_object(const Kind& kind, const Key& key) {
  Json metadata = Json::object({{"name", key.name}});
  metadata.set_nonempty("namespace", key.ns);
  return Json::object(
      {{"apiVersion", kind.api_version()}, {"kind", kind.name}, {"metadata", std::move(metadata)}});
}

Json controller_reference(const Kind& kind, const Meta& owner) {
  return Json::object({{"apiVersion", kind.api_version()},
                       {"blockOwnerDeletion", true},
                       {"controller", true},
                       {"kind", kind.name},
                       {"name", owner.key.name},
                       {"uid", owner.uid}});
}

Conditions Conditions::decode(const Json& list) {
  return Conditions(list.map_items([](const Json& each) {
    return Condition{
        .type = each["type"].str(),
        .status = each["status"].str() == "True",
        .reason = each["reason"].str(),
        .message = each["message"].str(),
        .since = parse_time(each["lastTransitionTime"].str()).value_or(WallTime{}),
        .observed_generation = each["observedGeneration"].integer(),
        .unknown = each["status"].str() == "Unknown",
    };
  }));
}

Json Conditions::encode() const {
  Json list = Json::array();
  for (const Condition& each : all_) {
    Json json = Json::object({{"lastTransitionTime", format_time(each.since)},
                              {"message", each.message},
                              {"reason", each.reason},
                              {"status", each.status ? "True" : "False"},
                              {"type", each.type}});
    if (each.unknown) json.edit("status") = "Unknown";
    if (each.observed_generation > 0) json.edit("observedGeneration") = each.observed_generation;
    list.push(std::move(json));
  }
  return list;
}

const Condition* Conditions::find(std::string_view type) const {
  const auto found = std::ranges::find(all_, type, &Condition::type);
  return found != all_.end() ? &*found : nullptr;
}

const Condition* Conditions::if_true(std::string_view type) const {
  const Condition* found = find(type);
  return found != nullptr && found->status ? found : nullptr;
}

std::string_view Conditions::reason(std::string_view type) const {
  const Condition* found = find(type);
  return found != nullptr ? std::string_view(found->reason) : std::string_view();
}

bool Conditions::set(std::string_view type, bool status, std::string_view reason,
                     std::string_view message, WallTime now, int64_t generation, size_t max_bytes) {
  Condition wanted{.type = std::string(type),
                   .status = status,
                   .reason = std::string(reason),
                   .message = bounded(message, max_bytes),
                   .since = whole_seconds(now),
                   .observed_generation = generation};
  const auto found = std::ranges::find(all_, type, &Condition::type);
  if (found == all_.end()) {
    all_.push_back(std::move(wanted));
    return true;
  }
  if (found->status == status && !found->unknown) {
    wanted.since = found->since;
    // The generation counts too: `kubectl wait` ignores a condition that is behind it.
    if (*found == wanted) return false;
  }
  *found = std::move(wanted);
  return true;
}

void Conditions::remove(std::string_view type) {
  std::erase_if(all_, [&](const Condition& each) { return each.type == type; });
}

const Json& find_condition(const Json& list, std::string_view type) {
  static const Json kMissing;
  for (const Json& each : list.items()) {
    if (each["type"].str() == type) return each;
  }
  return kMissing;
}

bool condition_is_true(const Json& list, std::string_view type) {
  return find_condition(list, type)["status"].str() == "True";
}

}  // namespace kferry

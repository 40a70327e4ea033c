#include "common/kube/testing/fake_server.h"

#include <algorithm>
#include <stdexcept>

#include "common/api/testing/objects.h"
#include "common/base/text.h"
#include "common/kube/credentials/url.h"

namespace kferry::testing {
namespace {

// What comes before the separator, which is taken out of `text` along with it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), head.size() + 1));
  return head;
}

std::string unescape(std::string text) {
  for (size_t at = 0; (at = text.find('%', at)) != std::string::npos; ++at) {
    text.replace(at, 3, 1, static_cast<char>(std::stoi(text.substr(at + 1, 2), nullptr, 16)));
  }
  return text;
}

std::string collection_of(const Json& object) {
  const std::string kind = lowercase(object["kind"].str());
  if (kind.ends_with("y")) return kind.substr(0, kind.size() - 1) + "ies";
  return kind + (kind.ends_with("s") ? "es" : "s");
}

kube::Response not_found() { return refusal(404, "not found", "NotFound"); }
kube::Response conflict() { return refusal(409, "it has changed", "Conflict"); }

bool is_free_to_go(const Json& object) {
  const Json& metadata = object["metadata"];
  return !metadata["deletionTimestamp"].empty() && metadata["finalizers"].empty() &&
         metadata["deletionGracePeriodSeconds"].integer() == 0;
}

// Only a Pod that a kubelet may be running gets any.
int64_t grace_seconds(const Json& pod, const Json& options) {
  constexpr int64_t kDefault = 30;
  const std::string& phase = pod.at("status.phase").str();
  if (pod.at("spec.nodeName").empty() || phase == "Succeeded" || phase == "Failed") return 0;
  return options["gracePeriodSeconds"].integer(
      pod.at("spec.terminationGracePeriodSeconds").integer(kDefault));
}

// A deletion that names a policy replaces the finalizer that an earlier one left.
void set_propagation(Json& metadata, const std::string& policy) {
  if (policy.empty()) return;
  std::vector<std::string> finalizers = metadata["finalizers"].strings();
  for (const auto& [its_policy, name] :
       {std::pair{"Foreground", "foregroundDeletion"}, {"Orphan", "orphan"}}) {
    if (policy != its_policy) {
      std::erase(finalizers, name);
    } else if (std::ranges::count(finalizers, name) == 0) {
      finalizers.emplace_back(name);
    }
  }
  metadata.erase("finalizers");
  metadata.set_nonempty("finalizers", Json::of(finalizers));
}

}  // namespace

FakeServer::Target::Target(std::string_view path) {
  std::string_view rest = take_until(path, '?');
  while (!path.empty()) {
    std::string_view pair = take_until(path, '&');
    const std::string_view name = take_until(pair, '=');
    query.emplace(name, unescape(std::string(pair)));
  }
  for (int prefix = rest.starts_with("/api/") ? 3 : 4; prefix > 0; --prefix) take_until(rest, '/');
  if (rest.starts_with("namespaces/") && std::ranges::count(rest, '/') > 1) {
    take_until(rest, '/');
    key.ns = take_until(rest, '/');
  }
  collection = take_until(rest, '/');
  key.name = take_until(rest, '/');
  status = rest == "status";
}

std::string FakeServer::Target::option(std::string_view name) const {
  const auto found = query.find(name);
  return found != query.end() ? found->second : "";
}

bool FakeServer::Target::selects(const Json& object) const {
  const Json& metadata = object["metadata"];
  if (object.is_null() || (!key.ns.empty() && metadata["namespace"].str() != key.ns)) return false;
  if (const auto found = query.find("fieldSelector"); found != query.end()) {
    std::string_view value = found->second;
    if (take_until(value, '=') == "metadata.name" && metadata["name"].str() != value) return false;
  }
  const auto found = query.find("labelSelector");
  if (found == query.end()) return true;
  std::string_view wanted = found->second;
  const Json& value = metadata["labels"][take_until(wanted, '=')];
  return wanted.empty() ? value.is_string() : value.str() == wanted;
}

kube::Response refusal(int code, std::string_view message, std::string_view reason) {
  return {code, Json::object(
                    {{"code", code}, {"kind", "Status"}, {"message", message}, {"reason", reason}})
                    .dump()};
}

Json FakeServer::add(Json object) {
  const Key key = key_of(object);
  const std::string collection = collection_of(object);
  if (create(collection, std::move(object), false).status != 201) {
    throw std::invalid_argument(key.text() + " exists");
  }
  return versions_.back().json;
}

void FakeServer::change(const Kind& kind, const Key& key, std::string_view yaml_patch) {
  if (patch(Target(kube::path_of(kind, key)), yaml(yaml_patch), true).status != 200) {
    throw std::invalid_argument(fmt::format("there is no {} {}", kind.name, key.text()));
  }
}

void FakeServer::edit(std::string_view collection, const Key& key,
                      const std::function<void(Json&)>& change) {
  Json object = find(collection, key);
  if (object.is_null()) return;
  change(object);
  update(std::string(collection), key, std::move(object));
}

void FakeServer::remove(const Kind& kind, const Key& key, const Json& options) {
  erase(std::string(kind.plural), key, options);
}

const FakeServer::Objects& FakeServer::objects(std::string_view collection) const {
  static const Objects kNone;
  const auto found = objects_.find(collection);
  return found != objects_.end() ? found->second : kNone;
}

const Json& FakeServer::find(std::string_view collection, const Key& key) const {
  static const Json kNull;
  const Objects& all = objects(collection);
  const auto found = all.find(key);
  return found != all.end() ? found->second->json : kNull;
}

std::vector<Json> FakeServer::list(const Kind& kind) const {
  std::vector<Json> all;
  for (const auto& [key, version] : objects(kind.plural)) all.push_back(version->json);
  return all;
}

kube::Response FakeServer::answer(int code, std::string_view collection, const Key& key) const {
  const Objects& all = objects(collection);
  const auto found = all.find(key);
  return found != all.end() ? kube::Response{code, found->second->text} : not_found();
}

Result<kube::Response> FakeServer::handle(const kube::Request& request) {
  is_dry_run = request.path.ends_with("?dryRun=All");
  if (request.method != "GET" && !is_dry_run)
    writes.push_back(fmt::format("{} {}", request.method, request.path));
  if (auto answer = intercept ? intercept(request) : std::nullopt) return *answer;
  const Target target(request.path);
  if (target.collection.empty() || target.option("watch") == "true") return kube::Response{200};
  if (request.method == "GET") {
    return target.key.name.empty() ? list_page(target) : answer(200, target.collection, target.key);
  }
  Json body = Json::parse_own(request.body);
  const uint64_t before = version_;
  kube::Response response =
      request.method == "POST"    ? create(target.collection, std::move(body), true)
      : request.method == "PATCH" ? patch(target, std::move(body), false)
                                  : erase(target.collection, target.key, body);
  if (version_ != before && after_write) after_write(request);
  return response;
}

kube::Response FakeServer::list_page(const Target& target) const {
  const int64_t limit = parse_integer(target.option("limit")).value_or(INT64_MAX);
  const int64_t first = parse_integer(target.option("continue")).value_or(0);
  std::string items;
  std::string next;
  int64_t seen = 0;
  for (const auto& [key, version] : objects(target.collection)) {
    if (!target.selects(version->json) || seen++ < first) continue;
    if (seen - first > limit) {
      next = fmt::format(R"("continue":"{}",)", first + limit);
      break;
    }
    if (!items.empty()) items += ',';
    items += version->text;
  }
  return {200, fmt::format(R"({{"items":[{}],"metadata":{{{}"resourceVersion":"{}"}}}})", items,
                           next, version_)};
}

kube::Response FakeServer::create(const std::string& collection, Json object, bool by_request) {
  if (by_request) object.erase("status");
  Json& metadata = object.edit("metadata");
  if (metadata["name"].empty()) metadata.edit("name") = fmt::format("generated-{:06}", version_);
  const Key key = key_of(object);
  metadata.edit("uid") = fmt::format("uid-{}-{}", key.name, version_);
  metadata.edit("generation") = 1;
  metadata.edit("creationTimestamp") = format_time(clock_.now().wall);
  if (auto refused = by_request && admit ? admit(object) : std::nullopt) return *refused;
  if (!find(collection, key).is_null()) return refusal(409, "it exists", "AlreadyExists");
  if (by_request && is_dry_run) return {201, object.dump()};
  store(collection, key, std::move(object));
  return answer(201, collection, key);
}

kube::Response FakeServer::patch(const Target& target, Json changes, bool whole) {
  Json after = find(target.collection, target.key);
  if (after.is_null()) return not_found();
  if (version_of(changes) != 0 && version_of(changes) != version_of(after)) return conflict();
  if (!target.status) {
    if (!whole) changes.erase("status");
    merge_patch(after, changes);
  } else if (!changes["status"].is_null()) {
    merge_patch(after.edit("status"), changes["status"]);
    // Only a custom resource's status leaves the metadata alone.
    if (const Json& finalizers = changes.at("metadata.finalizers");
        finalizers.is_array() && after["kind"].str() == kinds::kJob.name)
      after.edit_at("metadata.finalizers") = finalizers;
  }
  return update(target.collection, target.key, std::move(after));
}

kube::Response FakeServer::update(const std::string& collection, const Key& key, Json after) {
  const Json& before = find(collection, key);
  for (const std::string_view field : {"annotations", "finalizers", "labels", "ownerReferences"}) {
    if (after["metadata"][field].empty()) after.edit("metadata").erase(field);
  }
  if (after["spec"] != before["spec"]) {
    after.edit_at("metadata.generation") = before.at("metadata.generation").integer() + 1;
  }
  if (is_free_to_go(after)) {
    store(collection, key, {});
    return {200, after.dump()};
  }
  if (after != before) store(collection, key, std::move(after));
  return answer(200, collection, key);
}

kube::Response FakeServer::erase(const std::string& collection, const Key& key,
                                 const Json& options) {
  Json object = find(collection, key);
  if (object.is_null()) return not_found();
  for (const auto& [field, wanted] : options["preconditions"].members()) {
    if (object["metadata"][field] != wanted) return conflict();
  }
  const bool graceful = has_controllers && collection == kinds::kPod.plural;
  const int64_t grace = graceful ? grace_seconds(object, options) : 0;
  Json& metadata = object.edit("metadata");
  if (has_controllers) set_propagation(metadata, options["propagationPolicy"].str());
  if (!graceful && metadata["finalizers"].empty()) {
    store(collection, key, {});
    return {200, R"({"kind":"Status"})"};
  }
  if (metadata["deletionTimestamp"].empty()) {
    metadata.edit("deletionTimestamp") = format_time(clock_.now().wall + grace * 1s);
    metadata.edit("generation") = metadata["generation"].integer() + 1;
  }
  metadata.edit("deletionGracePeriodSeconds") =
      std::min(grace, metadata["deletionGracePeriodSeconds"].integer(grace));
  if (object != find(collection, key)) store(collection, key, std::move(object));
  if (!is_free_to_go(find(collection, key))) return answer(200, collection, key);
  Json last = find(collection, key);
  store(collection, key, {});
  last.edit_at("metadata.resourceVersion") = std::to_string(version_);
  return {200, last.dump()};
}

void FakeServer::store(const std::string& collection, const Key& key, Json object) {
  const Json& before = find(collection, key);
  std::string_view text;
  ++version_;
  if (object.is_null()) {
    objects_[collection].erase(key);
  } else {
    object.edit_at("metadata.resourceVersion") = std::to_string(version_);
    Version& stored = versions_.emplace_back(std::move(object));
    stored.text = stored.json.dump();
    text = stored.text;
    objects_[collection][key] = &stored;
  }
  history_.push_back({collection, before, find(collection, key), text, version_});
  if (on_change) on_change(history_.back());
  if (!text.empty() || has_controllers) return;
  for (const Json& owned : list(kinds::kWorkload)) {
    const std::optional<Owner> owner = decode_meta(owned).controller;
    if (owner && owner->uid == before.at("metadata.uid").str())
      remove(kinds::kWorkload, key_of(owned));
  }
}

std::string FakeServer::event_for(const Target& watched, const Change& change) {
  if (change.collection != watched.collection) return "";
  const auto line = [](std::string_view object, std::string_view type) {
    return fmt::format("{{\"object\":{},\"type\":\"{}\"}}\n", object, type);
  };
  const bool was = watched.selects(change.before);
  if (watched.selects(change.after)) return line(change.text, was ? "MODIFIED" : "ADDED");
  if (!was) return "";
  Json last = change.before;
  last.edit_at("metadata.resourceVersion") = std::to_string(change.version);
  return line(last.dump(), "DELETED");
}

std::string FakeServer::events_for(const std::string& path, uint64_t& cursor) const {
  if (cursor == version_) return "";
  const Target target(path);
  if (cursor == 0) cursor = std::stoull(target.option("resourceVersion"));
  if (cursor < compacted_) return std::string(kExpired);
  std::string lines;
  for (auto it = std::ranges::upper_bound(history_, cursor, {}, &Change::version);
       it != history_.end(); ++it) {
    lines += event_for(target, *it);
  }
  cursor = version_;
  return lines;
}

}  // namespace kferry::testing

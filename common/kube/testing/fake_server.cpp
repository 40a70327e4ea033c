#include "common/kube/testing/fake_server.h"

#include <algorithm>
#include <stdexcept>

#include "common/api/testing/objects.h"
#include "common/api/text.h"
#include "common/kube/url.h"

namespace kferry::testing {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    parts.emplace_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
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

kube::Response ok(const Json& body) { return {200, body.dump()}; }

}  // namespace

struct FakeServer::Target {
  explicit Target(std::string_view path) {
    const std::vector<std::string> halves = split(path, '?');
    for (const std::string& pair : split(halves.size() > 1 ? halves[1] : "", '&')) {
      query[pair.substr(0, pair.find('='))] = unescape(pair.substr(pair.find('=') + 1));
    }
    std::vector<std::string> parts = split(halves[0], '/');
    const size_t prefix = std::min<size_t>(parts[1] == "api" ? 3 : 4, parts.size());
    parts.erase(parts.begin(), parts.begin() + static_cast<ptrdiff_t>(prefix));
    if (parts.size() > 2 && parts[0] == "namespaces") {
      key.ns = parts[1];
      parts.erase(parts.begin(), parts.begin() + 2);
    }
    parts.resize(3);
    collection = parts[0];
    key.name = parts[1];
    status = parts[2] == "status";
  }

  std::string option(const std::string& name) const {
    return query.contains(name) ? query.at(name) : "";
  }

  bool selects(const Json& object) const {
    if (object.is_null() || (!key.ns.empty() && key_of(object).ns != key.ns)) return false;
    const std::vector<std::string> field = split(option("fieldSelector"), '=');
    if (!field.empty() && field[0] == "metadata.name" && key_of(object).name != field[1])
      return false;
    const std::vector<std::string> label = split(option("labelSelector"), '=');
    if (label.empty()) return true;
    const Json& value = object.at("metadata.labels")[label[0]];
    return label.size() == 1 ? value.is_string() : value.str() == label[1];
  }

  std::string collection;
  Key key;
  bool status = false;
  StringMap query;
};

kube::Response refusal(int code, std::string_view message, std::string_view reason) {
  return {code, Json::object(
                    {{"kind", "Status"}, {"code", code}, {"message", message}, {"reason", reason}})
                    .dump()};
}

Json FakeServer::add(Json object) {
  const Key key = key_of(object);
  const std::string collection = collection_of(object);
  const kube::Response response = create(collection, std::move(object));
  if (response.status != 200) throw std::invalid_argument(key.text() + " exists");
  return Json::parse_own(response.body);
}

void FakeServer::change(const Kind& kind, const Key& key, std::string_view yaml_patch) {
  if (patch(Target(kube::path_of(kind, key)), yaml(yaml_patch), true).status != 200) {
    throw std::invalid_argument(fmt::format("there is no {} {}", kind.name, key.text()));
  }
}

void FakeServer::remove(const Kind& kind, const Key& key) {
  erase(Target(kube::path_of(kind, key)), {});
}

Json FakeServer::get(const Kind& kind, const Key& key) const {
  const auto all = objects_.find(std::string(kind.plural));
  return all != objects_.end() && all->second.contains(key) ? all->second.at(key) : Json();
}

std::vector<Json> FakeServer::list(const Kind& kind) const {
  return Json::parse_own(list_page(Target(kube::path_of(kind, {}))).body)["items"].items();
}

Result<kube::Response> FakeServer::handle(const kube::Request& request) {
  if (request.method != "GET") writes.push_back(fmt::format("{} {}", request.method, request.path));
  if (auto answer = intercept ? intercept(request) : std::nullopt) return *answer;
  const Target target(request.path);
  if (target.collection.empty() || target.option("watch") == "true") return kube::Response{200};
  if (request.method == "GET") {
    if (target.key.name.empty()) return list_page(target);
    const auto& all = objects_[target.collection];
    return all.contains(target.key) ? ok(all.at(target.key)) : refusal(404, "not found");
  }
  const Json body = Json::parse_own(request.body);
  const uint64_t before = version_;
  kube::Response response = request.method == "POST"    ? create(target.collection, body)
                            : request.method == "PATCH" ? patch(target, body, false)
                                                        : erase(target, body);
  if (version_ != before && after_write) after_write(request);
  return response;
}

kube::Response FakeServer::list_page(const Target& target) const {
  Json page = Json::object({{"items", Json::array()}});
  page.edit_at("metadata.resourceVersion") = std::to_string(version_);
  if (!objects_.contains(target.collection)) return ok(page);
  const int64_t limit = parse_integer(target.option("limit")).value_or(INT64_MAX);
  int64_t skip = parse_integer(target.option("continue")).value_or(0);
  const int64_t first = skip;
  for (const auto& [key, object] : objects_.at(target.collection)) {
    if (!target.selects(object) || skip-- > 0) continue;
    if (std::ssize(page["items"].items()) == limit) {
      page.edit_at("metadata.continue") = std::to_string(first + limit);
      break;
    }
    page.edit("items").push(object);
  }
  return ok(page);
}

kube::Response FakeServer::create(const std::string& collection, Json object) {
  Json& metadata = object.edit("metadata");
  if (metadata["name"].empty()) metadata.edit("name") = fmt::format("generated-{:06}", version_);
  const Key key = key_of(object);
  if (objects_[collection].contains(key)) return refusal(409, "it exists", "AlreadyExists");
  metadata.edit("uid") = fmt::format("uid-{}-{}", key.name, version_);
  metadata.edit("generation") = 1;
  metadata.edit("creationTimestamp") = format_time(clock_.now().wall);
  store(collection, key, std::move(object));
  return ok(objects_[collection].at(key));
}

kube::Response FakeServer::patch(const Target& target, Json changes, bool whole) {
  auto& all = objects_[target.collection];
  if (!all.contains(target.key)) return refusal(404, "not found");
  const Json before = all.at(target.key);
  if (version_of(changes) != 0 && version_of(changes) != version_of(before)) {
    return refusal(409, "it has changed", "Conflict");
  }
  if (target.status) changes = Json::object({{"status", changes["status"]}});
  if (!target.status && !whole) changes.erase("status");
  Json after = before;
  merge_patch(after, changes);
  if (after["spec"] != before["spec"]) {
    after.edit_at("metadata.generation") = before.at("metadata.generation").integer() + 1;
  }
  if (!after.at("metadata.deletionTimestamp").empty() && after.at("metadata.finalizers").empty()) {
    store(target.collection, target.key, {});
    return ok(after);
  }
  if (after != before) store(target.collection, target.key, std::move(after));
  return ok(all.at(target.key));
}

kube::Response FakeServer::erase(const Target& target, const Json& options) {
  auto& all = objects_[target.collection];
  if (!all.contains(target.key)) return refusal(404, "not found");
  Json object = all.at(target.key);
  for (const auto& [field, wanted] : options["preconditions"].members()) {
    if (object["metadata"][field] != wanted) return refusal(409, "it has changed", "Conflict");
  }
  if (object.at("metadata.finalizers").empty()) {
    store(target.collection, target.key, {});
    return ok(Json::object({{"kind", "Status"}}));
  }
  if (object.at("metadata.deletionTimestamp").empty()) {
    object.edit_at("metadata.deletionTimestamp") = format_time(clock_.now().wall);
    store(target.collection, target.key, object);
  }
  return ok(all.at(target.key));
}

void FakeServer::store(const std::string& collection, const Key& key, Json object) {
  auto& all = objects_[collection];
  const Json before = all.contains(key) ? all.at(key) : Json();
  ++version_;
  if (!object.is_null()) {
    object.edit_at("metadata.resourceVersion") = std::to_string(version_);
    all[key] = object;
    history_.push_back({collection, before, std::move(object), version_});
    return;
  }
  all.erase(key);
  history_.push_back({collection, before, {}, version_});
  for (const Json& owned : list(kinds::kWorkload)) {
    const std::optional<Owner> owner = decode_meta(owned).controller;
    if (owner && owner->uid == before.at("metadata.uid").str())
      remove(kinds::kWorkload, key_of(owned));
  }
}

std::string FakeServer::events_for(const std::string& path, uint64_t& cursor) const {
  if (cursor == version_) return "";
  const Target target(path);
  if (cursor == 0) cursor = std::stoull(target.option("resourceVersion"));
  if (cursor < compacted_)
    return R"({"type":"ERROR","object":{"code":410,"message":"too old"}})"
           "\n";
  std::string lines;
  for (auto it = std::ranges::upper_bound(history_, cursor, {}, &Change::version);
       it != history_.end(); ++it) {
    if (it->collection != target.collection) continue;
    const bool was = target.selects(it->before);
    const bool is = target.selects(it->after);
    if (!was && !is) continue;
    Json object = is ? it->after : it->before;
    object.edit_at("metadata.resourceVersion") = std::to_string(it->version);
    const char* type = was ? (is ? "MODIFIED" : "DELETED") : "ADDED";
    lines += Json::object({{"object", std::move(object)}, {"type", type}}).dump() + "\n";
  }
  cursor = version_;
  return lines;
}

}  // namespace kferry::testing

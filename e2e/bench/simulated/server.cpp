#include "e2e/bench/simulated/server.h"

#include <algorithm>

namespace kferry::bench {
namespace {

using testing::FakeServer;
using testing::refusal;

const auto kAbsent = std::make_shared<const FakeServer::Version>();

}  // namespace

kube::Response Server::handle(const kube::Request& request) {
  const Target target(request.path);
  if (target.collection.empty()) return {200};
  if (target.collection == kinds::kEvent.plural && request.method != "GET")
    return {201, request.body};
  Collection& collection = collections_[target.collection];
  if (request.method == "POST") return create(collection, Json::parse_own(request.body));
  if (target.key.name.empty()) return list(collection, target);
  const auto found = collection.objects.find(target.key);
  if (found == collection.objects.end()) return refusal(404, "not found", "NotFound");
  if (request.method == "GET") return {200, found->second->text};
  return change(collection, target, request);
}

// In one page, which suits lists that are made before there is any work.
kube::Response Server::list(const Collection& collection, const Target& target) const {
  std::string items;
  for (const auto& [key, object] : collection.objects) {
    if (target.selects(object->json)) items += (items.empty() ? "" : ",") + object->text;
  }
  return {200, fmt::format(R"({{"items":[{}],"metadata":{{"resourceVersion":"{}"}}}})", items,
                           version_)};
}

kube::Response Server::create(Collection& collection, Json object) {
  const Key key = key_of(object);
  if (collection.objects.contains(key)) return refusal(409, "it exists", "AlreadyExists");
  Json& metadata = object.edit("metadata");
  metadata.edit("uid") = fmt::format("00000000-0000-4000-8000-{:012}", version_);
  metadata.edit("generation") = 1;
  metadata.edit("creationTimestamp") = format_time(clock_.now().wall);
  if (object["kind"].str() != kinds::kNode.name) object.erase("status");
  if (admit && !admit(object)) return refusal(500, "failed calling the webhook");
  return {201, store(collection, key, std::move(object))->text};
}

kube::Response Server::change(Collection& collection, const Target& target,
                              const kube::Request& request) {
  const Version before = collection.objects.at(target.key);
  const Json body = Json::parse_own(request.body);
  const bool deletes = request.method == "DELETE";
  for (const char* field : {"resourceVersion", "uid"}) {
    const Json& wanted = body[deletes ? "preconditions" : "metadata"][field];
    if (!wanted.is_null() && wanted != before->json["metadata"][field]) {
      return refusal(409, "it has changed", "Conflict");
    }
  }
  Json after = before->json;
  if (deletes) {
    Json& since = after.edit_at("metadata.deletionTimestamp");
    if (since.is_null()) since = format_time(clock_.now().wall);
  } else if (target.status) {
    merge_patch(after.edit("status"), body["status"]);
    // Only a custom resource's status leaves the metadata alone.
    if (const Json& finalizers = body.at("metadata.finalizers");
        finalizers.is_array() && after["kind"].str() == kinds::kJob.name)
      after.edit_at("metadata.finalizers") = finalizers;
  } else {
    merge_patch(after, body);
  }
  if (after["spec"] != before->json["spec"]) {
    after.edit_at("metadata.generation") = before->json.at("metadata.generation").integer() + 1;
  }
  if (!after.at("metadata.deletionTimestamp").empty() && after.at("metadata.finalizers").empty()) {
    store(collection, target.key, {});
    return {200, deletes ? R"({"kind":"Status"})" : after.dump()};
  }
  if (after == before->json) return {200, before->text};
  return {200, store(collection, target.key, std::move(after))->text};
}

Server::Version Server::store(Collection& collection, const Key& key, Json object) {
  const auto place = collection.objects.try_emplace(key, kAbsent).first;
  const SteadyTime now = clock_.now().steady;
  Step step{place->second, kAbsent, ++version_, now};
  if (object.is_null()) {
    collection.objects.erase(place);
  } else {
    object.edit_at("metadata.resourceVersion") = std::to_string(version_);
    std::string text = object.dump();
    place->second = step.after =
        std::make_shared<const FakeServer::Version>(std::move(object), std::move(text));
  }
  std::erase_if(collection.watches,
                [&](const auto& watch) { return !watch.second(line_for(watch.first, step)); });
  if (on_change) on_change(step.before->json, step.after->json);
  collection.recent.push_back(std::move(step));
  for (; collection.recent.front().time + history < now; collection.recent.pop_front()) {
    collection.forgotten = collection.recent.front().version;
  }
  return collection.recent.back().after;
}

std::string Server::line_for(const Target& watched, const Step& step) {
  return FakeServer::event_for(watched, {watched.collection, step.before->json, step.after->json,
                                         step.after->text, step.version});
}

void Server::watch(const std::string& path, Watcher watcher) {
  Target target(path);
  Collection& collection = collections_[target.collection];
  const uint64_t from = std::stoull(target.option("resourceVersion"));
  if (from < collection.forgotten) {
    watcher(FakeServer::kExpired);
    return;
  }
  for (const Step& step : collection.recent) {
    if (step.version > from) watcher(line_for(target, step));
  }
  // A collection that never changes would keep its ended watches.
  std::erase_if(collection.watches, [](const auto& watch) { return !watch.second({}); });
  collection.watches.emplace_back(std::move(target), std::move(watcher));
}

}  // namespace kferry::bench

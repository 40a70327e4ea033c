// An API server as a command sees it: calls that return when they are done, and errors that say
// what was being done, and where.
#pragma once

#include <algorithm>
#include <map>

#include "common/kube/client/client.h"
#include "common/kube/controller/reflector.h"

namespace kferry::kubectl {

enum class Watch { No, Yes };

template <typename T>
struct Listing {
  std::map<Key, T> items;
  // Refers to `items`, so a listing that is watched must stay where it is.
  kube::Handle informer;
};

// In what Server::list() returned. Null if it is not there.
template <typename T>
const T* find(const std::vector<T>& all, const Key& key) {
  const auto found = std::ranges::find_if(all, [&](const T& each) { return each.meta.key == key; });
  return found != all.end() ? &*found : nullptr;
}

class Server {
 public:
  // `name` is for errors, such as "the hub".
  Server(kube::Loop& loop, kube::Credentials credentials, std::string name, Duration timeout);

  const std::string& name() const { return name_; }
  const kube::Credentials& credentials() const { return credentials_; }
  Duration timeout() const { return timeout_; }
  kube::Loop& loop() const { return client_.loop(); }
  kube::Transport& transport() const { return client_.transport(); }

  // `doing` completes "cannot ...".
  Error failed(std::string_view doing, Error error) const;
  Result<Json> call(kube::Request request, std::string_view doing);
  // For what only adds to an answer.
  Result<Json> call_briefly(kube::Request request, Duration limit);
  // Side by side, with the answers in the same order.
  std::vector<Result<Json>> call_all(std::vector<kube::Request> requests, std::string_view doing);
  // Null if there is no such object.
  Result<Json> find(const Kind& kind, const Key& key);
  // By discovery. Null if the server lacks it. The kind lasts as long as this does.
  Result<const Kind*> find_kind(const std::string& api_version, std::string_view name);

  // In the order of their keys. A scope's label is sent as it is, so it may be any selector.
  template <typename T>
  Result<std::vector<T>> list(const kube::Scope& scope) {
    Listing<T> listing;
    TRY(load(scope, listing));
    std::vector<T> all;
    all.reserve(listing.items.size());
    for (auto& [key, object] : listing.items) all.push_back(std::move(object));
    return all;
  }

  // For what only adds to an answer.
  template <typename T>
  std::vector<T> list_or_none(const kube::Scope& scope) {
    return list<T>(scope).value_or(std::vector<T>());
  }

  template <typename T>
  Result<void> list_into(std::vector<T>& objects, const std::string& ns = "") {
    objects = TRY(list<T>({&T::kKind, ns}));
    return {};
  }

  template <typename T>
  Result<void> load(const kube::Scope& scope, Listing<T>& listing, Watch watch = Watch::No,
                    const std::function<T(const Json&)>& decode = T::decode) {
    // The store needs only what tells versions apart, so the object moves on into the listing.
    struct Entry {
      Meta meta;
      mutable T object;
    };
    const auto decode_entry = [this, decode](const Json& json) -> kube::Store::Item {
      ++decoded_;
      const auto entry = std::make_shared<Entry>(
          Meta{key_of(json), json.at("metadata.uid").str(), version_of(json)}, decode(json));
      return kube::Store::Item::of<Entry>(CachedObject(entry));
    };
    const auto on_change = [this, &listing](const kube::Store::Change& change) {
      changed_ = true;
      if (change.before != nullptr) listing.items.erase(change.before->meta().key);
      if (change.after == nullptr) return;
      const auto* entry = static_cast<const Entry*>(change.after->object.get());
      listing.items.emplace(entry->meta.key, std::move(entry->object));
    };
    kube::Handle informer =
        TRY(sync(scope, watch, {.decode = decode_entry, .on_change = on_change}));
    if (watch == Watch::Yes) listing.informer = std::move(informer);
    return {};
  }

  // Waits until a listing has changed since the last call, and says whether one has.
  // Fails while a watch is broken.
  Result<bool> await_change(Duration limit);

 private:
  struct Informer;

  // Returns when the list is complete. The handle keeps the watch open.
  Result<kube::Handle> sync(kube::Scope scope, Watch watch, kube::Store::Hooks hooks);
  Error no_answer() const;

  kube::Credentials credentials_;
  kube::Client client_;
  std::string name_;
  Duration timeout_;
  size_t decoded_ = 0;
  bool changed_ = false;
  std::map<const Informer*, Error> broken_;
  std::map<std::string, Json> discovered_;
  std::map<std::string, Kind> kinds_;
};

// Handles events until `done` holds or the time is up, and says which.
bool run_until(kube::Loop& loop, const std::function<bool()>& done, Duration limit);
void pause(kube::Loop& loop, Duration time);

}  // namespace kferry::kubectl

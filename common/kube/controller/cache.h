// The objects of one kind in one cluster, decoded into a type with a member `meta`.
#pragma once

#include <algorithm>
#include <ranges>
#include <vector>

#include "common/kube/controller/cluster.h"
#include "common/kube/controller/packer.h"

namespace kferry::kube {

template <typename T>
class Cache {
 public:
  using Ptr = std::shared_ptr<const T>;

  struct Change {
    Ptr before;
    Ptr after;
    // See Store::Change for these two.
    bool final_version = false;
    Ptr replaced;
    Cached<T> kept;  // As `after`, for a listener that holds on to all objects.

    const T& either() const { return after ? *after : *before; }
    const Key& key() const { return either().meta.key; }
  };

  // `decode` runs on any thread, and may outlast the cache.
  Cache(Cluster& cluster, Scope scope, std::function<T(const Json&)> decode = T::decode)
      : cluster_(cluster),
        scope_(std::move(scope)),
        decoder_(std::make_shared<Decoder>([decode = std::move(decode)](const Json& object) {
          return std::make_shared<const T>(decode(object));
        })) {
    if (scope_.by_namespace) return;
    if constexpr (kMayBeIdle) packer_.emplace(cluster.loop(), T::archiver());
    add_feed("", scope_);
  }

  explicit Cache(Cluster& cluster) : Cache(cluster, {.kind = &T::kKind}) {}

  // Listeners run inside the cache's own update, so they only record changes and enqueue keys.
  void on_change(std::function<void(const Change&)> listener) {
    listeners_.push_back(std::move(listener));
  }

  // For a scope that is `by_namespace`. The empty name stands for all, and excludes any other.
  Cluster::Feed& add_namespace(const std::string& ns) {
    Scope scope = scope_;
    scope.ns = ns;
    return add_feed(ns, scope);
  }
  // To the listeners its objects go, as if a list had missed them.
  void remove_namespace(const std::string& ns) {
    const auto found = feeds_.find(ns);
    if (found == feeds_.end()) return;
    found->second.store.begin_list();
    found->second.store.end_list(0);
    feeds_.erase(found);
  }

  // The server will not show them to us, so that there are none means nothing. Without a namespace,
  // whether that is so in any.
  bool has_list_error(const std::string& ns = "") const {
    return std::ranges::any_of(
        feeds_in(ns), [](const auto& each) { return !each.second.reflector.problem().empty(); });
  }
  // The namespace must be one that is followed.
  Reflector& reflector(const std::string& ns = "") {
    return feeds_.at(feeds_.contains("") ? "" : ns).reflector;
  }

  // The pointer is good until the loop's next turn.
  const T* find(const Key& key) const {
    const Store::Item* item = item_at(key);
    return item != nullptr ? static_cast<const T*>(item->object.get()) : nullptr;
  }
  const T* find_unless_idle(const Key& key) const {
    const Store::Item* item = item_at(key);
    const bool is_wanted = item != nullptr && !item->object.is_idle();
    return is_wanted ? static_cast<const T*>(item->object.get()) : nullptr;
  }

  const T* find_named(std::string_view name) const { return find({.name = std::string(name)}); }

  // In the order of their keys; with a namespace, only those in it.
  std::vector<const T*> all(const std::string& ns = "") const { return collect(ns, true); }
  // Which is far cheaper where many wait.
  std::vector<const T*> all_but_idle(const std::string& ns = "") const {
    return collect(ns, false);
  }

  // The one whose key comes next, or null. Only for a scope that is not `by_namespace`.
  const T* after(const Key& key) const {
    const auto& items = feeds_.at("").store.items();
    const auto next = items.upper_bound(key);
    return next != items.end() ? static_cast<const T*>(next->second.object.get()) : nullptr;
  }

 private:
  static constexpr bool kMayBeIdle = requires { T::archiver(); };

  const Store::Item* item_at(const Key& key) const {
    const auto feeds = feeds_in(key.ns);
    return feeds.empty() ? nullptr : feeds.front().second.store.find(key);
  }

  std::vector<const T*> collect(const std::string& ns, bool with_idle) const {
    std::vector<const T*> objects;
    for (const auto& [unused, feed] : feeds_in(ns)) {
      const auto& items = feed.store.items();
      for (auto it = items.lower_bound({.ns = ns});
           it != items.end() && (ns.empty() || it->first.ns == ns); ++it) {
        if (with_idle || !it->second.object.is_idle())
          objects.push_back(static_cast<const T*>(it->second.object.get()));
      }
    }
    return objects;
  }

  Cluster::Feed& add_feed(const std::string& ns, const Scope& scope) {
    Store::Hooks hooks{.decode = [this](const Json& json) { return item_of(decoder_->take(json)); },
                       .as_deleting = as_deleting,
                       .on_change = [this](const Store::Change& change) { notify(change); },
                       .decoder = decoder_};
    return feeds_.try_emplace(ns, cluster_, scope, std::move(hooks)).first->second;
  }

  auto feeds_in(const std::string& ns) const {
    if (ns.empty() || feeds_.empty() || feeds_.begin()->first.empty())
      return std::ranges::subrange(feeds_.begin(), feeds_.end());
    const auto [first, last] = feeds_.equal_range(ns);
    return std::ranges::subrange(first, last);
  }

  Store::Item item_of(std::shared_ptr<const void> object) {
    if constexpr (kMayBeIdle) {
      if (packer_ && static_cast<const T*>(object.get())->is_idle())
        return Store::Item::of<T>(packer_->add(std::move(object)));
    }
    return Store::Item::of<T>(CachedObject(std::move(object)));
  }

  static Ptr typed(const Store::Item* item) {
    return item != nullptr ? std::static_pointer_cast<const T>(item->object.share()) : nullptr;
  }

  static Store::Item as_deleting(const Store::Item& item) {
    auto copy = std::make_shared<T>(*typed(&item));
    copy->meta.deleting = true;
    return Store::Item::of<T>(CachedObject(std::move(copy)));
  }

  void notify(const Store::Change& raw) {
    const Change change{typed(raw.before), typed(raw.after), raw.final_version, typed(raw.replaced),
                        Cached<T>(raw.after != nullptr ? raw.after->object : CachedObject())};
    for (const auto& listener : listeners_) listener(change);
    if (packer_) packer_->pack_excess();
  }

  Cluster& cluster_;
  Scope scope_;
  std::shared_ptr<Decoder> decoder_;
  std::optional<Packer> packer_;
  std::vector<std::function<void(const Change&)>> listeners_;
  // By namespace, since each list and watch has versions of its own.
  std::map<std::string, Cluster::Feed> feeds_;
};

}  // namespace kferry::kube

#include "common/kube/controller/store.h"

#include <array>
#include <vector>

namespace kferry::kube {

Store::Mark Store::Mark::of(const Json& object) {
  return {version_of(object), object["metadata"]["uid"].str()};
}

const Store::Item* Store::find(const Key& key) const {
  const auto found = index_.slots.find(key);
  return found != index_.slots.end() ? &found->entry->second : nullptr;
}

void Store::put(Item item) {
  // A listener may have it packed.
  const std::shared_ptr<const void> unpacked = item.object.share();
  const Key& key = item.meta().key;
  auto found = index_.slots.find(key);
  if (found != index_.slots.end() && found->entry->second.meta().uid != item.meta().uid) {
    drop(key, nullptr);
    found = index_.slots.end();
  }
  if (found == index_.slots.end()) found = index_.add(&*items_.try_emplace(key).first);
  Item& slot = found->entry->second;
  const Item before = std::exchange(slot, std::move(item));
  hooks_.on_change({.before = before.object ? &before : nullptr, .after = &slot});
}

void Store::drop(const Key& key, const Item* last_version) {
  index_.slots.erase(key);
  const auto node = items_.extract(key);
  hooks_.on_change({.before = last_version != nullptr ? last_version : &node.mapped(),
                    .final_version = last_version != nullptr,
                    .replaced = &node.mapped()});
}

void Store::begin_list() {
  listed_.clear();
  answered_.clear();
  listing_ = true;
}

void Store::add_listed(const Json& object) {
  Key key = key_of(object);
  const Item* known = find(key);
  const bool unchanged = known != nullptr && known->version == version_of(object) &&
                         known->meta().uid == object.at("metadata.uid").str();
  listed_[std::move(key)] = unchanged ? *known : hooks_.decode(object);
}

void Store::end_list(uint64_t version) {
  last_watched_ = last_answered_ = {};
  // Versions may also have gone back, if etcd was restored: then the list is right.
  for (const auto& [key, answer_version] : answered_) {
    if (answer_version > version) listed_[key] = items_.at(key);
  }
  answered_.clear();
  listing_ = false;
  version_ = version;
  std::vector<Key> missing;
  for (const auto& [key, item] : items_) {
    if (!listed_.contains(key)) missing.push_back(key);
  }
  for (const Key& key : missing) drop(key, nullptr);
  std::array<const Item*, 2> latest{};
  for (const auto& [key, item] : listed_) {
    const Item*& its = latest[item.version > version ? 1 : 0];
    if (item.version > (its != nullptr ? its->version : 0)) its = &item;
  }
  if (latest[0] != nullptr) last_watched_ = {latest[0]->version, latest[0]->meta().uid};
  if (latest[1] != nullptr) last_answered_ = {latest[1]->version, latest[1]->meta().uid};
  for (auto& [key, item] : std::exchange(listed_, {})) {
    const Item* known = find(key);
    if (known == nullptr || known->object != item.object) put(std::move(item));
  }
}

void Store::take_event(std::string_view type, const Json& object) {
  const uint64_t version = version_of(object);
  version_ = std::max(version_, version);
  if (type == "BOOKMARK") return;
  if (version > last_watched_.version) last_watched_ = Mark::of(object);
  const Key key = key_of(object);
  const Item* known = find(key);
  if (type != "DELETED") {
    if (known == nullptr || version > known->version) put(hooks_.decode(object));
  } else if (known != nullptr && version >= known->version) {
    const Item last = hooks_.decode(object);
    drop(key, &last);
  }
}

void Store::take_answer(const Json& object) {
  const uint64_t version = version_of(object);
  const Key key = key_of(object);
  const Item* known = find(key);
  if (known == nullptr) {
    // If the watch has passed this version, it has also reported the object's deletion.
    if (version <= version_) return;
  } else if (version <= known->version) {
    // The write that drops the last finalizer deletes the object and gets no new version.
    const size_t finalizers = object.at("metadata.finalizers").items().size();
    if (version < known->version || finalizers >= known->meta().finalizers.size()) return;
  }
  if (listing_) answered_[key] = version;
  if (version > last_answered_.version) last_answered_ = Mark::of(object);
  put(hooks_.decode(object));
}

void Store::take_deletion(const Key& key, std::string_view uid) {
  const Item* known = find(key);
  if (known != nullptr && known->meta().uid == uid && !known->meta().deleting) {
    put(hooks_.as_deleting(*known));
  }
}

}  // namespace kferry::kube

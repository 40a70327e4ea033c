// The objects of one kind as last seen, merged from lists, a watch and the answers to our own
// writes. Taking in those answers is what keeps a controller from deciding the same thing twice.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/api/cached.h"
#include "common/api/large_key_map.h"
#include "common/api/meta.h"
#include "common/kube/loop/decoder.h"

namespace kferry::kube {

class Store {
 public:
  struct Item {
    // For a type with a member `meta`.
    template <typename T>
    static Item of(CachedObject object) {
      const auto meta_of = [](const void* it) { return &static_cast<const T*>(it)->meta; };
      const uint64_t version = meta_of(object.get())->version;
      return {std::move(object), meta_of, version};
    }
    const Meta& meta() const { return *meta_of(object.get()); }

    CachedObject object;
    const Meta* (*meta_of)(const void* object) = nullptr;
    uint64_t version = 0;
  };

  struct Change {
    const Item* before = nullptr;
    const Item* after = nullptr;
    // For a removal: whether `before` is the object's very last version. It is not if the object
    // was only missed in a new list.
    bool final_version = false;
    // What the store had: as `before`, which for a removal may be a later version.
    const Item* replaced = before;
  };

  // One write, as a watch reports it.
  struct Mark {
    uint64_t version = 0;
    std::string uid;

    static Mark of(const Json& object);
    bool operator==(const Mark&) const = default;
  };

  // What the store needs to know about the type that it holds.
  struct Hooks {
    std::function<Item(const Json&)> decode;
    std::function<Item(const Item&)> as_deleting;
    std::function<void(const Change&)> on_change;
    // If set, `decode` takes its objects from this.
    std::shared_ptr<Decoder> decoder;
  };

  explicit Store(Hooks hooks) : hooks_(std::move(hooks)) {}

  // A list changes nothing until its last page is in.
  void begin_list();
  void add_listed(const Json& object);
  void end_list(uint64_t version);

  void take_event(std::string_view type, const Json& object);
  void take_answer(const Json& object);
  // Our delete was accepted. The object stays, marked as deleting, until the watch removes it.
  void take_deletion(const Key& key, std::string_view uid);

  // How far the list and watch have got.
  uint64_t version() const { return version_; }
  // The latest write that the list or the watch has shown, and the latest of which anything has.
  // Their version is 0 if there is none.
  const Mark& last_watched() const { return last_watched_; }
  const Mark& last_known() const {
    return last_answered_.version > version_ ? last_answered_ : last_watched_;
  }
  const std::shared_ptr<Decoder>& decoder() const { return hooks_.decoder; }
  const Item* find(const Key& key) const;
  const std::map<Key, Item>& items() const { return items_; }

 private:
  void put(Item item);
  void drop(const Key& key, const Item* last_version);

  Hooks hooks_;
  std::map<Key, Item> items_;
  KeyTable<std::pair<const Key, Item>*> index_;  // Points into `items_`.
  std::map<Key, Item> listed_;
  // Answers taken since the list began, which may be newer than the list.
  std::map<Key, uint64_t> answered_;
  bool listing_ = false;
  uint64_t version_ = 0;
  Mark last_watched_;
  Mark last_answered_;
};

}  // namespace kferry::kube

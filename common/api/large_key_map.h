// As KeyMap, for an entry for each job. When a std::unordered_map grows it reads all its entries,
// which with 100,000 holds up the loop for 50 ms. This reads only a table of their hashes.
#pragma once

#include <boost/iterator/transform_iterator.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "common/api/meta.h"

namespace kferry {

// Pointers to entries of type std::pair<const Key, T>, which are found by their keys.
template <typename Pointer>
class KeyTable {
 public:
  struct Slot {
    size_t hash = 0;
    Pointer entry;
  };
  struct ByKey {
    using is_transparent = void;
    size_t operator()(const Key& key) const { return KeyHash{}(key); }
    size_t operator()(const Slot& slot) const { return slot.hash; }
    bool operator()(const Key& key, const Slot& slot) const { return key == slot.entry->first; }
    bool operator()(const Slot& a, const Slot& b) const { return a.entry == b.entry; }
  };

  // Its key must be new.
  auto add(Pointer entry) {
    const size_t hash = KeyHash{}(entry->first);
    return slots.insert(Slot{hash, std::move(entry)}).first;
  }

  boost::unordered_flat_set<Slot, ByKey, ByKey> slots;
};

// Entries stay where they are. Iterators last only until the next is added.
template <typename T>
class LargeKeyMap {
  using Entry = std::pair<const Key, T>;
  using Table = KeyTable<std::unique_ptr<Entry>>;

  template <typename Reference>
  struct EntryOf {
    Reference operator()(const typename Table::Slot& slot) const { return *slot.entry; }
  };
  template <typename Reference>
  using Iterator = boost::transform_iterator<EntryOf<Reference>,
                                             typename decltype(Table::slots)::const_iterator>;

 public:
  Iterator<Entry&> begin() { return Iterator<Entry&>(table_.slots.begin()); }
  Iterator<Entry&> end() { return Iterator<Entry&>(table_.slots.end()); }
  Iterator<Entry&> find(const Key& key) { return Iterator<Entry&>(table_.slots.find(key)); }
  Iterator<const Entry&> begin() const { return Iterator<const Entry&>(table_.slots.begin()); }
  Iterator<const Entry&> end() const { return Iterator<const Entry&>(table_.slots.end()); }
  Iterator<const Entry&> find(const Key& key) const {
    return Iterator<const Entry&>(table_.slots.find(key));
  }

  bool contains(const Key& key) const { return find(key) != end(); }
  size_t size() const { return table_.slots.size(); }
  T& at(const Key& key) { return existing(key); }
  const T& at(const Key& key) const { return existing(key); }

  // The entry, made if it is missing.
  Entry& entry(const Key& key) {
    if (const auto found = find(key); found != end()) return *found;
    return *table_
                .add(std::make_unique<Entry>(std::piecewise_construct, std::tie(key), std::tuple()))
                ->entry;
  }
  T& operator[](const Key& key) { return entry(key).second; }

  void erase(const Key& key) {
    if (const auto found = table_.slots.find(key); found != table_.slots.end())
      table_.slots.erase(found);
  }

 private:
  T& existing(const Key& key) const {
    const auto found = table_.slots.find(key);
    if (found == table_.slots.end()) throw std::out_of_range("no entry for " + key.text());
    return found->entry->second;
  }

  Table table_;
};

}  // namespace kferry

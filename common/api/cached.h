// How a cache holds an object. Most of a backlog is idle, and is read hardly ever: such an object
// is packed into a tenth of its size when it has not been read for a while, and unpacked when it
// is.
#pragma once

#include <concepts>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/compressor.h"

namespace kferry {

// To bytes and back, within one process. See archive.h.
struct Archiver {
  std::string (*save)(const void* object);
  std::shared_ptr<const void> (*load)(std::string_view bytes);
};

class IdleObjects;

class CachedObject {
 public:
  CachedObject() = default;
  // It is never packed.
  explicit CachedObject(std::shared_ptr<const void> object) : held_(std::move(object)) {}

  // Of an idle one, the pointer is good until the loop's next turn.
  const void* get() const { return is_idle_ ? unpacked().get() : held_.get(); }
  std::shared_ptr<const void> share() const { return is_idle_ ? unpacked() : held_; }
  // The same object, for one other thread to read. An idle one is unpacked there, and stays so.
  CachedObject detached() const;

  // Runs `read`, and packs the object again at once if it was packed before. For a loop over many.
  void while_unpacked(const std::function<void()>& read) const;

  bool is_idle() const { return is_idle_; }
  explicit operator bool() const { return held_ != nullptr; }
  bool operator==(const CachedObject&) const = default;

 private:
  friend class IdleObjects;
  struct Idle;

  const std::shared_ptr<const void>& unpacked() const;

  std::shared_ptr<const void> held_;  // The object, or its Idle.
  bool is_idle_ = false;
};

template <typename T>
class Cached {
 public:
  Cached() = default;
  template <std::convertible_to<std::shared_ptr<const T>> Pointer>
  Cached(Pointer object) : object_(std::shared_ptr<const T>(std::move(object))) {}
  explicit Cached(CachedObject object) : object_(std::move(object)) {}

  const T* get() const { return static_cast<const T*>(object_.get()); }
  const T* operator->() const { return get(); }
  const T& operator*() const { return *get(); }
  std::shared_ptr<const T> share() const {
    return std::static_pointer_cast<const T>(object_.share());
  }
  Cached detached() const { return Cached(object_.detached()); }
  void while_unpacked(const std::function<void()>& read) const { object_.while_unpacked(read); }
  bool is_idle() const { return object_.is_idle(); }
  explicit operator bool() const { return static_cast<bool>(object_); }

 private:
  CachedObject object_;
};

// Those of one cache. It must be owned by a shared_ptr.
class IdleObjects : public std::enable_shared_from_this<IdleObjects> {
 public:
  explicit IdleObjects(const Archiver& archiver) : archiver_(archiver) {}

  CachedObject add(std::shared_ptr<const void> object);
  // Leaves only so many unpacked, the latest. Pointers to the others end with that.
  void pack_all_but(size_t count);

  // Called when there is one more to pack, with how many there may be now.
  std::function<void(size_t)> on_unpacked;

 private:
  friend class CachedObject;

  void note_unpacked(const std::shared_ptr<const void>& idle);

  const Archiver& archiver_;
  Compressor compressor_;
  std::deque<std::weak_ptr<const void>> unpacked_;
};

}  // namespace kferry

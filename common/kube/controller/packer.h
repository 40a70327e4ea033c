// Decides when a cache's idle objects are packed: never within a turn that may have pointers to
// them.
#pragma once

#include <memory>

#include "common/api/cached.h"
#include "common/kube/loop/clock.h"

namespace kferry::kube {

class Packer {
 public:
  static constexpr Duration kInterval = 1s;
  static constexpr size_t kMostUnpacked = 256;  // Between two turns.

  Packer(Clock& clock, const Archiver& archiver);
  ~Packer() { objects_->on_unpacked = nullptr; }
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;

  // These two are for the cache's own update, which may take in a whole list in one turn.
  CachedObject add(std::shared_ptr<const void> object);
  void pack_excess();

 private:
  std::shared_ptr<IdleObjects> objects_;
  Handle timer_;
  Handle next_turn_;
};

}  // namespace kferry::kube

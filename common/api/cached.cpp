#include "common/api/cached.h"

namespace kferry {

struct CachedObject::Idle {
  const Archiver& archiver;
  std::shared_ptr<IdleObjects> owner;  // Null if it is detached.
  // At least one of these is there. The bytes are kept once they are made.
  mutable std::shared_ptr<const void> object;
  mutable Compressed packed;
};

const std::shared_ptr<const void>& CachedObject::unpacked() const {
  const Idle& idle = *static_cast<const Idle*>(held_.get());
  if (idle.object) return idle.object;
  idle.object = idle.archiver.load(idle.packed.text());
  if (idle.owner) idle.owner->note_unpacked(held_);
  return idle.object;
}

void CachedObject::while_unpacked(const std::function<void()>& read) const {
  const auto idle = is_idle_ ? std::static_pointer_cast<const Idle>(held_) : nullptr;
  const bool was_packed = idle && !idle->object;
  read();
  if (was_packed) idle->object.reset();
}

CachedObject CachedObject::detached() const {
  if (!is_idle_) return *this;
  const Idle& idle = *static_cast<const Idle*>(held_.get());
  if (idle.object) return CachedObject(idle.object);
  CachedObject copy(std::make_shared<Idle>(idle.archiver, nullptr, nullptr, idle.packed));
  copy.is_idle_ = true;
  return copy;
}

CachedObject IdleObjects::add(std::shared_ptr<const void> object) {
  CachedObject cached(
      std::make_shared<CachedObject::Idle>(archiver_, shared_from_this(), std::move(object)));
  cached.is_idle_ = true;
  note_unpacked(cached.held_);
  return cached;
}

void IdleObjects::note_unpacked(const std::shared_ptr<const void>& idle) {
  unpacked_.push_back(idle);
  if (on_unpacked) on_unpacked(unpacked_.size());
}

void IdleObjects::pack_all_but(size_t count) {
  for (; unpacked_.size() > count; unpacked_.pop_front()) {
    const auto idle = std::static_pointer_cast<const CachedObject::Idle>(unpacked_.front().lock());
    if (!idle) continue;
    if (idle->packed.bytes.empty())
      idle->packed = compressor_.compress(archiver_.save(idle->object.get()));
    idle->object.reset();
  }
}

}  // namespace kferry

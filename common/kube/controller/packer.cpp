#include "common/kube/controller/packer.h"

#include <utility>

namespace kferry::kube {

Packer::Packer(Clock& clock, const Archiver& archiver)
    : objects_(std::make_shared<IdleObjects>(archiver)) {
  objects_->on_unpacked = [this, &clock](size_t count) {
    if (count == kMostUnpacked + 1) next_turn_ = clock.after({}, [this] { pack_excess(); });
    if (timer_) return;
    timer_ = clock.after(kInterval, [this] {
      timer_.reset();
      objects_->pack_all_but(0);
    });
  };
}

CachedObject Packer::add(std::shared_ptr<const void> object) {
  pack_excess();
  return objects_->add(std::move(object));
}

void Packer::pack_excess() { objects_->pack_all_but(kMostUnpacked); }

}  // namespace kferry::kube

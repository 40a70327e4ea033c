#include "common/kube/loop/read_timer.h"

#include <utility>

namespace kferry::kube {

Handle ReadTimer::add(Duration wait, Turn turn, std::function<void()> read) {
  struct Reader final : Pending {
    std::shared_ptr<std::function<void()>> read;
  };
  auto reader = std::make_unique<Reader>();
  reader->read = std::make_shared<std::function<void()>>(std::move(read));
  waiting_[static_cast<size_t>(turn)].push_back(reader->read);
  if (!timer_) timer_ = clock_.after(wait, [this] { read_all(); });
  return reader;
}

void ReadTimer::read_all() {
  timer_.reset();
  for (const auto& readers : std::exchange(waiting_, {})) {
    for (const auto& each : readers) {
      if (const auto read = each.lock()) (*read)();
    }
  }
}

}  // namespace kferry::kube

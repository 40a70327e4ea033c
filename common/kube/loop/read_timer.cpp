#include "common/kube/loop/read_timer.h"

#include <utility>

#include "common/kube/loop/callback.h"

namespace kferry::kube {

Handle ReadTimer::add(Duration wait, Turn turn, std::function<void()> read) {
  auto reader = std::make_unique<Callback>(std::move(read));
  waiting_[static_cast<size_t>(turn)].emplace_back(reader->handler());
  if (!timer_) timer_ = clock_.after(wait, [this] { read_all(); });
  return reader;
}

void ReadTimer::read_all() {
  timer_.reset();
  for (const auto& readers : std::exchange(waiting_, {})) {
    for (const auto& read : readers) read();
  }
}

}  // namespace kferry::kube

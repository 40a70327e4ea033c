#include "e2e/bench/simulated/timeline.h"

#include <algorithm>
#include <stdexcept>

#include "common/api/testing/objects.h"

namespace kferry::bench {

class Timeline::Ticket final : public kube::Pending {
 public:
  Ticket(Timeline& timeline, Slot slot) : timeline_(timeline), slot_(std::move(slot)) {}
  ~Ticket() override { timeline_.due_.erase(slot_); }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

 private:
  Timeline& timeline_;
  Slot slot_;
};

Now Timeline::now() const { return {testing::kEpoch + elapsed_, SteadyTime(1h + elapsed_)}; }

void Timeline::in(Duration delay, std::function<void()> callback) {
  due_.emplace(Slot{elapsed_ + std::max(delay, {}), ++order_}, std::move(callback));
}

kube::Handle Timeline::after(Duration delay, std::function<void()> callback) {
  in(delay, std::move(callback));
  return std::make_unique<Ticket>(*this, Slot{elapsed_ + std::max(delay, {}), order_});
}

void Timeline::step() {
  if (due_.empty()) throw std::runtime_error("nothing is left to happen");
  const auto next = due_.extract(due_.begin());
  elapsed_ = next.key().first;
  next.mapped()();
}

}  // namespace kferry::bench

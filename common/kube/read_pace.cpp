#include "common/kube/read_pace.h"

#include <algorithm>
#include <bit>

namespace kferry::kube {
namespace {

constexpr Duration kShortestReadGap = 8ms;
constexpr Duration kLongestReadGap = 64ms;
// Older answers say nothing about the server's queue. Also caps what one slow answer counts for.
constexpr Duration kAnswersMatterFor = 1s;

}  // namespace

void ReadPace::write_answered(Duration took, SteadyTime now) {
  took = std::clamp(took, Duration::zero(), kAnswersMatterFor);
  fastest_ = std::min(fastest_, took);
  if (now - last_answer_ > kAnswersMatterFor || usual_ < fastest_) usual_ = fastest_;
  usual_ += (took - usual_) / 8;
  last_answer_ = now;
}

Duration ReadPace::wait(SteadyTime now) const {
  if (now - last_answer_ > kAnswersMatterFor || usual_ <= fastest_) return {};
  const auto half_of_queueing = static_cast<uint64_t>((usual_ - fastest_).count() / 2);
  const Duration gap = std::min(Duration(std::bit_floor(half_of_queueing)), kLongestReadGap);
  if (gap < kShortestReadGap) return {};
  return std::chrono::ceil<Duration>(gap - now.time_since_epoch() % gap);
}

}  // namespace kferry::kube

#include "common/kube/loop/read_pace.h"

#include <algorithm>
#include <bit>

namespace kferry::kube {
namespace {

constexpr Duration kShortestReadGap = 16ms;
constexpr Duration kLongestReadGap = 64ms;
// A write's time includes our own wait for its answer. Below 1, that wait cannot sustain itself.
constexpr double kShareOfQueueing = 0.8;
// So that a few slow answers, or one slow cluster among many, do not set the pace of all.
constexpr Duration kMostThatOneWriteCounts = 160ms;
constexpr Duration kAnswersMatterFor = 1s;

}  // namespace

void ReadPace::write_answered(Duration queued, SteadyTime now) {
  if (now - last_answer_ > kAnswersMatterFor) usually_queued_ = {};
  usually_queued_ += (std::min(queued, kMostThatOneWriteCounts) - usually_queued_) / 16;
  last_answer_ = now;
}

Duration ReadPace::wait(SteadyTime now) const {
  if (now - last_answer_ > kAnswersMatterFor) return {};
  const auto allowed = static_cast<uint64_t>(usually_queued_.count() * kShareOfQueueing);
  const Duration gap = std::min(Duration(std::bit_floor(allowed)), kLongestReadGap);
  return gap < kShortestReadGap ? Duration{} : gap;
}

}  // namespace kferry::kube

#include "manager/dispatch/grace.h"

#include <algorithm>

namespace kferry::dispatch {

Duration grace_period_of(const Workload& workload) {
  constexpr int64_t kDefaultSeconds = 30;
  const Json spec = workload.spec.document();
  int64_t longest = 0;
  for (const Json& pod_set : spec["podSets"].items()) {
    longest = std::max(
        longest,
        pod_set.at("template.spec.terminationGracePeriodSeconds").integer(kDefaultSeconds));
  }
  return std::chrono::seconds(std::min<int64_t>(longest, INT32_MAX));
}

}  // namespace kferry::dispatch

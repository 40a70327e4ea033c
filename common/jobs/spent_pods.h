// The hub's Pods whose copies have run on a worker and are lost. The copy of their group's Workload
// lists them, since a create that timed out may land even then, and would pass for a replacement.
#pragma once

#include "common/jobs/job.h"

namespace kferry::annotation {
constexpr std::string_view kSpentPods = "kferry.io/spent-pods";
}  // namespace kferry::annotation

namespace kferry::jobs {

class SpentPods {
 public:
  // Null stands for a Workload that lists none.
  explicit SpentPods(const Workload* copy);

  // Takes the UID of the hub's Pod.
  bool has(std::string_view origin_uid) const;
  // The annotation's value with the group's lost Pods added, if it lacks any.
  std::optional<std::string> with_lost_of(const Job& group) const;

 private:
  std::vector<std::string> digests_;  // The oldest first.
};

}  // namespace kferry::jobs

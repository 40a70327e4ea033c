// Which of the jobs that have waited long get a hold, and where.
#pragma once

#include <functional>

#include "common/api/meta.h"

namespace kferry::fleet {

// A worker, or with no name the hub's own quota.
struct HoldOption {
  std::string cluster;
  std::optional<WallTime> free_by;  // By declared limits.
  double fits = 0;                  // How much of the job would fit now.
};

struct Applicant {
  Key key;
  int64_t priority = 0;
  std::pair<double, double> fair_standing;
  // Its size, as a part of the largest worker, times its wait. Large jobs are the ones that starve,
  // but none of them goes ahead of a smaller one for ever.
  double need = 0;
  std::optional<HoldOption> holds;
  std::function<std::vector<HoldOption>()> options;
};

// Three quarters of a fleet always stay open to all.
inline size_t most_holds(size_t workers) { return std::max<size_t>(workers / 4, 1); }

// A job keeps what it holds for as long as it is among the first `most`.
std::map<Key, HoldOption> assign_holds(std::vector<Applicant> applicants, size_t most);

}  // namespace kferry::fleet

// One contender in one sandbox, with its queues active, and the scenarios that it can be put
// through.
#pragma once

#include "e2e/bench/meter.h"
#include "e2e/bench/sizes.h"

namespace kferry::bench {

class Trial {
 public:
  // While there is a backlog, this many Jobs run.
  static constexpr int64_t kSlots = 20;

  // Contenders with "bestfit" in their name get that policy.
  Trial(std::string its_contender, const Sizes& its_sizes, Figures& its_figures);

  void await(Sandbox::Site& site, const Kind& kind, const Key& key, std::string_view goal,
             const std::function<bool(const Json&)>& reached);
  void await_active(Sandbox::Site& site, const Kind& kind, const Key& key);
  // Narrows the hub's quota, and submits Jobs until that many are pending.
  void fill_backlog(int64_t pending);

  const std::string contender;
  const Sizes sizes;
  Figures& figures;
  Sandbox sandbox;
  Traffic traffic{sandbox};
  Meter meter{sandbox, traffic};
};

// side_by_side.cpp
void measure_latency(Trial& trial);
void measure_burst(Trial& trial);
void measure_pending(Trial& trial);

// real_use.cpp
void measure_distance(Trial& trial);
void measure_pods(Trial& trial);
void measure_groups(Trial& trial);

// scale.cpp
void measure_growth(Trial& trial);
void measure_restart(Trial& trial);
void measure_workers(Trial& trial);
void measure_churn(Trial& trial);

// streams.cpp
void measure_streams(Trial& trial);

// responsiveness.cpp
void measure_responsiveness(Trial& trial);

}  // namespace kferry::bench

// The clusters and the policy of a story, drawn from its seed.
#pragma once

#include "common/config/config.h"
#include "e2e/simulation/network.h"

namespace kferry::simulation {

// In CPUs.
constexpr int64_t kWorkerQuota = 4;
constexpr int64_t kLocalQuota = 6;
constexpr int64_t kFederatedQuota = 10;
constexpr int64_t kNodeSize = 64;

// Whatever is wrong with the others for good, this one can run all that fits a worker's quota.
constexpr std::string_view kSoundWorker = "w2";

struct Setting {
  static Setting draw(Random& random);

  std::string text() const;
  bool waits_for_lost_workers() const { return on_worker_lost.empty() || on_worker_lost == "Wait"; }
  Config config_for(const FakeCluster& site) const;
  // The queues, and on the hub all that makes it one.
  void furnish(FakeCluster& site) const;

  std::vector<std::string> workers;
  int64_t managers = 1;
  bool agents_elect = false;
  bool has_policy = false;
  std::string_view dispatcher;
  std::string_view on_worker_lost;  // Empty for the default.
  bool retains_finished = true;
  Duration worker_lost_timeout{};
  bool falls_back = false;
  bool falls_back_when_slow = false;
  bool times_readiness = false;
  bool holds_soon = false;
  bool has_tiers = false;
  bool has_small_node = false;  // On w1.
};

}  // namespace kferry::simulation

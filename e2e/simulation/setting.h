// The clusters and the policy of a story, drawn from its seed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/config.h"
#include "e2e/simulation/layout.h"

namespace kferry::simulation {

struct Setting {
  static Setting draw(Random& random);

  std::string text() const;
  bool waits_for_lost_workers() const { return on_worker_lost.empty() || on_worker_lost == "Wait"; }
  const Layout& layout(std::string_view site) const { return layouts.find(site)->second; }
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
  // The manager treats these few workers as it would a great many, and they may be selected.
  bool counts_as_large = false;
  bool selects_workers = false;
  bool has_sets = false;
  Features features;
  std::map<std::string, Layout, std::less<>> layouts;  // By site.
};

}  // namespace kferry::simulation

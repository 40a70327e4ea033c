// What users submit: how it is drawn from the seed, its manifests, and whether it can ever run.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "e2e/simulation/setting.h"

namespace kferry::simulation {

struct Work {
  bool is_set() const { return kind == &kinds::kStatefulSet; }
  int64_t cpu_of(int64_t place) const { return place == 0 && leader_cpu > 0 ? leader_cpu : cpu; }

  std::string id;  // Unlike its name, this is never used again.
  std::string name;
  const Kind* kind = &kinds::kJob;
  std::string site = "hub";
  std::string_view queue = kFirstQueue;
  int64_t cpu = 1;
  int64_t pods = 1;
  int64_t indexes = 0;  // If set, it is an Indexed Job with this many completions.
  bool urgent = false;
  Duration runs_for{};
  bool fails = false;
  std::string only_worker;  // With the hub, its annotation kferry.io/clusters.
  std::string_view pool;    // Its node selector.
  // One of the annotations that ask for a place in the topology, and its value.
  std::string_view topology;
  std::string_view level;

  bool is_group = false;
  int64_t leader_cpu = 0;  // If set, the group's first Pod has a shape of its own.
  bool is_retriable = true;
  bool starts_in_order = false;  // Of a StatefulSet.
};

Work draw_work(Random& random, const Setting& setting);
// A Job of that cluster's own which needs all the nominal quota of the queue's first flavor.
Work work_that_fills(const Setting& setting, const std::string& site, std::string_view queue);

Json manifest_of(const Work& work);
// The Pod for one place in a group. `number` counts those that had the place before.
Json member_of(const Work& group, int64_t place, int64_t number);

// Whether the nodes are too few for it in some flavor that it may get there, given that pool.
bool may_lack_nodes(const Work& work, const Layout& layout, std::string_view pool);
// Whether it is sure to have quota and nodes somewhere but on `barred`, when all else has ended.
bool can_run(const Work& work, const Setting& setting, std::string_view barred);

}  // namespace kferry::simulation

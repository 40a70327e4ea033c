// The objects of a fleet that a trace is replayed on. Each tenant has a namespace.
#pragma once

#include "e2e/bench/simulated/clusters.h"
#include "e2e/bench/trace.h"

namespace kferry::bench {

struct GpuFleet {
  static constexpr std::string_view kGpu = "nvidia.com/gpu";
  static std::string namespace_of(size_t tenant) { return fmt::format("tenant-{}", tenant + 1); }

  void set_up(Clusters& clusters) const;

  const Fleet& fleet;
  size_t tenants = 0;
  bool is_baseline = false;
  // Then the tenants share one ClusterQueue with the fleet's quota. Otherwise each has its own,
  // with more than it needs, and only the workers are scarce.
  bool preempts = false;
};

Action submit_gpu_job(const Key& key, int64_t gpus, std::optional<Duration> limit, bool is_urgent);

}  // namespace kferry::bench

// Kueue's gauges. Those of quota are read off the queues at the time of a scrape. The numbers of
// Workloads are updated on every change, so that a scrape does not read the backlog.
#pragma once

#include "common/config/config.h"
#include "common/metrics/scrape.h"
#include "common/scheduler/listers.h"

namespace kferry::metrics {

class QueueGauges {
 public:
  // A gauge of Workloads, and the values of its own labels.
  using Series = std::pair<const Metric*, std::array<std::string, 2>>;
  using Counts = std::map<Series, int64_t>;

  // With -1, takes out what the same version of the Workload put in.
  void add(const Workload& workload, int sign);
  // `locals` is for the gauges of LocalQueues.
  void collect(const scheduler::Listers& listers, const Config& whole, const Scrape::Section& all,
               const Scrape::Section& locals) const;

 private:
  // Under each LocalQueue, by the ClusterQueue of their admission. Those without one are under "",
  // and count for whichever the LocalQueue leads to at the time of the scrape.
  std::map<std::pair<Key, std::string>, Counts> counts_;
};

// Whether the configuration asks for this queue's metrics.
bool is_measured(const LocalQueue& queue, const MetricsConfig& config);

}  // namespace kferry::metrics

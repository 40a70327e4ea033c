// The resource-hours of the attempts that end during one term of leadership.
#pragma once

#include "common/metrics/scrape.h"
#include "manager/usage/totals.h"

namespace kferry::metrics {

class UsageMetrics {
 public:
  // Null stands for no version.
  void observe(const Workload* before, const Workload* after, WallTime now);
  // Series end with their namespace, queue or worker.
  void forget(size_t dimension, const std::string& name);
  void collect(const Scrape::Section& section) const;

 private:
  // Without days and submitters.
  usage::Totals totals_;
};

}  // namespace kferry::metrics

// Admission fair sharing: what each LocalQueue has used, decayed over time. In a ClusterQueue that
// asks for it, the LocalQueue with the lowest score goes first, and loses its quota last.
#pragma once

#include <map>
#include <memory>

#include "common/api/queues.h"
#include "common/config/config.h"
#include "common/scheduler/usage.h"

namespace kferry::scheduler {

struct PastUsage {
  using Amounts = std::map<std::string, double>;

  Amounts consumed;
  // Each reservation costs one interval's worth at once, or a burst would all go in between two
  // samples. That is kept by Workload until the admission, and then until the next sample.
  std::map<Key, Amounts> of_reservations;
  Amounts of_admissions;
  std::optional<WallTime> sampled_at;
  double weight = 1;
  double score = 0;

  // The status's consumedResources.
  Json encode() const;
};

// The weighted sum of the amounts, divided by the LocalQueue's weight.
double usage_score(const PastUsage::Amounts& amounts, double weight,
                   const UsageSharingConfig& config);
PastUsage::Amounts stored_usage_of(const LocalQueue& queue);

class UsageHistory {
 public:
  explicit UsageHistory(UsageSharingConfig config) : config_(std::move(config)) {}

  std::shared_ptr<const PastUsage> of(const Key& local_queue) { return entry(local_queue); }
  // A null queue was deleted. Until its first sample, its status is taken at its word.
  void update(const Key& key, const LocalQueue* queue);
  void reserve(const Key& local_queue, const Key& workload, const Usage& usage);
  // For a reservation that has become an admission, or has ended without one.
  void settle(const Key& local_queue, const Key& workload, bool was_admitted);
  // Takes a sample if one is due, and returns the time of the next.
  WallTime sample(const Key& local_queue, const Usage& admitted, WallTime now);

 private:
  const std::shared_ptr<PastUsage>& entry(const Key& local_queue);
  // How much of the past is forgotten in that time.
  double decay_in(Duration time) const;
  void rescore(PastUsage& past) const;

  UsageSharingConfig config_;
  std::map<Key, std::shared_ptr<PastUsage>> by_queue_;
};

}  // namespace kferry::scheduler

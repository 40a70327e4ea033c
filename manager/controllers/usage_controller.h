// Adds the attempts that end to the hub's totals. See usage/ledger.h.
#pragma once

#include "common/core/controllers.h"
#include "manager/usage/ledger.h"

namespace kferry::manager {

class UsageController {
 public:
  // Attempts are gathered for this long, or for the shorter time if a deletion waits for one.
  static constexpr Duration kInterval = 10s;
  static constexpr Duration kShortInterval = 250ms;

  UsageController(kube::Cluster& hub, core::Controllers& core, const Config& config);

  workload::Metering metering() const;
  kube::Cache<usage::Record>& records() { return records_; }

 private:
  void on_workload_event(const kube::Cache<Workload>::Change& change);
  void on_journal_event();
  void note_uncounted(const Workload& workload, const Attempt& attempt);
  void set_problem(std::string problem);
  Plan decide();

  kube::Cluster& hub_;
  core::Controllers& core_;
  const Key journal_;
  kube::Cache<usage::Record> records_;
  // Both by the attempt's id.
  std::map<std::string, usage::Uncounted> uncounted_;
  std::map<std::string, Key> on_workloads_;
  std::optional<SteadyTime> due_;
  SteadyTime written_at_;
  int64_t failures_ = 0;
  std::string problem_;
  kube::Reconciler reconciler_;
};

}  // namespace kferry::manager

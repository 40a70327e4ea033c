// Holds each ClusterQueue's usage this month against its budget, and stores the verdict as a
// condition, which is what the scheduler goes by.
#pragma once

#include "manager/controllers/usage_controller.h"
#include "manager/usage/report.h"

namespace kferry::manager {

class BudgetController {
 public:
  static constexpr Duration kInterval = 30s;

  BudgetController(kube::Cluster& hub, core::Controllers& core, UsageController& usage);

 private:
  void add_up();
  Plan decide(const Key& key);

  kube::Cluster& hub_;
  core::Controllers& core_;
  UsageController& usage_;
  std::set<Key> queues_;
  // One sum serves all queues.
  SteadyTime good_until_;
  usage::Prices prices_;
  std::map<std::string, Amounts> spent_;
  kube::Reconciler reconciler_;
};

}  // namespace kferry::manager

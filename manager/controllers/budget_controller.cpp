#include "manager/controllers/budget_controller.h"

namespace kferry::manager {

BudgetController::BudgetController(kube::Cluster& hub, core::Controllers& core,
                                   UsageController& usage)
    : hub_(hub),
      core_(core),
      usage_(usage),
      reconciler_(hub, {.decide = [this](const Key& key) { return decide(key); }}) {
  core.cluster_queues().on_change([this](const kube::Cache<ClusterQueue>::Change& change) {
    const auto budget_of = [](const auto& queue) {
      return queue ? queue->meta.annotation(annotation::kMonthlyBudget) : "";
    };
    if (budget_of(change.after).empty()) {
      queues_.erase(change.key());
    } else {
      queues_.insert(change.key());
    }
    if (change.before && budget_of(change.before) == budget_of(change.after)) return;
    good_until_ = {};
    reconciler_.add(change.key());
  });
  core.flavors().on_change([this](const auto& /*change*/) {
    good_until_ = {};
    for (const Key& key : queues_) reconciler_.add(key);
  });
}

void BudgetController::add_up() {
  const Now now = hub_.now();
  good_until_ = now.steady + kInterval;
  prices_ = {};
  for (const ResourceFlavor* flavor : core_.flavors().all()) prices_.add(*flavor);
  std::vector<const Workload*> workloads = core_.workloads().all_but_idle();
  std::erase_if(workloads, [&](const Workload* each) {
    const std::optional<Admission>& admission = each->status.admission;
    return admission && !queues_.contains({.name = admission->cluster_queue});
  });
  const std::string first = day_of(now.wall).substr(0, 8) + "01";
  spent_ = usage::spending_in(usage::all_usage(usage_.records().all(), workloads, first, now.wall),
                              prices_);
}

Plan BudgetController::decide(const Key& key) {
  const ClusterQueue* queue = core_.cluster_queues().find(key);
  if (queue == nullptr) return {};
  const Now now = hub_.now();
  const Conditions stored = Conditions::decode(queue->status["conditions"]);
  Conditions conditions = stored;
  Plan plan;
  if (queues_.contains(key)) {
    if (now.steady >= good_until_) add_up();
    plan.wake_after = good_until_ - now.steady;
    const auto [admits, reason, message] =
        usage::judge_budget(*queue, spent_[key.name], prices_, now.wall);
    conditions.set(condition::kWithinBudget, admits, reason, message, now.wall, 0);
    if (reason != "WithinBudget" && reason != stored.reason(condition::kWithinBudget))
      plan.events.push_back(event(kinds::kClusterQueue, queue->meta, Event::Type::Warning,
                                  reason.contains("Budget") ? reason : "Budget" + reason, message));
  } else {
    conditions.remove(condition::kWithinBudget);
  }
  if (conditions != stored)
    plan.actions = {
        patch_conditions(kinds::kClusterQueue, queue->meta, conditions, "judge the budget")};
  return plan;
}

}  // namespace kferry::manager

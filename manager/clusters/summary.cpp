#include "manager/clusters/summary.h"

#include <algorithm>

#include "common/api/names.h"

namespace kferry::clusters {

Summary::Summary(kube::Cluster& worker, kube::Cache<ClusterQueue>& queues)
    : worker_(worker), queues_(queues) {
  queues_.on_change([this](const auto& /*change*/) { update_soon(); });
  worker_.on_state_change([this] {
    // An upgrade restarts the API server, and so breaks the watches.
    if (worker_.live() && !was_live_) ask_for_version();
    was_live_ = worker_.live();
  });
}

void Summary::ask_for_version() {
  asking_ = worker_.get("/version", [this](const Result<Json>& answer) {
    if (answer) version_ = (*answer)["gitVersion"].str();
    asking_.reset();
    update_soon();
  });
}

void Summary::update_soon() {
  if (updating_) return;
  const Duration delay = std::max(next_update_ - worker_.now().steady, Duration{});
  updating_ = worker_.loop().after(delay, [this] { update(); });
}

void Summary::update() {
  updating_.reset();
  if (!was_live_ || !worker_.live() || asking_) return;
  next_update_ = worker_.now().steady + kInterval;
  WorkerSummary summary{.version = version_};
  for (const ClusterQueue* queue : queues_.all()) summary.quota.add(*queue);
  if (std::exchange(summary_, summary) != summary && listener_)
    next_update_ = worker_.now().steady + listener_();
}

Plan Summary::report(const MultiKueueCluster& cluster, WallTime now) const {
  if (!summary_) return {};
  Conditions conditions = cluster.conditions;
  conditions.set(condition::kSummary, true, "Observed", summary_->sentence(), now, 0);
  conditions.set_data(condition::kSummaryState, summary_->encode(), now);
  if (conditions == cluster.conditions) return {};
  return {.actions = {patch_conditions(kinds::kMultiKueueCluster, cluster.meta, conditions,
                                       "write the worker's summary")}};
}

}  // namespace kferry::clusters

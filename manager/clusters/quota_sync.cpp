#include "manager/clusters/quota_sync.h"

#include <algorithm>

#include "common/api/nominal_quota.h"

namespace kferry::clusters {
namespace {

Plan report_automation(const ClusterQueue& queue, const ActiveCondition& active, WallTime now) {
  Conditions conditions = Conditions::decode(queue.status["conditions"]);
  if (!conditions.set(condition::kQuotaAutomation, active.active, active.reason, active.message,
                      now, queue.meta.generation))
    return {};
  return {.actions = {patch_conditions(kinds::kClusterQueue, queue.meta, conditions,
                                       "say who manages the quota")}};
}

Result<void> check_shape(const ClusterQueueSpec& spec, const QuotaSync::Sums& sums) {
  if (!spec.problem.empty()) return invalid("{}", spec.problem);
  for (const auto& [resource, by_flavor] : sums) {
    const auto covers = [&](const ResourceGroup& group) {
      return std::ranges::count(group.covered, resource) > 0;
    };
    if (std::ranges::none_of(spec.groups, covers))
      return invalid("The workers have quota for {}, which coveredResources lacks", resource);
  }
  return {};
}

// The write that gives the queue those sums as its quota, or that says in its status why not.
Plan decide_quota(const ClusterQueue& queue, const Result<QuotaSync::Sums>& sums, WallTime now) {
  const Result<void> usable = sums ? check_shape(queue.spec, *sums) : std::unexpected(sums.error());
  if (!usable)
    return report_automation(queue, {false, "UnsupportedConfiguration", usable.error().message},
                             now);
  std::set<std::string> uncounted;
  Json changes = with_nominal_quotas(
      queue, [&](const ResourceGroup& group, const std::string& flavor, const std::string& name) {
        Quantity sum;
        for (const auto& [theirs, amount] : sums->contains(name) ? sums->at(name) : Resources()) {
          if (group.flavors.size() == 1 || theirs == flavor) {
            sum += amount;
          } else if (std::ranges::count(group.flavors, theirs, &FlavorQuotas::flavor) == 0) {
            uncounted.insert(theirs);
          }
        }
        return sum;
      });
  if (!changes.empty())
    return {.actions = {patch(kinds::kClusterQueue, queue.meta, std::move(changes),
                              "follow the workers' quota")}};
  std::string message = "The quota is the sum of the connected workers'";
  if (!uncounted.empty())
    message +=
        fmt::format(", without the flavors that this queue lacks: {}", fmt::join(uncounted, ", "));
  return report_automation(queue, {true, "QuotaAutomated", std::move(message)}, now);
}

}  // namespace

QuotaSync::QuotaSync(kube::Cluster& hub, core::Controllers& core, const ClusterController& clusters,
                     const Config& config)
    : hub_(hub),
      core_(core),
      clusters_(clusters),
      config_(config),
      reconciler_(hub, {.decide = [this](const Key& key) { return decide(key); }}) {
  core_.cluster_queues().on_change([this](const kube::Cache<ClusterQueue>::Change& change) {
    if (change.after && (!change.before || change.before->spec != change.after->spec))
      enqueue(*change.after);
  });
  core_.local_queues().on_change([this](const auto& change) {
    if (!change.before || !change.after) enqueue_all_soon();
  });
}

void QuotaSync::follow(RemoteClient& client) {
  const auto note = [this](const auto& change) {
    if (!change.before || !change.after ||
        change.before->meta.generation != change.after->meta.generation)
      enqueue_all_soon();
  };
  client.cluster_queues.on_change(note);
  client.local_queues.on_change(note);
  client.cluster.on_state_change([this] { enqueue_all_soon(); });
}

const MultiKueueConfig* QuotaSync::automating(const ClusterQueue& queue) const {
  const AdmissionCheck* check = core_.listers().multikueue_check(queue.spec);
  const MultiKueueConfig* config =
      check != nullptr ? clusters_.config(check->multikueue_config) : nullptr;
  return config != nullptr && config->automates_quota && config_.automates_quota ? config : nullptr;
}

void QuotaSync::enqueue(const ClusterQueue& queue) {
  if (automating(queue) != nullptr ||
      condition_is_true(queue.status["conditions"], condition::kQuotaAutomation)) {
    reconciler_.add(queue.meta.key);
  }
}

void QuotaSync::enqueue_all_soon() {
  if (!updating_) updating_ = hub_.loop().after({}, [this] { enqueue_all(); });
}

void QuotaSync::enqueue_all() {
  updating_.reset();
  for (const ClusterQueue* queue : core_.cluster_queues().all()) enqueue(*queue);
}

std::optional<Result<QuotaSync::Sums>> QuotaSync::sum_for(const ClusterQueue& queue,
                                                          const MultiKueueConfig& config) const {
  std::vector<const LocalQueue*> locals = core_.local_queues().all();
  std::erase_if(
      locals, [&](const LocalQueue* local) { return local->cluster_queue != queue.meta.key.name; });
  Sums sums;
  for (const std::string& name : config.clusters) {
    const RemoteClient* client = clusters_.connected(name);
    if (client == nullptr && clusters_.is_untried(name)) return {};
    if (client == nullptr) continue;
    if (client->cluster_queues.has_list_error() || client->local_queues.has_list_error()) {
      return invalid("The hub's account on {} may not watch its queues", name);
    }
    std::set<std::string> counted;
    for (const LocalQueue* local : locals) {
      const ClusterQueue* behind = client->queue_behind(local->meta.key);
      if (behind == nullptr || !counted.insert(behind->meta.key.name).second) continue;
      for (const ResourceGroup& group : behind->spec.groups) {
        for (const auto& [flavor, quotas] : group.flavors) {
          for (const auto& [resource, quota] : quotas) sums[resource][flavor] += quota.nominal;
        }
      }
    }
  }
  return sums;
}

Plan QuotaSync::decide(const Key& key) const {
  const ClusterQueue* queue = core_.cluster_queues().find(key);
  if (queue == nullptr) return {};
  const MultiKueueConfig* config = automating(*queue);
  if (config == nullptr)
    return report_automation(*queue, {false, "NotRequested", "The quota is set by hand"},
                             hub_.now().wall);
  const std::optional<Result<Sums>> sum = sum_for(*queue, *config);
  return sum ? decide_quota(*queue, *sum, hub_.now().wall) : Plan{.wake_after = 1s};
}

}  // namespace kferry::clusters

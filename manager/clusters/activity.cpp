#include "manager/clusters/activity.h"

#include "common/api/names.h"
#include "common/api/text.h"

namespace kferry::clusters {

std::expected<kube::Credentials, Activity> credentials_of(const MultiKueueCluster& cluster,
                                                          const Secret* secret,
                                                          std::string_view own_namespace) {
  const auto refuse = [](std::string reason, std::string message) {
    return std::unexpected(Activity{false, std::move(reason), std::move(message)});
  };
  if (cluster.source == MultiKueueCluster::Source::ClusterProfile) {
    return refuse("BadClusterProfile", "kferry does not read ClusterProfiles; use a Secret");
  }
  if (cluster.source == MultiKueueCluster::Source::Path) {
    return refuse("BadKubeConfig", "kferry does not read locationType Path; use a Secret");
  }
  const std::string where = fmt::format("Secret {}/{}", own_namespace, cluster.location);
  if (secret == nullptr) return refuse("BadKubeConfig", where + " not found");
  const std::string_view text = secret->value("kubeconfig");
  if (text.empty()) return refuse("BadKubeConfig", where + " has nothing under the key kubeconfig");
  Result<kube::Credentials> credentials = kube::parse_untrusted_kubeconfig(text);
  if (credentials) return std::move(*credentials);
  const Error& error = credentials.error();
  return refuse(error.kind == Failure::Rejected ? "InsecureKubeConfig" : "BadKubeConfig",
                fmt::format("{}: {}", where, error.message));
}

Activity activity_of(const AdmissionCheck& check, const MultiKueueConfig* config,
                     const std::function<const MultiKueueCluster*(const std::string&)>& find) {
  if (check.multikueue_config.empty()) {
    return {false, "BadConfig", "spec.parameters must name a MultiKueueConfig of kueue.x-k8s.io"};
  }
  if (config == nullptr) {
    return {false, "BadConfig",
            fmt::format("MultiKueueConfig {} doesn't exist", check.multikueue_config)};
  }
  std::vector<std::string> unusable;
  for (const std::string& name : config->clusters) {
    const MultiKueueCluster* cluster = find(name);
    if (cluster == nullptr) {
      unusable.push_back(fmt::format("MultiKueueCluster {} doesn't exist", name));
    } else if (!cluster->conditions.is_true(condition::kActive)) {
      unusable.push_back(fmt::format("MultiKueueCluster {} is inactive", name));
    }
  }
  if (unusable.size() == config->clusters.size()) {
    return {false, "NoUsableClusters", join(unusable, ", ")};
  }
  if (!unusable.empty()) return {true, "SomeActiveClusters", join(unusable, ", ")};
  return {true, "Active", "The admission check is active"};
}

Activity activity_of(const DispatchPolicy& policy, const MultiKueueConfig* config) {
  if (!policy.problem.empty()) return {false, "BadSpec", policy.problem};
  if (config == nullptr) {
    return {false, "ConfigNotFound",
            fmt::format("MultiKueueConfig {} doesn't exist", policy.meta.key.name)};
  }
  std::vector<std::string> notes{"The policy is in force"};
  if (policy.dispatcher != "AllAtOnce") {
    notes.push_back(fmt::format("dispatcher {} acts as AllAtOnce", policy.dispatcher));
  }
  if (policy.on_worker_lost == DispatchPolicy::OnWorkerLost::Fence) {
    notes.emplace_back("onWorkerLost Fence acts as Wait");
  }
  return {true, "Active", join(notes, "; ")};
}

Plan report(const Kind& kind, const Meta& meta, Conditions conditions, const Activity& activity,
            WallTime now) {
  if (!conditions.set(condition::kActive, activity.active, activity.reason, activity.message, now,
                      meta.generation)) {
    return {};
  }
  return {.actions = {patch_status(kind, meta, Json::object({{"conditions", conditions.encode()}}),
                                   "write the Active condition")}};
}

}  // namespace kferry::clusters

#include "common/config/config.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/config/config_blocks.h"
#include "common/config/config_value.h"

namespace kferry {
namespace {

std::optional<ListenAddress> read_address(Value value) {
  const std::string text = value.json() == Json(0) ? "0" : value.text();
  if (text.empty() || text == "0") return {};
  const size_t colon = text.rfind(':');
  const int64_t port = parse_integer(text.substr(colon + 1)).value_or(0);
  if (colon == std::string::npos || port < 1 || port > 65535) {
    value.fail("expected HOST:PORT or :PORT");
  }
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return ListenAddress{std::move(host), static_cast<uint16_t>(port)};
}

std::string read_path(Value value) {
  const std::string name = value.text();
  return name.starts_with('/') ? name : "/" + name;
}

Selector read_selector(Value selector) {
  const auto read_expression = [](Value expression) {
    expression.fields({
        {"key", [](Value v) { v.text(); }},
        {"operator", [](Value v) { v.one_of({"In", "NotIn", "Exists", "DoesNotExist"}); }},
        {"values", [](Value v) { v.texts(); }},
    });
  };
  selector.fields({
      {"matchLabels",
       [](Value v) {
         for (const auto& [key, label] : v.entries()) label.text();
       }},
      {"matchExpressions", each_item(read_expression)},
  });
  Result<Selector> decoded = Selector::decode(selector.json());
  if (!decoded) selector.fail(decoded.error().message);
  return decoded.value_or(Selector{});
}

void read_webhook(Value block, Config& config) {
  block.fields({
      {"host", [&](Value v) { config.webhook.host = v.text(); }},
      {"port", [&](Value v) { config.webhook.port = static_cast<uint16_t>(v.integer(1, 65535)); }},
      {"certDir", only_tunes},
  });
}

void read_certificates(Value block, Config& config) {
  block.fields({
      {"enable", [&](Value v) { config.issues_certificate = v.flag(); }},
      {"webhookSecretName", [&](Value v) { config.webhook_secret = v.text(); }},
      {"webhookServiceName", only_tunes},
  });
}

void read_health(Value block, Config& config) {
  block.fields({
      {"healthProbeBindAddress", [&](Value v) { config.health = read_address(v); }},
      {"livenessEndpointName", [&](Value v) { config.liveness_path = read_path(v); }},
      {"readinessEndpointName", [&](Value v) { config.readiness_path = read_path(v); }},
  });
}

void read_metrics(Value block, MetricsConfig& metrics) {
  const auto read_bind_address = [&](Value v) {
    if (v.json() == Json("")) return;
    metrics.address = read_address(v);
    metrics.address_is_chosen = true;
  };
  const auto read_local_queues = [&](Value local) {
    local.fields({
        {"enable", [&](Value v) { metrics.local_queues = v.flag(); }},
        {"localQueueSelector", [&](Value v) { metrics.local_queue_selector = read_selector(v); }},
    });
  };
  block.fields({
      {"bindAddress", read_bind_address},
      {"enableClusterQueueResources", [&](Value v) { metrics.cluster_queue_resources = v.flag(); }},
      {"localQueueMetrics", read_local_queues},
      {"customLabels", only_tunes},
  });
}

void read_integrations(Value block, Config& config) {
  block.fields({
      {"frameworks", read_with_kinds},
      {"labelKeysToCopy", [&](Value v) { config.label_keys_to_copy = v.texts(); }},
      {"externalFrameworks", read_with_kinds},
  });
}

void read_node_fit(Value block, Config& config) {
  const auto read_resource = [&](Value v) { config.ignored_resources.names.insert(v.text()); };
  const auto read_group = [&](Value group) {
    if (group.text().contains('/')) group.fail("expected only what comes before the slash");
    config.ignored_resources.groups.insert(group.text());
  };
  block.fields({
      {"ignoredResources", each_item(read_resource)},
      {"ignoredResourceGroups", each_item(read_group)},
      {"autoscaled", [&](Value v) { config.autoscaled = v.flag(); }},
      {"scaleUpTimeout", [&](Value v) { config.scale_up_timeout = v.duration(); }},
      {"schedulerConfigPath", [&](Value v) { config.scheduler_config_path = v.text(); }},
  });
}

void read_streams(Value block, StreamLimits& limits) {
  constexpr int64_t kMost = 100'000;
  block.fields({
      {"perUser", [&](Value v) { limits.per_user = v.integer(1, kMost); }},
      {"total", [&](Value v) { limits.total = v.integer(1, kMost); }},
  });
}

void read_ours(Value block, Config& config) {
  const auto read_node_affinity = [&](Value v) { config.deschedule_for_node_affinity = v.flag(); };
  const auto read_pod_scheduled = [&](Value v) {
    config.pod_scheduled =
        static_cast<PodScheduledMirror>(v.one_of({"KeepGated", "FollowOnceScheduled"}));
  };
  block.fields({
      {"mirror", [&](Value v) { v.fields({{"podScheduled", read_pod_scheduled}}); }},
      {"streams", [&](Value v) { read_streams(v, config.streams); }},
      {"kinds", read_with_kinds},
      {"plurals", read_with_kinds},
      {"credentials", [&](Value v) { read_credentials(v, config.credentials); }},
      {"nodeFit", [&](Value v) { read_node_fit(v, config); }},
      {"deschedule", [&](Value v) { v.fields({{"nodeAffinity", read_node_affinity}}); }},
  });
}

// A block that only tunes as a whole: its keys are checked, and it gets one warning.
ConfigValue::Reader tuning_block(std::vector<std::string_view> keys) {
  return [keys = std::move(keys)](Value block) {
    for (const auto& [key, value] : block.entries()) {
      if (std::ranges::find(keys, key) != keys.end()) continue;
      value.fail(fmt::format("unknown key; the keys here are {}", fmt::join(keys, ", ")));
    }
    only_tunes(block);
  };
}

void read_root(Value root, Config& config) {
  root.fields({
      {"apiVersion", [](Value v) { v.one_of({"config.kueue.x-k8s.io/v1beta2"}); }},
      {"kind", [](Value v) { v.one_of({"Configuration"}); }},
      {"namespace", [&](Value v) { config.own_namespace = v.text(); }},
      {"webhook", [&](Value v) { read_webhook(v, config); }},
      {"internalCertManagement", [&](Value v) { read_certificates(v, config); }},
      {"health", [&](Value v) { read_health(v, config); }},
      {"integrations", [&](Value v) { read_integrations(v, config); }},
      {"managedJobsNamespaceSelector",
       [&](Value v) { config.managed_namespaces = read_selector(v); }},
      {"multiKueue", [&](Value v) { read_multikueue(v, config); }},
      {"kferry", [&](Value v) { read_ours(v, config); }},
      {"featureGates", [&](Value v) { read_feature_gates(v, config); }},
      {"manageJobsWithoutQueueName", [&](Value v) { config.manages_unlabelled = v.flag(); }},
      {"waitForPodsReady", [&](Value v) { read_pods_ready(v, config.pods_ready); }},
      {"fairSharing", [&](Value v) { read_fair_sharing(v, config); }},
      {"admissionFairSharing",
       [&](Value v) { read_usage_sharing(v, config.usage_sharing.emplace()); }},
      {"resources", [&](Value v) { read_resources(v, config.resources); }},
      {"objectRetentionPolicies", [&](Value v) { read_retention(v, config); }},
      {"clientConnection", tuning_block({"qps", "burst"})},
      {"controller", tuning_block({"groupKindConcurrency", "cacheSyncTimeout"})},
      {"leaderElection", [&](Value v) { read_election(v, config.election); }},
      {"metrics", [&](Value v) { read_metrics(v, config.metrics); }},
      {"tls", [&](Value v) { read_tls(v, config.tls); }},
      {"visibilityServer", tuning_block({"bindAddress", "bindPort"})},
      {"pprofBindAddress", only_tunes},
  });
  if (root.json().at("featureGates.AdmissionFairSharing") == Json(false))
    config.usage_sharing.reset();
  read_kinds(root, config);
}

}  // namespace

bool Config::enables(std::string_view framework) const {
  return std::ranges::find(frameworks, framework) != frameworks.end();
}

bool Config::manages_namespace(std::string_view name, const StringMap& labels) const {
  if (managed_namespaces) return managed_namespaces->matches(labels);
  return name != "kube-system" && name != own_namespace;
}

std::optional<ConfigProblem> find_config_problem(const Json& content) {
  const YamlDocument document{.root = content};
  ConfigFindings findings;
  Config config;
  read_root(ConfigValue(document, findings), config);
  return findings.error;
}

Result<ParsedConfig> parse_config(std::string_view text) {
  const YamlDocument document = TRY(parse_yaml(text));
  ConfigFindings findings;
  Config config;
  read_root(ConfigValue(document, findings), config);
  if (findings.error) return invalid("{}", findings.error->text());
  return ParsedConfig{std::move(config), std::move(findings.warnings)};
}

}  // namespace kferry

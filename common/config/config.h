// The daemons' configuration file: Kueue's Configuration, plus the block `kferry`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/federation.h"
#include "common/api/quantity.h"
#include "common/api/selector.h"
#include "common/base/time.h"
#include "common/config/kind_description.h"
#include "common/config/scheduler_config.h"

namespace kferry {

struct ListenAddress {
  std::string host;  // Empty for all interfaces.
  uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};

enum class PodScheduledMirror { KeepGated, FollowOnceScheduled };

struct PodsReadyConfig {
  bool enabled = true;
  Duration timeout = 30min;
  std::optional<Duration> recovery_timeout;  // The timeout if absent; 0 for none.
  bool block_admission = false;
  // After a timeout, a Workload keeps the place that its creation gave it.
  bool keeps_place = false;
  std::optional<int64_t> backoff_limit;
  Duration backoff_base = 60s;
  Duration backoff_max = 1h;

  bool blocks_admission() const { return enabled && block_admission; }
  bool operator==(const PodsReadyConfig&) const = default;
};

struct Transformation {
  std::string input;
  bool replace = false;
  std::string multiply_by;
  std::map<std::string, Factor> outputs;

  bool operator==(const Transformation&) const = default;
};

struct ResourceConfig {
  std::vector<std::string> excluded_prefixes;
  std::vector<Transformation> transformations;
  bool ignore_undeclared = false;
  StringMap device_resources;  // By DeviceClass.

  bool operator==(const ResourceConfig&) const = default;
};

enum class FairStrategy { LessThanOrEqualToFinalShare, LessThanInitialShare };

// Admission fair sharing.
struct UsageSharingConfig {
  Duration half_life{};  // With 0, no usage is remembered.
  Duration sampling_interval = 5min;
  std::map<std::string, double> weights;  // By resource; 1 for the others.

  bool operator==(const UsageSharingConfig&) const = default;
};

struct ElectionConfig {
  bool enabled = true;
  // Kueue's, so that the two never act at once while one replaces the other.
  std::string lease_name = "c1f6bfd2.kueue.x-k8s.io";
  std::string lease_namespace;  // Empty for our own.
  Duration lease_duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;

  bool operator==(const ElectionConfig&) const = default;
};

// A program that a worker's kubeconfig may ask for credentials.
struct ExecPlugin {
  std::string name;     // The kubeconfig's `exec.command`.
  std::string command;  // What is run for it.
  // The kubeconfig's arguments must be these, or if more are allowed, begin with these.
  std::vector<std::string> args;
  bool allow_more_args = false;
  std::vector<std::string> allowed_env;  // The variables that the kubeconfig may set.

  bool operator==(const ExecPlugin&) const = default;
};

// The plugin that gives credentials for the ClusterProfiles which list a provider of this name.
struct AccessProvider {
  std::string name;
  Json exec;  // As a kubeconfig's `user.exec`.

  bool operator==(const AccessProvider&) const = default;
};

struct CredentialsConfig {
  std::string folder = "/etc/multikueue/kubeconfigs";
  std::vector<ExecPlugin> exec_plugins;
  std::vector<AccessProvider> access_providers;
  bool reads_profiles = true;

  bool operator==(const CredentialsConfig&) const = default;
};

struct MetricsConfig {
  std::optional<ListenAddress> address = ListenAddress{.port = 8443};
  // The file names the address, so that a daemon which cannot have it must not start.
  bool address_is_chosen = false;
  bool cluster_queue_resources = false;
  bool local_queues = true;
  std::optional<Selector> local_queue_selector;  // Absent for all.

  bool operator==(const MetricsConfig&) const = default;
};

// Of the requests for jobs' Pods that one replica has under way.
struct StreamLimits {
  int64_t per_user = 128;
  int64_t total = 1024;

  bool operator==(const StreamLimits&) const = default;
};

// Of the daemon's own servers. An empty list leaves the choice to OpenSSL.
struct TlsConfig {
  bool only_1_3 = false;
  std::vector<std::string> cipher_suites;  // For TLS 1.2, by IANA's names.
  std::vector<std::string> curves;

  bool operator==(const TlsConfig&) const = default;
};

struct Config {
  std::string own_namespace;
  ListenAddress webhook{.port = 9443};
  std::string webhook_secret;  // Empty for "<program>-webhook-cert".
  bool issues_certificate = true;
  TlsConfig tls;
  std::optional<ListenAddress> health = ListenAddress{.port = 8081};
  std::string liveness_path = "/healthz";
  std::string readiness_path = "/readyz";
  MetricsConfig metrics;
  StreamLimits streams;

  ElectionConfig election;

  std::vector<std::string> frameworks{"batch/job"};
  std::vector<KindDescription> custom_kinds;
  bool manages_unlabelled = false;  // Jobs without a queue name.
  std::vector<std::string> label_keys_to_copy;
  // Absent for all but kube-system and our own.
  std::optional<Selector> managed_namespaces;

  PodsReadyConfig pods_ready;
  ResourceConfig resources;
  std::vector<FairStrategy> fair_sharing;    // Empty if it is off.
  std::optional<Duration> keep_finished;     // For ever if absent.
  std::optional<Duration> keep_deactivated;  // The job of a Workload that we have deactivated.

  std::optional<UsageSharingConfig> usage_sharing;
  bool elastic_jobs = true;
  bool charges_claims = true;
  bool topology_aware = true;
  IgnoredResources ignored_resources;
  std::string scheduler_config_path;
  // Whether the cluster adds nodes on demand. If absent, whether an autoscaler is seen.
  std::optional<bool> autoscaled;
  Duration scale_up_timeout = 15min;  // 0 for none.
  bool deschedule_for_node_affinity = false;

  std::string origin = "multikueue";
  Duration worker_lost_timeout = 15min;
  // Where there is no policy.
  Dispatcher dispatcher = Dispatcher::AllAtOnce;
  int64_t incremental_step = 3;
  // Whether other dispatchers than BestFit also let only one worker preempt for a job.
  bool orchestrates_preemption = false;
  bool automates_quota = true;
  // With no more than this, a job's every pass looks at them all. Only tests set it.
  size_t few_workers = 16;
  Duration sweep_interval = 1min;  // 0 for never.
  CredentialsConfig credentials;
  PodScheduledMirror pod_scheduled = PodScheduledMirror::KeepGated;

  bool enables(std::string_view framework) const;
  bool manages_namespace(std::string_view name, const StringMap& labels) const;
  bool operator==(const Config&) const = default;
};

// What is wrong with one value of the file.
struct ConfigProblem {
  int line = 0;     // 0 if unknown.
  std::string key;  // Such as "integrations.frameworks[1]".
  std::string message;

  std::string text() const {
    return line == 0 ? message : fmt::format("line {}: {}: {}", line, key, message);
  }
};

struct ParsedConfig {
  Config config;
  std::vector<std::string> warnings;
};

// Errors and warnings name the line and the key.
Result<ParsedConfig> parse_config(std::string_view text);
// The first thing for which parse_config() would refuse a file with this content.
std::optional<ConfigProblem> find_config_problem(const Json& content);

}  // namespace kferry

// The daemons' configuration file: Kueue's Configuration, plus the block `kferry`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/selector.h"
#include "common/api/time.h"

namespace kferry {

struct ListenAddress {
  std::string host;  // Empty for all interfaces.
  uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};

enum class PodScheduledMirror { KeepGated, FollowOnceScheduled };

struct Config {
  std::string own_namespace;
  ListenAddress webhook{.port = 9443};
  std::string webhook_secret;  // Empty for "<program>-webhook-cert".
  std::optional<ListenAddress> health = ListenAddress{.port = 8081};
  std::string liveness_path = "/healthz";
  std::string readiness_path = "/readyz";

  std::vector<std::string> frameworks{"batch/job"};
  std::vector<std::string> label_keys_to_copy;
  // Absent for all but kube-system and our own.
  std::optional<Selector> managed_namespaces;

  std::string origin = "multikueue";
  Duration worker_lost_timeout = 15min;
  PodScheduledMirror pod_scheduled = PodScheduledMirror::KeepGated;

  bool enables(std::string_view framework) const;
  bool manages_namespace(std::string_view name, const StringMap& labels) const;
  bool operator==(const Config&) const = default;
};

struct ParsedConfig {
  Config config;
  std::vector<std::string> warnings;
};

// Errors and warnings name the line and the key.
Result<ParsedConfig> parse_config(std::string_view text);

}  // namespace kferry

// The readers of those blocks of the configuration file that config.cpp does not read itself.
#pragma once

#include "common/config/config.h"
#include "common/config/config_value.h"

namespace kferry {

// config_admission.cpp
void read_pods_ready(Value block, PodsReadyConfig& config);
void read_resources(Value block, ResourceConfig& config);
void read_fair_sharing(Value block, Config& config);
void read_usage_sharing(Value block, UsageSharingConfig& config);
void read_retention(Value block, Config& config);

// config_gates.cpp
void read_feature_gates(Value block, Config& config);

// config_tls.cpp
void read_tls(Value block, TlsConfig& config);

// config_federation.cpp
void read_multikueue(Value block, Config& config);
void read_election(Value block, ElectionConfig& config);
void read_credentials(Value block, CredentialsConfig& config);

// config_kinds.cpp fills in `frameworks` and `custom_kinds`. They depend on keys in three blocks,
// whose own readers pass them over with read_with_kinds.
void read_kinds(Value root, Config& config);
inline void read_with_kinds(Value /*value*/) {}

}  // namespace kferry

// How the hub reaches a worker, from the kubeconfig that its MultiKueueCluster names.
#pragma once

#include "common/api/federation.h"
#include "common/config/config.h"
#include "common/kube/credentials/kubeconfig.h"

namespace kferry::clusters {

struct ActiveCondition {
  bool active = false;
  std::string reason;
  std::string message;
};

// A mounted file changes by a swap of links, which is why it is polled.
constexpr Duration kKubeconfigFileInterval = 5s;

// `secret` and `profile` are what the cluster names, if that exists.
std::expected<kube::Credentials, ActiveCondition> credentials_of(const MultiKueueCluster& cluster,
                                                                 const Secret* secret,
                                                                 const ClusterProfile* profile,
                                                                 const Config& config);

}  // namespace kferry::clusters

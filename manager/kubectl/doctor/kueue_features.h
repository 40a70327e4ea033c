// The features of Kueue that a cluster uses and kferry lacks, to be known before a migration.
#pragma once

#include "common/api/federation.h"
#include "common/api/queues.h"
#include "common/api/workload.h"
#include "common/config/config.h"
#include "manager/kubectl/doctor/finding.h"

namespace kferry::kubectl {

struct KueueUse {
  std::string configuration;  // Kueue's own file, if it is installed.
  std::optional<Config> our_config;
  std::vector<Document> crds;
  std::vector<MultiKueueConfig> configs;
  std::vector<Workload> workloads;
};

Findings lacking_features(const KueueUse& use);

}  // namespace kferry::kubectl

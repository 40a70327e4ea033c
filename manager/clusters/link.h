// A connection to one worker under one set of credentials, with our copies as that worker has them.
#pragma once

#include "common/api/names.h"
#include "common/queueing/job_caches.h"

namespace kferry::clusters {

struct Link {
  Link(kube::Loop& loop, const std::string& name, const kube::Credentials& its_credentials,
       const Config& config)
      : credentials(its_credentials),
        cluster(loop, its_credentials, name, "kferry-manager"),
        // Selecting by origin means that an object which is not ours is never even seen.
        workloads(cluster, {.kind = &kinds::kWorkload,
                            .label = std::string(label::kOrigin),
                            .label_value = config.origin}),
        jobs(cluster, config, config.origin) {}

  const kube::Credentials credentials;
  kube::Cluster cluster;
  kube::Cache<Workload> workloads;
  queueing::JobCaches jobs;
  // Whatever works through this link, and so must go first.
  std::shared_ptr<void> user;
};

}  // namespace kferry::clusters

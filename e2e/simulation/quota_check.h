// Checks that no admission overdraws a queue, a cohort or a domain of the topology, and that Pods
// run where they were admitted.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "e2e/simulation/setting.h"

namespace kferry::simulation {

class QuotaCheck {
 public:
  QuotaCheck(Timeline& timeline, const Setting& setting) : timeline_(timeline), setting_(setting) {}

  // For a change of a Workload. `write` is null unless a daemon made it.
  void check(const FakeCluster& site, const FakeServer::Change& change, const Write* write);
  // The job of this work is started here, or given to a worker.
  void job_started(const FakeCluster& site, const std::string& work);
  void pod_started(const FakeCluster& site, const Json& pod);

 private:
  // Pods by domain.
  using Places = std::map<std::string, int64_t>;
  struct Grant {
    std::string flavor;
    std::string hubs_flavor;
    Places places;
  };

  std::vector<const Json*> holders_of_quota(const FakeCluster& site) const;
  void check_quota(const FakeCluster& site, const Json& admitted);
  void check_domains(const FakeCluster& site, const Json& admitted);
  void check_request(const FakeCluster& site, const Json& admitted);
  void remember(const FakeCluster& site, const FakeServer::Change& change);
  void check_flavor(const FakeCluster& site, const Json& pod, const Grant& grant);
  void check_place(const FakeCluster& site, const Json& pod, const Grant& grant);

  Timeline& timeline_;
  const Setting& setting_;
  // By site and UID: Workloads whose admission an earlier leader sent, and whose job has not
  // started. These alone may overdraw a queue, since nobody can keep such a write from landing.
  std::set<std::pair<std::string, std::string>> admitted_late_;
  // The latest, by site, work and the CPUs of one Pod, which tell a group's pod sets apart.
  std::map<std::tuple<std::string, std::string, int64_t>, Grant> grants_;
};

}  // namespace kferry::simulation

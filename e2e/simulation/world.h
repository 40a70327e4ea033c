// The clusters of one story, with their daemons and Kubernetes' controllers, wired together.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "e2e/simulation/daemon.h"
#include "e2e/simulation/group_owner.h"
#include "e2e/simulation/invariant_checker.h"
#include "e2e/simulation/kubernetes.h"

namespace kferry::simulation {

struct World {
  World(uint64_t seed, bool aloud);

  FakeCluster& hub() { return sites.front(); }
  FakeCluster& site(std::string_view name);
  FakeCluster& some_worker() { return site(timeline.random.pick(setting.workers)); }

  Timeline timeline;
  const Setting setting;
  std::deque<FakeCluster> sites;
  Network network;
  InvariantChecker invariants;
  std::deque<Kubernetes> controllers;
  std::deque<Daemon> daemons;
  std::map<std::string, GroupOwner> group_owners;  // By the id of their work.
  // Until when a site's API server refuses new jobs from the hub, as a policy might.
  std::map<std::string, Duration> forbidding_until;

 private:
  void add_site(const std::string& name);
  std::optional<kube::Response> admit(FakeCluster& site, Json& object);
  void record(const FakeCluster& site, const FakeServer::Change& change);
  void check_leadership(const Write& write);
};

}  // namespace kferry::simulation

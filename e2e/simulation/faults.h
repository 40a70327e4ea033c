// Decides what goes wrong in a story, and when.
#pragma once

#include "e2e/simulation/users.h"

namespace kferry::simulation {

class Faults {
 public:
  // None begins after this.
  static constexpr Duration kLastBegins = 45s;

  Faults(World& world, Users& users);

  // When the last one that has begun is over.
  Duration over_at() const { return over_at_; }

 private:
  // `cause` is the write that has just landed, if it is that which sets the fault off.
  void strike(const Write* cause);
  std::optional<Duration> outlive_sender(const Write& write);
  void hit_daemon(const Write* cause);
  void hit_site(const Write* cause);
  void partition(FakeCluster& worker);
  std::string_view some_kind_of_work();
  void lose_busy_node();
  void lose_node(FakeCluster& worker);
  Duration lasting(std::initializer_list<Duration> limits);
  void trouble(FakeCluster& site, Duration time);

  World& world_;
  Users& users_;
  Timeline& timeline_;
  Noise noise_;
  // Otherwise only the hub's daemons meet noise, which leaves the agents no excuse under Fence.
  bool noisy_for_agents_ = false;
  // Counts of writes. Races last milliseconds, and a fault that went by the clock would miss them.
  std::multiset<int64_t> triggers_;
  int64_t writes_ = 0;
  // The same for the one write, if any, whose sender dies while it is on its way.
  int64_t sends_until_crash_ = 0;
  Duration over_at_ = kLastBegins;
};

}  // namespace kferry::simulation

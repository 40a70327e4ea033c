// Whoever makes the Pods of a group on the hub, and replaces those that are lost.
#pragma once

#include <cstdint>
#include <vector>

#include "e2e/simulation/work.h"

namespace kferry::simulation {

class GroupOwner {
 public:
  GroupOwner(Timeline& timeline, FakeServer& hub, const Work& group);

  void notice(const FakeServer::Change& change);
  // It makes no more Pods.
  void stop() { stopped_ = true; }

  bool has_stopped() const { return stopped_; }
  bool has_finished() const;
  // A Pod is lost, and the group is not one whose Pods are replaced.
  bool stays_incomplete() const;

 private:
  struct Place {
    Key pod;
    int64_t made = 0;
  };

  void sync_soon();
  void sync();
  const Json& pod_in(const Place& place) const;
  bool is_lost(const Place& place) const;
  bool wants_pod(const Place& place) const;

  Timeline& timeline_;
  FakeServer& hub_;
  const Work& group_;
  std::vector<Place> places_;
  bool is_queued_ = false;
  bool stopped_ = false;
  bool workload_finished_ = false;
};

}  // namespace kferry::simulation

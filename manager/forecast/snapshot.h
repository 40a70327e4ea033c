// Takes the hub's part of a snapshot. It copies pointers, and so holds up dispatch only briefly.
#pragma once

#include "common/core/controllers.h"
#include "manager/fleet/forecast.h"

namespace kferry::forecast {

struct HubState {
  // Unpacks the Workloads, which is for the thread that needs them.
  fleet::Snapshot open() &&;

  fleet::Snapshot snapshot;
  std::vector<Cached<Workload>> workloads;
};

// On the loop that owns the controllers.
HubState snapshot_of(core::Controllers& core, const Config& config, WallTime now);

// The objects of a list, by their keys.
template <typename T>
std::map<Key, T> decode_all(const Json::Array& items) {
  std::map<Key, T> all;
  for (const Json& each : items) all.emplace(key_of(each), T::decode(each));
  return all;
}

}  // namespace kferry::forecast

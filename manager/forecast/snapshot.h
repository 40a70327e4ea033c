// Takes the hub's part of a snapshot. It copies pointers, and so holds up dispatch only briefly.
#pragma once

#include "common/core/controllers.h"
#include "manager/fleet/forecast.h"

namespace kferry::forecast {

// On the loop that owns the controllers.
fleet::Snapshot snapshot_of(core::Controllers& core, const Config& config, WallTime now);

// The objects of a list, by their keys.
template <typename T>
std::map<Key, T> decode_all(const Json::Array& items) {
  std::map<Key, T> all;
  for (const Json& each : items) all.emplace(key_of(each), T::decode(each));
  return all;
}

}  // namespace kferry::forecast

#include "common/fit/devices.h"

namespace kferry::fit {
namespace {

// No resource's name has a space.
constexpr std::string_view kDriverPrefix = "devices of ";

std::pair<std::pair<std::string, std::string>, int64_t> entry_for(const ResourceSlice& slice) {
  return {{slice.driver, slice.is_shared ? "" : slice.node}, slice.devices};
}

}  // namespace

void Devices::update(const Key& key, const DeviceClass* device_class) {
  classes_.erase(key.name);
  if (device_class != nullptr) classes_.emplace(key.name, *device_class);
}

bool Devices::update(const ResourceSlice* before, const ResourceSlice* after) {
  if (before != nullptr && after != nullptr && entry_for(*before) == entry_for(*after))
    return false;
  for (const auto& [slice, sign] : {std::pair{before, -1}, {after, 1}}) {
    if (slice == nullptr) continue;
    const auto [place, devices] = entry_for(*slice);
    counts_[place] += sign * devices;
    if (counts_[place] == 0) counts_.erase(place);
  }
  return true;
}

std::vector<std::string> Devices::classes_behind(std::string_view resource) const {
  std::vector<std::string> names;
  for (const auto& [name, each] : classes_) {
    if (each.extended_resource == resource) names.push_back(name);
  }
  return names;
}

Resources Devices::requests_for(const DeviceCounts& claimed) const {
  Resources requests;
  for (const auto& [name, count] : claimed) {
    if (const auto found = classes_.find(name);
        found != classes_.end() && !found->second.driver.empty())
      requests[std::string(kDriverPrefix) + found->second.driver] += Quantity::units(count);
  }
  return requests;
}

Quantity Devices::on_node(const std::string& node, std::string_view resource) const {
  if (resource.starts_with(kDriverPrefix))
    return of_driver(node, std::string(resource.substr(kDriverPrefix.size())));
  Quantity most;
  for (const auto& [name, each] : classes_) {
    if (each.extended_resource == resource) most = std::max(most, of_driver(node, each.driver));
  }
  return most;
}

Quantity Devices::of_driver(const std::string& node, const std::string& driver) const {
  if (driver.empty() || counts_.contains({driver, ""})) return Quantity::units(INT32_MAX);
  const auto found = counts_.find({driver, node});
  return Quantity::units(found != counts_.end() ? found->second : 0);
}

}  // namespace kferry::fit

// The most devices that each node could give to claims, going by ResourceSlices. CEL selectors are
// not evaluated, so a class counts as having all the devices of its driver.
#pragma once

#include "common/api/devices.h"
#include "common/api/quantity.h"

namespace kferry::fit {

class Devices {
 public:
  // A null object was deleted.
  void update(const Key& key, const DeviceClass* device_class);
  // Either may be null. Returns whether that changes anything.
  bool update(const ResourceSlice* before, const ResourceSlice* after);

  bool has_class(const std::string& name) const { return classes_.contains(name); }
  // The names of the classes that stand behind an extended resource.
  std::vector<std::string> classes_behind(std::string_view resource) const;
  // The claims as requests, for those resources that on_node() has.
  Resources requests_for(const DeviceCounts& claimed) const;
  // For a resource that the node does not list.
  Quantity on_node(const std::string& node, std::string_view resource) const;

 private:
  Quantity of_driver(const std::string& node, const std::string& driver) const;

  std::map<std::string, DeviceClass> classes_;
  // By driver and node. An empty node counts the driver's shared slices.
  std::map<std::pair<std::string, std::string>, int64_t> counts_;
};

}  // namespace kferry::fit

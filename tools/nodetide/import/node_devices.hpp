#pragma once

#include <algorithm>
#include <array>

#include "planning/templates/expected_devices.hpp"

namespace nodetide::importer {

// What a group's `node.devices` would say of nodes that publish these pools: one pool for each driver, without what is
// peculiar to this node.
inline std::vector<DevicePool> devices_like(const NodeName& name, DevicePools published) {
  const Node node{.name = name, .devices = share(NodeDevices{std::move(published)})};
  std::vector<DevicePool> merged;
  for (const Shared<DevicePool>& pool : typical_devices(std::array{&node})) {
    const auto known = std::ranges::find(merged, pool->driver, &DevicePool::driver);
    // Names are unique only within a pool.
    const std::string suffix = known != merged.end() ? pool->name : "";
    DevicePool& whole = known != merged.end() ? *known : merged.emplace_back(DevicePool{.driver = pool->driver});
    for (const auto& [set, counters] : pool->counter_sets) whole.counter_sets[set + suffix] = counters;
    for (const Device& device : pool->devices) {
      Device& copy = whole.devices.emplace_back(device);
      copy.name += suffix;
      copy.counters = {};
      for (const auto& [set, drawn] : device.counters) copy.counters[set + suffix] = drawn;
    }
  }
  return merged;
}

}  // namespace nodetide::importer

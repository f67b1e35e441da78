#pragma once

#include <span>

#include "planning/devices/catalog.hpp"

// The devices of nodes that do not exist yet, or have yet to publish them.
namespace nodetide {

using DevicePools = std::vector<Shared<DevicePool>>;

// What a new node like these would publish: the pools of the one with the most devices, without their taints, and with
// stand-ins for the values that are peculiar to that node.
DevicePools typical_devices(std::span<const Node* const> nodes);

// Adds the pools of each driver that `pools` has nothing of.
void add_missing_drivers(DevicePools& pools, std::span<const Shared<DevicePool>> more);
void add_missing_drivers(DevicePools& pools, const std::vector<DevicePool>& declared);

// Gives a new node the template's pools of each driver of which it has published fewer.
void expect_devices(Node& node, const Node& expected, const DeviceCatalog& catalog);

}  // namespace nodetide

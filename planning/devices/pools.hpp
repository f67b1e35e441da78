#pragma once

#include <span>

#include "messages/model/node.hpp"

namespace nodetide {

struct PublishedPool {
  Shared<DevicePool> pool;
  // Set if only this node can use it. Otherwise each device has its `reach`.
  NodeName node;
};

// From all the slices of one pool, in name order. There must be at least one.
PublishedPool assemble_pool(std::span<const DeviceSlice* const> slices);

// Whole GPUs: neither partitions of one, nor the devices of other kinds of driver.
std::int64_t count_gpus(const DevicePool& pool);

// The node's own pools. Empty if it has none.
std::span<const Shared<DevicePool>> pools_of(const Node& node);
// How many devices of this driver the node offers.
std::int64_t count_devices(const Node& node, std::string_view driver);
// Takes away its pools, and the extended resources that they served.
void strip_devices(Node& node);

// What allocations on this node call the pool.
std::string allocated_name(const DevicePool& pool, const NodeName& node);

}  // namespace nodetide

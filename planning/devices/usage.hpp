#pragma once

#include <span>

#include "messages/model/node.hpp"
#include "planning/devices/ledger.hpp"

namespace nodetide {

struct DeviceUsage {
  double share = 0;
  // The pool that it is about, or null.
  const DevicePool* pool = nullptr;
};

// The largest share that these pods hold of any of the node's own pools. Partitions count by their counters, shares by
// their capacity, and admin access not at all.
DeviceUsage device_usage(const Node& node, std::span<const Pod* const> pods, const DeviceLedger& ledger);

}  // namespace nodetide

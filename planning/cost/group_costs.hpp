#pragma once

#include <vector>
#include "messages/protocol/overview.hpp"
#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// The share of the node's allocatable resources, by their worth, that no pod requests.
double unrequested_share(const NodeState& node, double claimed = 0);

// For each group that has a price. A machine is paid for from when it is listed, unless it has failed or is stopped.
std::vector<GroupCost> group_costs(const Snapshot& snapshot);

}  // namespace nodetide

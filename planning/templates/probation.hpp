#pragma once

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// Planners put it on the future nodes of a group on probation. No real node can have it.
inline constexpr std::string_view probation_label = "~probation";

// A group is on probation from a failed scale-up until it next delivers a node.
bool is_on_probation(const GroupView& view, const GroupMemory& memory);

// Whether the shape's spread allows one more pod on this node only if groups on probation deliver their nodes.
bool relies_on_probation(Cluster& cluster, const PodShape& shape, const Node& node);

}  // namespace nodetide

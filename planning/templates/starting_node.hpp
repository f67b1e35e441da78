#pragma once

#include "planning/cluster/snapshot.hpp"

// Tells a new node that is still getting its labels and resources from one that has lost them.
namespace nodetide {

// What a new node is expected to be once it has started, or null if it lacks nothing.
Shared<Node> once_started(const NodeState& state, const NodeTemplate* node_template, const DeclaredNode& declared,
                          const Cluster& cluster, const Settings& settings);

// Whether the node has a new taint, is unready, or lacks a label or resource: compared with what it was when `working`,
// or if that is null, with what its pods needed in order to land.
bool has_lost_something(const NodeState& state, const Node* working);

}  // namespace nodetide

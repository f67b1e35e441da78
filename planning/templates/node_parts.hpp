#pragma once

#include <vector>

#include "planning/cluster/cluster.hpp"

// Comparing and merging the taints, labels and resources of nodes.
namespace nodetide {

bool has_taint(const std::vector<Taint>& taints, const Taint& taint);
// True if a pod on the node does not tolerate the taint, and so must have landed before it was added.
bool added_later(const Taint& taint, const NodeState& state);

// Each copies from `more` what the first argument has no value for.
void add_missing(Labels& labels, const Labels& more);
void add_missing(Resources& resources, const Resources& more);
void add_missing(Node& node, const Node& more);

}  // namespace nodetide

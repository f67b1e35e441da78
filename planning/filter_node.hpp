#pragma once

#include "planning/fit.hpp"

// The filters that look at one node alone. `check_locally` applies them all.
namespace nodetide::filters {

bool matches_node_affinity(const PodShape& shape, const Node& node);
// Null if the shape tolerates all that would keep it off.
const Taint* untolerated_taint(const PodShape& shape, const Node& node);
// For a rule that `check_locally` returned.
Rejection explain_locally(Rule rule, const PodShape& shape, const NodeState& node);

}  // namespace nodetide::filters

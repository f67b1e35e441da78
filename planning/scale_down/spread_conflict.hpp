#pragma once

#include <optional>
#include <vector>

#include "planning/cluster/scratch_cluster.hpp"

namespace nodetide {

// Drains are simulated one after another, but run at once. A pod of an earlier drain may have a place that its
// topology spread allows only while the `moved` pods are still on `node`. Returns why `node` must then wait.
std::optional<Reason> spread_conflict(const ScratchCluster& scratch, const NodeName& node,
                                      const std::vector<Shared<Pod>>& moved);

}  // namespace nodetide

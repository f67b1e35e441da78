#pragma once

#include "planning/cluster/fleet_shares.hpp"
#include "planning/cluster/projected_cluster.hpp"
#include "planning/cluster/totals.hpp"

namespace nodetide {

// What is used of the limits that a new node counts against.
struct LimitUsage {
  Totals totals;
  ShareTotals shares;

  // One more node of the group.
  void add(const GroupView& view);
  // Adds to `totals` what the snapshot's nodes do not show yet: machines without a node, and GPUs still to appear.
  void add_arriving(const Snapshot& snapshot, const ProjectedCluster& projected);
};

}  // namespace nodetide

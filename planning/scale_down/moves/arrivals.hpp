#pragma once

#include <optional>
#include <set>
#include <vector>
#include "planning/scale_down/moves/move.hpp"

namespace nodetide {

// How the new nodes of a move stand.
struct Arrivals {
  std::vector<NodeName> ready;
  std::vector<GroupNodes> to_come;
  std::optional<Reason> failure;
};

using ClaimedMachines = std::set<std::pair<GroupId, MachineId>>;

ClaimedMachines claimed_machines(const std::vector<Move>& moves);

// Machines have no mark of what they were bought for. So a move claims the first that its groups list after it began,
// and that no other move has claimed.
Arrivals follow_arrivals(Move& move, ClaimedMachines& claimed, const Snapshot& snapshot, const Settings& settings,
                         Time now);

}  // namespace nodetide

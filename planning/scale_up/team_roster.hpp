#pragma once

#include "planning/cluster/demand.hpp"

namespace nodetide {

// A demand whose pods can be placed first, and the demands that required affinity ties to it.
struct Roster {
  struct Follower {
    Demand* demand = nullptr;
    // The leader, or a follower earlier in the list.
    const Demand* follows = nullptr;
  };

  Demand* leader = nullptr;
  std::vector<Follower> followers;
};

// A demand is on one roster at most.
std::vector<Roster> find_rosters(std::vector<Demand>& demands, const Cluster& cluster);

}  // namespace nodetide

#pragma once

#include <string>
#include <vector>

#include "messages/protocol/overview.hpp"

namespace nodetide::plan {

// What a group costs for an hour, in whole units of the user's currency.
struct HourlyCost {
  GroupId group;
  double now = 0;
  // The part of `now` that no pod requests.
  double unrequested = 0;
  // What the plan would add to it, or take away.
  double change = 0;
  NODETIDE_STORED_RECORD(HourlyCost, "HourlyCost", (group, "group"), (now, "now"), (unrequested, "unrequested"),
                         (change, "change"));
};

// For each group that has a price, and has machines or would get some. `changes` is in nodes.
std::vector<HourlyCost> hourly_costs(const Overview& overview, const std::vector<GroupNodes>& changes);

// A table with a total, and an empty line before it. Nothing if there are no costs.
std::string cost_table(const std::vector<HourlyCost>& costs);

}  // namespace nodetide::plan

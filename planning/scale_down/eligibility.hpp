#pragma once

#include <optional>
#include <set>

#include "planning/scale_down/removal.hpp"

// Rules that exclude a node from scale-down before any method considers it.
namespace nodetide {

// Nodes that are being removed, by nodetide or anything else.
std::set<NodeName> departing_nodes(const std::vector<Removal>& removals, const Snapshot& snapshot);

Reason promised_to_move();

// Why this member's node stays, whatever its pods do.
std::optional<Reason> ineligibility(const Node& node, const GroupView& view, const Member& member,
                                    const Commitments& commitments, const Snapshot& snapshot, const Settings& settings,
                                    Time now);

}  // namespace nodetide

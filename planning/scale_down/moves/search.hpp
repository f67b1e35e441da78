#pragma once

#include <span>
#include "planning/scale_down/moves/search_ground.hpp"

namespace nodetide {

// The two searches enter their moves in the ground's book, and note in `memory` why the other nodes have none.

// For nodes that are too old or retired: one move each, as far as the budgets allow. False if its work ran out.
bool find_mandated_moves(SearchGround& ground, std::span<const Disruption> replaceable, MoveMemory& memory);

// For savings. A large cluster takes several calls, between which `memory.unexamined` is not empty.
void find_consolidations(SearchGround& ground, std::span<const Disruption> replaceable,
                         std::span<const PlannedMove> earlier, MoveMemory& memory);

// How much it counts against a saving that this pod is moved. A replica with no priority counts as 1.
double disruption_weight(const Pod& pod, const Drain& drain, const Snapshot& snapshot);

}  // namespace nodetide

#pragma once

#include <vector>
#include "planning/scale_down/moves/move_book.hpp"

namespace nodetide {

// As yet without an id or reservations.
Removal removal_for(const Disruption& disruption, Time now);

// Reserves room for the move's pods beside the removals that have begun, and adds it to `starts`. Returns why not.
std::optional<Reason> begin_move(const CheckedMove& move, DrainSimulation& simulation, std::vector<MoveStart>& starts,
                                 Time now);

}  // namespace nodetide

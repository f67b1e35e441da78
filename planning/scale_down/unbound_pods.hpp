#pragma once

#include "planning/scale_down/removal.hpp"

// What pods without a node have a claim to, and no removal may take.
namespace nodetide {

// They take their room whatever a removal has planned, so they are served first. Also fills in `awaited`.
void promise_room_to_unbound_pods(Commitments& commitments, const Snapshot& snapshot, const Settings& settings,
                                  Time now);

// Fills in `binding`.
void note_bindings(Commitments& commitments, const Snapshot& snapshot, const Settings& settings);

}  // namespace nodetide

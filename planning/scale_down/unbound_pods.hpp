#pragma once

#include "planning/scale_down/removal.hpp"

// Room that unbound pods need, and that scale-down must leave to them.
namespace nodetide {

// The scheduler places them regardless of any drain plan, so they get room first. Also fills in `awaited` and
// `unplaced`.
void promise_room_to_unbound_pods(Commitments& commitments, const Snapshot& snapshot, const Settings& settings,
                                  Time now);

// Fills in `binding`.
void note_bindings(Commitments& commitments, const Snapshot& snapshot, const Settings& settings);

}  // namespace nodetide

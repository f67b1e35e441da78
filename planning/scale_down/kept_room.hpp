#pragma once

#include "planning/scale_down/removal.hpp"

namespace nodetide {

// The room of requests, buffers and headroom. Needs the commitments' `unplaced`, and brings their deadline forward.
KeptRoom find_kept_room(Commitments& commitments, const Snapshot& snapshot, const Settings& settings, Time now);

}  // namespace nodetide

#pragma once

#include <span>
#include "planning/scale_down/moves/move_review.hpp"

namespace nodetide {

// Whether a pod that the move has just evicted may still be getting its new place.
bool is_settling(const Move& move, const std::vector<Removal>& removals, const Snapshot& snapshot, Time now);

// Lets the pods of a draining move go in the order of `eviction_rank`, a size at a time, and no more than a quarter of
// any workload at once. The others are listed as held.
void release_waves(Move& move, std::span<const Inspection> nodes, bool settling, const ReviewContext& context);

}  // namespace nodetide

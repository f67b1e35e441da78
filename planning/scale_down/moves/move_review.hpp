#pragma once

#include <vector>
#include "planning/scale_down/eviction_pacing.hpp"
#include "planning/scale_down/removal.hpp"

namespace nodetide {

// What a review of the removals under way works on.
struct ReviewContext {
  Commitments& commitments;
  std::vector<Evictee>& evictees;
  const Snapshot& snapshot;
  const Settings& settings;
  Time now;
};

// Checks the removals that are part of a move. Invariant 12: no pod leaves until the move's new nodes are ready and its
// plan has been checked again. Anything that goes wrong before that undoes all of it.
void review_moves(std::vector<Move>& moves, std::vector<Removal>& removals, const ReviewContext& context);

}  // namespace nodetide

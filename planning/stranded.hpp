#pragma once

#include <map>

#include "planning/removal.hpp"

namespace nodetide {

// Backs off each shape whose drain led to a purchase, and forgets old backoffs. Otherwise the same pods could be
// evicted and bought for, round after round, under steady demand.
void note_stranded(std::map<Digest, Backoff>& stranded, const std::vector<Removal>& removals, const Snapshot& snapshot,
                   const ShrinkSettings& settings, Time now);

// A pod landed on the node in mid-drain. Backs off the drained shapes that the deletion taint does not keep away.
void note_returned(std::map<Digest, Backoff>& stranded, const Removal& removal, const ShrinkSettings& settings,
                   Time now);

}  // namespace nodetide

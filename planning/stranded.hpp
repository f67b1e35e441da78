#pragma once

#include <map>

#include "planning/removal.hpp"

namespace nodetide {

// Backs off each shape whose drain led to a purchase, and forgets old backoffs. Otherwise the same pods could be
// evicted and bought for, round after round, under steady demand.
void note_stranded(std::map<Digest, Backoff>& stranded, const std::vector<Removal>& removals, const Snapshot& snapshot,
                   const ShrinkSettings& settings, Time now);

}  // namespace nodetide

#pragma once

#include <span>

#include "planning/scale_up/candidate_group.hpp"

namespace nodetide {

// Whether one of these real pods lacks a node only because of a limit that spans groups, and that empty nodes use up.
// Spare room then gives way: scale-down keeps none, and scale-up buys none.
bool spare_room_must_yield(Pods unplaced, std::span<const CandidateGroup> candidates, LimitUsage usage,
                           const Snapshot& snapshot, const Settings& settings);

}  // namespace nodetide

#pragma once

#include <span>

#include "planning/capacity/buffers.hpp"

namespace nodetide {

// How each buffer and each group's headroom stands, from a plan's verdicts on foreseen pods.
std::vector<RoomSummary> summarize_spare_room(std::span<const SizedBuffer> buffers,
                                              std::span<const PodVerdict> verdicts, const Snapshot& snapshot,
                                              const Settings& settings, Time now);

}  // namespace nodetide

#pragma once

#include "actors/reporter/reporter_message.hpp"

namespace nodetide {

// Joins a snapshot with the planners' latest findings. `time` and the planners' times are left for the caller.
Overview make_overview(const Snapshot& snapshot, const ScaleUpReport& scale_up, const ScaleDownReport& scale_down,
                       const Settings& settings, Time now);

}  // namespace nodetide

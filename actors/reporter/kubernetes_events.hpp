#pragma once

#include <vector>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// The Events that upstream would write for this decision, under upstream's reasons. `snapshot` supplies uids and
// bounds, and may be empty.
std::vector<WriteEvent> events_for(const Decision& decision, const Snapshot& snapshot, const Settings& settings);

WriteEvent not_triggered_event(const PodRef& pod, const Reason& reason, Time now);

}  // namespace nodetide

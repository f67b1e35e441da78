#pragma once

#include "planning/scale_down/scale_down_plan.hpp"

namespace nodetide {

// How long a pod that has been moved is left alone, and the first pause after a move was undone.
inline Duration rest_after_move(const GroupPolicy& policy) { return policy.unneeded_time + policy.delay_after_add; }

// A node of a move stays after all. If no pod has left yet, the whole move is called off. The pause before the next try
// doubles each time, so that no mistake is bought again and again.
void note_move_undone(ScaleDownMemory& memory, const Removal& removal, const Reason& why, const Snapshot* snapshot,
                      const Settings& settings, Time now);

// Notes which workloads the drains have taken pods from, and forgets what is long past.
void note_moved_pods(ScaleDownMemory& memory, Time now);

}  // namespace nodetide

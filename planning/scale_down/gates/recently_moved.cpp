#include <algorithm>
#include "planning/scale_down/gates/gates.hpp"
#include "planning/scale_down/moves/setbacks.hpp"

namespace nodetide::gates {

// No saving is worth moving a pod again at once. Any new pod of a workload that was just drained counts as moved.
std::optional<Reason> recently_moved(const Disruption& disruption, const GateInput& input) {
  if (disruption.reason.cause != Cause::Consolidated) return std::nullopt;
  const auto& moved = input.memory.move_memory.moved;
  const Duration rest = rest_after_move(disruption.candidate->policy);
  for (const Shared<Pod>& pod : disruption.candidate->drain().moving) {
    if (input.now >= pod->created + rest) continue;
    const auto drained = moved.find(mover_id(*pod->shape));
    if (drained == moved.end() || input.now >= drained->second + rest) continue;
    return Reason{Cause::RecentlyMoved, "pod " + pod->id().text() + " has just been moved",
                  std::min(pod->created, drained->second) + rest};
  }
  return std::nullopt;
}

}  // namespace nodetide::gates

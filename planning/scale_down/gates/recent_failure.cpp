#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {

// The node recently failed to drain, or drains of pods like its own are backed off.
std::optional<Reason> recent_failure(const Disruption& disruption, const GateInput& input) {
  const ScaleDownMemory& memory = input.memory;
  const std::vector<Shared<Pod>>& moving = disruption.candidate->drain().moving;
  if (const auto failure = memory.resting.find(disruption.candidate->node().name); failure != memory.resting.end()) {
    // Once the pod that had no place is gone, there is nothing left to simulate. A move may bring it a place.
    if (failure->second.cause != Cause::NoPlaceForPod || (!moving.empty() && !disruption.replaceable))
      return failure->second;
  }
  const auto& setbacks = memory.move_memory.node_setbacks;
  if (const auto setback = setbacks.find(disruption.candidate->node().name);
      disruption.replaceable && setback != setbacks.end() && setback->second.active(input.now))
    return setback->second.reason;
  for (const Shared<Pod>& pod : moving) {
    // Each surge gives a workload a new shape.
    const bool surges = disruption.candidate->drain().surges_for(*pod);
    const auto stranded = memory.stranded.find(surges ? Digest(mover_id(*pod->shape).value) : pod->shape->digest);
    if (stranded != memory.stranded.end() && stranded->second.active(input.now)) return stranded->second.reason;
  }
  return std::nullopt;
}

}  // namespace nodetide::gates

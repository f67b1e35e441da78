#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {

// A pod that must not be evicted.
std::optional<Reason> blocking_pod(const Disruption& disruption, const GateInput& /*input*/) {
  return disruption.candidate->drain().blocker;
}

// A pod that will leave by itself.
std::optional<Reason> finishing_pod(const Disruption& disruption, const GateInput& /*input*/) {
  return disruption.candidate->drain().wait;
}

}  // namespace nodetide::gates

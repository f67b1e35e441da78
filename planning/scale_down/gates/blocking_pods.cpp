#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {
namespace {

// Another drain would only wait for the same successor again.
std::optional<Reason> stuck_successor(const Drain& drain, const GateInput& input) {
  for (const Shared<Pod>& pod : drain.moving) {
    if (!drain.surges_for(*pod)) continue;
    for (const Pod* other : input.snapshot.replicas.unready_of(workload_id(*pod->shape).value_or(WorkloadId()))) {
      if (other->deleted || input.now < other->created + replica_patience) continue;
      return Reason{Cause::SuccessorNotReady, "pod " + pod->id().text() + " has a successor that does not turn ready"};
    }
  }
  return std::nullopt;
}

}  // namespace

// A pod that must not be evicted.
std::optional<Reason> blocking_pod(const Disruption& disruption, const GateInput& input) {
  const Drain& drain = disruption.candidate->drain();
  return drain.blocker ? drain.blocker : stuck_successor(drain, input);
}

// A pod that will leave by itself.
std::optional<Reason> finishing_pod(const Disruption& disruption, const GateInput& /*input*/) {
  return disruption.candidate->drain().wait;
}

}  // namespace nodetide::gates

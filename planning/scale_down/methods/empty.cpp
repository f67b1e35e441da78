#include "planning/scale_down/methods/methods.hpp"

namespace nodetide {

std::optional<Disruption> propose_empty(const Candidate& candidate) {
  // DaemonSet pods alone can put a node above the threshold.
  if (candidate.utilization.too_high() || !candidate.drain().moving.empty()) return std::nullopt;
  return Disruption{&candidate, {Cause::Empty, "it is empty"}, candidate.policy.unneeded_time};
}

}  // namespace nodetide

#include "planning/scale_down/methods/methods.hpp"

namespace nodetide {

std::optional<Disruption> propose_underused(const Candidate& candidate) {
  if (candidate.utilization.too_high() || candidate.drain().moving.empty()) return std::nullopt;
  // The reason is shown only once the drain has been simulated.
  return Disruption{&candidate,
                    {Cause::Underused, candidate.utilization.text() + ", and its pods fit elsewhere"},
                    candidate.policy.unneeded_time};
}

}  // namespace nodetide

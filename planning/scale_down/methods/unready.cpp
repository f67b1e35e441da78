#include "planning/scale_down/methods/methods.hpp"

namespace nodetide {

std::optional<Disruption> propose_unready(const Candidate& candidate) {
  if (!candidate.is_unready() || candidate.utilization.too_high()) return std::nullopt;
  return Disruption{
      &candidate, {Cause::Unready, "it is unready"}, candidate.policy.unready_time, Cause::NotUnreadyLongEnough};
}

}  // namespace nodetide

#include "planning/scale_down/methods/methods.hpp"

namespace nodetide {

// Any node may be part of a saving. The search says which are, and what they save.
std::optional<Disruption> propose_consolidated(const Candidate& candidate) {
  if (!candidate.policy.consolidate || candidate.is_unready()) return std::nullopt;
  return Disruption{.candidate = &candidate,
                    .reason = {Cause::Consolidated},
                    .wait = candidate.policy.unneeded_time,
                    .replaceable = true};
}

}  // namespace nodetide

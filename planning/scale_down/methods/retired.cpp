#include "planning/scale_down/methods/methods.hpp"

namespace nodetide {

std::optional<Disruption> propose_retired(const Candidate& candidate) {
  if (!candidate.group().retired || candidate.is_unready()) return std::nullopt;
  return Disruption{.candidate = &candidate, .reason = {Cause::Retired, "its group is retired"}, .replaceable = true};
}

}  // namespace nodetide

#pragma once

#include <array>
#include <optional>

#include "planning/scale_down/disruption.hpp"

namespace nodetide {

// Says whether a node should go, and why. Whether it can go, and when, is for the gates. Each method has a file in this
// folder, and a row in the table below.
using ScaleDownMethod = std::optional<Disruption> (*)(const Candidate&);

std::optional<Disruption> propose_unready(const Candidate& candidate);
std::optional<Disruption> propose_empty(const Candidate& candidate);
std::optional<Disruption> propose_underused(const Candidate& candidate);

// For each node, the first method that proposes a disruption wins.
inline constexpr auto scale_down_methods = std::to_array<ScaleDownMethod>({
    propose_unready,
    propose_empty,
    propose_underused,
});

}  // namespace nodetide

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

std::optional<Disruption> propose_retired(const Candidate& candidate);
std::optional<Disruption> propose_expired(const Candidate& candidate);
std::optional<Disruption> propose_consolidated(const Candidate& candidate);

// These may have the node replaced. The first that proposes wins, if the search then finds a move for the node.
// Otherwise the table above decides.
inline constexpr auto replacement_methods = std::to_array<ScaleDownMethod>({
    propose_retired,
    propose_expired,
    propose_consolidated,
});

// When the node will be too old, if its group has a limit.
std::optional<Time> expiry_of(const Candidate& candidate);

}  // namespace nodetide

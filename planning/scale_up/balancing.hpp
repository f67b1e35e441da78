#pragma once

#include "planning/cluster/group_view.hpp"

namespace nodetide {

// Whether new nodes of two groups are interchangeable, apart from where they are.
bool similar(const NodeTemplate& left, const NodeTemplate& right, const BalanceSettings& settings);

// Equal for any two templates that are similar, so that most pairs need no comparing.
Digest similarity_key(const NodeTemplate& node_template, const BalanceSettings& settings);

}  // namespace nodetide

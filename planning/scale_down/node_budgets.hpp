#pragma once

#include <optional>
#include "planning/cluster/group_view.hpp"

namespace nodetide {

// What a group's `budgets` allow just now for one cause of removal.
struct NodeAllowance {
  // How many of its nodes may be leaving at once. No value if no budget applies.
  std::optional<int> nodes;
  // When the window of the strictest budget closes.
  std::optional<Time> until;

  [[nodiscard]] Reason spent() const;
};

NodeAllowance node_allowance(const GroupView& view, Cause cause, Time now);

// Where no budget applies, a group has one move at a time, and more only while they take at most this many nodes.
int default_move_allowance(const GroupView& view);

// When a window of one of the group's budgets next opens or closes.
std::optional<Time> next_budget_change(const Group& group, Time now);

}  // namespace nodetide

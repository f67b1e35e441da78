#include "planning/scale_down/node_budgets.hpp"

#include <algorithm>
#include "messages/model/text.hpp"

namespace nodetide {
namespace {

int percent_of_nodes(const GroupView& view, int percent) { return (view.counts.registered() * percent + 99) / 100; }

}  // namespace

Reason NodeAllowance::spent() const {
  if (nodes == 0) return {Cause::NodeBudgetSpent, "its group's budget lets no node go", until};
  return {Cause::NodeBudgetSpent,
          "it waits its turn: its group's budget lets " + counted(nodes.value_or(0), "node") + " go at a time"};
}

NodeAllowance node_allowance(const GroupView& view, Cause cause, Time now) {
  NodeAllowance allowance;
  for (const NodeBudget& budget : view.group->budgets) {
    if (!budget.reasons.empty() && std::ranges::count(budget.reasons, cause) == 0) continue;
    const int nodes = budget.percent ? percent_of_nodes(view, budget.nodes) : budget.nodes;
    if (allowance.nodes && *allowance.nodes <= nodes) continue;
    const std::optional<Time> until = budget.schedule ? budget.schedule->open_until(now) : std::nullopt;
    if (until || !budget.schedule) allowance = {nodes, until};
  }
  return allowance;
}

int default_move_allowance(const GroupView& view) { return percent_of_nodes(view, 10); }

std::optional<Time> next_budget_change(const Group& group, Time now) {
  std::optional<Time> next;
  for (const NodeBudget& budget : group.budgets) {
    if (!budget.schedule) continue;
    const std::optional<Time> closes = budget.schedule->open_until(now);
    keep_earliest(next, closes ? closes : budget.schedule->next_opening(now));
  }
  return next;
}

}  // namespace nodetide

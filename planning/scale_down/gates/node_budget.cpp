#include <algorithm>
#include <map>
#include "planning/scale_down/gates/gates.hpp"
#include "planning/scale_down/node_budgets.hpp"

namespace nodetide::gates {
namespace {

// The `budgets` of the group ConfigMap. Nodes count against them whoever is removing them, and for whatever reason.
class NodeBudgetGate : public Gate {
 public:
  explicit NodeBudgetGate(const GateInput& input) : input_(input) {
    for (const NodeName& node : input.departing) {
      if (const Membership* membership = input.snapshot.memberships.find(node)) ++leaving_[membership->group].all;
    }
    for (const Removal& removal : input.memory.removals) {
      if (removal.move && !removal.ended) ++leaving_[removal.group].in_moves;
    }
  }

  std::optional<Reason> hold(const Disruption& disruption) override {
    const GroupView& view = disruption.candidate->view;
    if (view.group->budgets.empty() && !disruption.replaceable) return std::nullopt;
    const auto in_group = [&](const Candidate* node) { return &node->view == &view; };
    const auto needed = disruption.move != nullptr ? std::ranges::count_if(disruption.move->nodes, in_group) : 1;
    const Leaving& leaving = leaving_[view.group->id];
    const NodeAllowance& allowance = allowance_for(view, disruption.reason.cause);
    if (allowance.nodes)
      return leaving.all + needed <= *allowance.nodes ? std::nullopt : std::optional(allowance.spent());
    if (!disruption.replaceable || leaving.in_moves == 0 || leaving.in_moves + needed <= default_move_allowance(view))
      return std::nullopt;
    return Reason{Cause::NodeBudgetSpent,
                  "it waits its turn: with no budget given, a tenth of its group is replaced at a time"};
  }

  void admit(const Disruption& disruption) override {
    Leaving& leaving = leaving_[disruption.candidate->group().id];
    ++leaving.all;
    leaving.in_moves += disruption.replaceable ? 1 : 0;
  }

 private:
  struct Leaving {
    int all = 0;
    int in_moves = 0;
  };

  const NodeAllowance& allowance_for(const GroupView& view, Cause cause) {
    const auto [entry, added] = allowances_.try_emplace({view.group->id, cause});
    if (!added) return entry->second;
    keep_earliest(input_.deadline, next_budget_change(*view.group, input_.now));
    return entry->second = node_allowance(view, cause, input_.now);
  }

  const GateInput& input_;
  std::map<GroupId, Leaving> leaving_;
  std::map<std::pair<GroupId, Cause>, NodeAllowance> allowances_;
};

}  // namespace

// With no schedule it never ends. So the node counts as needed: it is not marked, and takes the pods of others.
std::optional<Reason> zero_node_budget(const Disruption& disruption, const GateInput& /*input*/) {
  const auto forbids = [&](const NodeBudget& budget) {
    return budget.nodes == 0 && !budget.schedule &&
           (budget.reasons.empty() || std::ranges::count(budget.reasons, disruption.reason.cause) > 0);
  };
  if (std::ranges::none_of(disruption.candidate->group().budgets, forbids)) return std::nullopt;
  return NodeAllowance{.nodes = 0}.spent();
}

std::unique_ptr<Gate> node_budget(const GateInput& input) { return std::make_unique<NodeBudgetGate>(input); }

}  // namespace nodetide::gates

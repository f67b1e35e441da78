#include "test/simulation/checker/node_budget_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide::checking {
namespace {

bool fires_at(const Schedule& schedule, Time minute) {
  Time local = minute;
  for (const ZoneOffset& offset : schedule.offsets) local = offset.from <= minute ? minute + offset.ahead : local;
  const auto day = std::chrono::floor<std::chrono::days>(local);
  const std::chrono::year_month_day date(day);
  const auto has = [](std::uint64_t field, auto value) { return (field >> static_cast<unsigned>(value) & 1U) != 0; };
  const Cron& cron = schedule.opens;
  const bool by_date = has(cron.days, date.day());
  const bool by_weekday = has(cron.weekdays, std::chrono::weekday(day).c_encoding());
  return has(cron.minutes, (local - day) / 1min % 60) && has(cron.hours, (local - day) / 1h) &&
         has(cron.months, date.month()) && (cron.either_day ? by_date || by_weekday : by_date && by_weekday);
}

bool is_in_window(const Schedule& schedule, Time time) {
  for (Time minute = std::chrono::floor<std::chrono::minutes>(time); time < minute + schedule.length; minute -= 1min) {
    if (fires_at(schedule, minute)) return true;
  }
  return false;
}

bool covers_cause(const NodeBudget& budget, Cause cause) {
  return budget.reasons.empty() || std::ranges::count(budget.reasons, cause) > 0;
}

std::int64_t nodes_allowed(const View& view, const Group& group, const NodeBudget& budget) {
  const auto nodes = std::ranges::count_if(
      group.machines, [&](const Machine& machine) { return view.nodes.contains(NodeName(machine.node_key)); });
  return budget.percent ? (nodes * budget.nodes + 99) / 100 : budget.nodes;
}

}  // namespace

void NodeBudgetRules::witness(const simulated::Happening& happening) {
  const auto* issued = std::get_if<simulated::Issued>(&happening);
  const Action* action = issued != nullptr ? &issued->command->action : nullptr;
  if (const auto* announce = std::get_if<Announce>(action)) take_decision(announce->decision);
  if (const auto* undo = std::get_if<UndoRemoval>(action)) begun_.erase(undo->node);
  // Allowance: after a crash, only the taints show which removals are under way.
  if (std::holds_alternative<simulated::Started>(happening) || std::holds_alternative<simulated::Crashed>(happening))
    begun_.clear();
}

void NodeBudgetRules::take_decision(const Decision& decision) {
  if (decision.act == Act::UndoRemoval || decision.act == Act::RemoveNode) begun_.erase(decision.node);
  if (decision.act != Act::BeginRemoval || decision.advice) return;
  const Shared<Node>* node = context_.view().nodes.find(decision.node);
  // One that a new leader goes on with was judged when it began.
  if (node == nullptr || (*node)->marks.intent) return;
  begun_[decision.node] = decision.reason.cause;
  context_.judge(3, decision_beats, [&](const View& view) { return overdraft(view, decision); });
}

std::string NodeBudgetRules::overdraft(const View& view, const Decision& decision) const {
  const Group* group = view.group(decision.group);
  if (group == nullptr) return "";
  for (const NodeBudget& budget : group->budgets) {
    const auto leaving = std::ranges::count_if(group->machines, [&](const Machine& machine) {
      const Shared<Node>* node = view.nodes.find(NodeName(machine.node_key));
      if (node == nullptr) return false;
      // Allowance: of removals that begin together, those that the budget does not limit may have been decided last.
      const auto begun = begun_.find((*node)->name);
      return (*node)->marks.deletion_taint || (begun != begun_.end() && covers_cause(budget, begun->second));
    });
    // Allowance: a window that has opened since the view's heartbeat may have done so after the decision.
    const bool open = !budget.schedule || (is_in_window(*budget.schedule, view.last_beat) &&
                                           is_in_window(*budget.schedule, context_.process_now()));
    const std::int64_t allowed = nodes_allowed(view, *group, budget);
    if (!open || !covers_cause(budget, decision.reason.cause) || leaving <= allowed) continue;
    return fmt::format("with {}, {} nodes of {} are leaving, past its budget of {}", decision.node.value, leaving,
                       group->id.value, allowed);
  }
  return "";
}

bool is_out_of_budget(const View& view, const Group& group, Cause cause) {
  const auto leaving = std::ranges::count_if(group.machines, [&](const Machine& machine) {
    return machine.deleting && view.nodes.contains(NodeName(machine.node_key));
  });
  return std::ranges::any_of(group.budgets, [&](const NodeBudget& budget) {
    return !budget.schedule && covers_cause(budget, cause) && leaving >= nodes_allowed(view, group, budget);
  });
}

}  // namespace nodetide::checking

#include "test/simulation/checker/move_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "test/simulation/checker/preference.hpp"

namespace nodetide::checking {
namespace {

bool is_closed_for(const View& view, const NodeName& name, MoveId move) {
  const Shared<Node>* node = view.nodes.find(name);
  if (node == nullptr) return false;
  const NodeMarks& marks = (*node)->marks;
  return marks.deletion_taint && marks.intent && marks.intent->move && marks.intent->move->id == move;
}

bool shows_move(const View& view, MoveId move) {
  return std::ranges::any_of(view.nodes, [&](const auto& entry) { return is_closed_for(view, entry.first, move); });
}

}  // namespace

void MoveRules::witness(const simulated::Happening& happening) {
  if (const auto* issued = std::get_if<simulated::Issued>(&happening)) take_command(issued->command->action);
  if (std::holds_alternative<simulated::Taken>(happening)) note_machines();
  // Allowance: a new planner finds only the taints, and may go on with a move whose machines have come after all.
  const auto* crashed = std::get_if<simulated::Crashed>(&happening);
  if (std::holds_alternative<simulated::Started>(happening) ||
      (crashed != nullptr && crashed->actor.role == Role::ScaleDown)) {
    for (Followed& move : moves_) move.failed = false;
  }
}

void MoveRules::note_machines() {
  const View& view = context_.view();
  for (const auto& [id, known] : view.groups) {
    for (const Machine& machine : known.group->machines) {
      Sighting& sighting = machines_.try_emplace(machine.id, Sighting{id, context_.world.now()}).first->second;
      if (sighting.was_ready) continue;
      const Shared<Node>* node = view.nodes.find(NodeName(machine.node_key));
      sighting.was_ready = node != nullptr && (*node)->ready;
    }
  }
}

void MoveRules::take_command(const Action& action) {
  std::visit(Overloaded{[&](const BeginRemoval& removal) { begin(removal); },
                        [&](const EvictPods& order) { check_loss(order.removal, order.node); },
                        [&](const SurgePod& order) { check_loss(order.removal, order.node); },
                        [&](const RemoveMachines& removal) {
                          for (const Departure& each : removal.departures) check_deletion(each);
                        },
                        [&](const UndoRemoval& undo) {
                          if (Followed* move = move_of(undo.removal)) move->reopened.insert(undo.node);
                        },
                        [&](const Announce& announce) { take_decision(announce.decision); }, [](const auto&) {}},
             action);
}

void MoveRules::take_decision(const Decision& decision) {
  if (decision.act != Act::UndoRemoval || decision.reason.cause != Cause::ReplacementFailed) return;
  for (Followed& move : moves_)
    move.failed = move.failed || is_closed_for(context_.view(), decision.node, move.intent.id);
}

void MoveRules::begin(const BeginRemoval& removal) {
  if (!removal.intent.move) return;
  const MoveIntent& intent = *removal.intent.move;
  auto move = std::ranges::find(moves_, intent.id, [](const Followed& each) { return each.intent.id; });
  if (move == moves_.end()) {
    // Allowance: nothing marks a machine as a move's, so it goes by the time, on the clock of whoever began it.
    move =
        moves_.insert(move, {.intent = intent, .earliest_arrival = intent.began - context_.offset - context_.slack()});
    for (const View* view : context_.recent_views(decision_beats)) move->first_views.push_back(*view);
    for (const GroupNodes& added : intent.additions) move->unbought[added.group] += added.count;
  }
  move->old_nodes[removal.node] = removal.intent.group;
  positions_[removal.intent.id] = static_cast<std::size_t>(move - moves_.begin());
}

MoveRules::Followed* MoveRules::move_of(RemovalId removal) {
  const auto position = positions_.find(removal);
  return position != positions_.end() ? &moves_[position->second] : nullptr;
}

void MoveRules::check_loss(RemovalId removal, const NodeName& node) {
  Followed* move = move_of(removal);
  if (move == nullptr) return;
  if (move->failed) context_.violate(12, "node " + node.value + " was drained although its replacement had failed");
  if (std::exchange(move->has_lost_pods, true)) return;
  check_ranking(*move);
  check_arrivals(*move, node);
  context_.judge(12, decision_beats, [&](const View& view) {
    const std::string flaw = flaw_in_plan(*move, view);
    return flaw.empty() ? "" : fmt::format("node {} was drained although {}", node.value, flaw);
  });
}

// Its pods need no places: the edge refuses a node that has any, and the command may have waited long for its group.
void MoveRules::check_deletion(const Departure& departure) {
  Followed* move = move_of(departure.removal);
  if (move == nullptr) return;
  check_ranking(*move);
  check_arrivals(*move, departure.node);
}

// Allowance: a new node that has been ready has come. If it fails later, what counts is whether the pods have places.
void MoveRules::check_arrivals(const Followed& move, const NodeName& node) {
  for (const GroupNodes& added : move.intent.additions) {
    const auto ready = std::ranges::count_if(machines_, [&](const auto& entry) {
      const Sighting& machine = entry.second;
      return machine.group == added.group && machine.was_ready &&
             machine.first + std::chrono::abs(context_.offset) >= move.earliest_arrival &&
             !move.old_nodes.contains(NodeName(entry.first.value));
    });
    if (ready >= added.count) continue;
    context_.violate(12, fmt::format("node {} was drained with {} of its {} new nodes of {} ready", node.value, ready,
                                     added.count, added.group.value));
  }
}

std::string MoveRules::flaw_in_plan(const Followed& move, const View& view) const {
  std::set<NodeName> closed;
  for (const auto& [node, group] : move.old_nodes) {
    if (move.reopened.contains(node)) continue;
    if (is_closed_for(view, node, move.intent.id)) {
      closed.insert(node);
    } else if (view.nodes.contains(node)) {
      return "node " + node.value + " of its move was not closed";
    }
  }
  return removals_.has_places(view, closed) ? "" : "the pods of its move do not all have places";
}

// Only once it has bought or evicted something is it certain that all its old nodes have been named.
void MoveRules::check_ranking(Followed& move) {
  if (std::exchange(move.ranked, true) || move.intent.cause != Cause::Consolidated) return;
  std::map<GroupId, int> removed;
  for (const auto& [node, group] : move.old_nodes) ++removed[group];
  for (const GroupNodes& added : move.intent.additions) removed[added.group] -= added.count;
  const auto is_better = [&](const View& view) { return is_better_without(context_, view, removed); };
  if (std::ranges::any_of(move.first_views, is_better)) return;
  context_.violate(
      13, fmt::format("the consolidation of node {} makes the cluster no better", move.old_nodes.begin()->first.value));
}

int MoveRules::unbought(const View& view, const GroupId& group) const {
  int count = 0;
  for (const Followed& move : moves_) {
    const auto left = move.unbought.find(group);
    if (left != move.unbought.end() && left->second > 0 && shows_move(view, move.intent.id)) count += left->second;
  }
  return count;
}

void MoveRules::note_bought(const std::vector<const View*>& views, const GroupId& group, int count) {
  for (Followed& move : moves_) {
    const int taken = std::min(count, move.unbought[group]);
    const auto shows_it = [&](const View* view) { return shows_move(*view, move.intent.id); };
    if (taken <= 0 || std::ranges::none_of(views, shows_it)) continue;
    move.unbought[group] -= taken;
    count -= taken;
    check_ranking(move);
  }
}

}  // namespace nodetide::checking

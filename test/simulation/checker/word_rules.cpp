#include "test/simulation/checker/word_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide::checking {

void WordRules::witness(const simulated::Happening& happening) {
  std::visit(Overloaded{[&](const simulated::Taken& taken) { take_events(taken.events); },
                        [&](const simulated::Issued& issued) { take_command(*issued.command); },
                        [&](const simulated::Started&) { memory_ = {}; },
                        [&](const simulated::Crashed& crashed) { take_crash(crashed.actor.role); },
                        [&](const simulated::Called& called) {
                          const auto* read = std::get_if<simulated::GroupRead>(&called.call);
                          if (read != nullptr && read->reading) note_leaving_nodes(read->reading->group);
                        },
                        [&](const simulated::Change& change) {
                          if (const auto* group = change.is<Group>()) note_leaving_nodes(*group);
                        },
                        [](const auto&) {}},
             happening);
}

void WordRules::note_leaving_nodes(const Group& group) {
  for (const Machine& machine : group.machines) {
    if (machine.deleting || (machine.mark != Mark::None && group.alive() > group.target)) left_.insert(machine.id);
    if (machine.deleting && machine.mark == Mark::None) lost_unmarked_.insert(group.id);
  }
}

void WordRules::take_crash(Role role) {
  // Allowance: a core that has lost its view has no removals to hold until it has loaded it again.
  if (role == Role::Cluster) {
    memory_.whole_until.reset();
    const std::size_t sources = context_.view().sources.size();
    for (std::size_t index = 0; index < sources; ++index) memory_.awaiting_resync.insert(static_cast<Source>(index));
  }
  // Allowance: the message on which the reporter crashes is lost.
  if (role == Role::Reporter) {
    memory_.muted_at = context_.view().beats;
    memory_.holding = true;
    for (const auto& [word, beat] : std::exchange(memory_.owed, {})) memory_.announced.insert(word);
  }
}

void WordRules::take_events(const std::vector<Event>& events) {
  for (const Event& event : events) {
    const auto* result = std::get_if<CommandResult>(&event);
    if (result != nullptr && result->outcome != Outcome::Done && result->reason.cause == Cause::None) {
      context_.violate(10, "a command of " + result->command.issuer.text() + " was refused with no reason");
    }
    const auto* changed = std::get_if<SourceChanged>(&event);
    if (changed != nullptr && changed->state == SourceState::Loading) memory_.awaiting_resync.erase(changed->source);
  }
  const View& view = context_.view();
  const auto is_beat = [](const Event& event) { return std::holds_alternative<Heartbeat>(event); };
  if (std::ranges::any_of(events, is_beat)) ++memory_.turns;
  std::erase_if(memory_.owed, [&](const auto& entry) {
    const auto& [word, beat] = entry;
    if (memory_.turns - beat <= decision_beats) return false;
    context_.violate(
        10, fmt::format("a command for {} came with no decision of kind {}", word.second, name_of(word.first)));
    return true;
  });
  const bool whole = std::ranges::all_of(view.sources, [](SourceState state) { return state == SourceState::Live; });
  const bool blind = !view.is_live(Source::Pods) || !view.is_live(Source::Nodes) || !view.is_live(Source::Groups);
  if (memory_.whole_until ? !blind : whole && memory_.awaiting_resync.empty()) memory_.whole_until = memory_.turns;
  if (blind && !memory_.holding && memory_.whole_until && memory_.turns - *memory_.whole_until > decision_beats + 1) {
    context_.violate(9, "the view has gone stale, and nodetide has not said so");
    memory_.whole_until.reset();
  }
}

void WordRules::require_announced(Act act, const std::string& subject) {
  const Word word{act, subject};
  if (memory_.muted_at >= context_.view().beats - decision_beats) memory_.announced.insert(word);
  if (!memory_.announced.contains(word)) memory_.owed.try_emplace(word, memory_.turns);
}

// The group's generation in the oldest view that the resize may be based on, or zero.
std::int64_t WordRules::generation_behind(const Resize& resize) const {
  for (const View& view : context_.views) {
    const Group* known = view.group(resize.group);
    if (known != nullptr && known->target == resize.from) return known->generation;
  }
  return 0;
}

void WordRules::take_command(const Command& command) {
  if (command.deadline > command.id.issued + command_lifetime)
    context_.violate(8, "a command stays valid for too long");
  // A decision about a group's size covers one command, and one about a node covers its whole removal.
  const auto once = [&](Act act, const GroupId& group) {
    require_announced(act, group.value);
    memory_.announced.erase({act, group.value});
  };
  std::visit(Overloaded{[&](const Announce& announce) { take_decision(announce.decision); },
                        [&](const Publish& publish) { memory_.overview = publish.overview; },
                        [&](const Resize& resize) {
                          once(resize.to > resize.from ? Act::Grow : Act::GiveBack, resize.group);
                          if (resize.to > resize.from)
                            memory_.generations[{resize.group, resize.to}] = generation_behind(resize);
                        },
                        [&](const RemoveMachines& removal) {
                          const auto unnamed = [](const Departure& departure) { return departure.node.empty(); };
                          if (std::ranges::any_of(removal.departures, unnamed)) once(Act::GiveBack, removal.group);
                        },
                        [&](const BeginRemoval& begin) {
                          require_announced(Act::BeginRemoval, begin.node.value);
                          left_.erase(begin.intent.machine);
                        },
                        [&](const EvictPods& order) { require_announced(Act::BeginRemoval, order.node.value); },
                        [&](const SurgePod& order) { require_announced(Act::BeginRemoval, order.node.value); },
                        [&](const UndoRemoval& undo) { require_announced(Act::UndoRemoval, undo.node.value); },
                        [](const auto&) {}},
             command.action);
}

void WordRules::take_decision(const Decision& decision) {
  // Allowance: starting to manage a group is neither an action nor a refusal, so it needs no cause.
  if ((decision.reason.cause == Cause::None && decision.act != Act::TakeUpGroup) || decision.reason.detail.empty()) {
    context_.violate(10, fmt::format("a decision of kind {} has no reason", name_of(decision.act)));
  }
  if (decision.act == Act::RestartActor && decision.reason.detail.find(simulated::staged_crash) == std::string::npos) {
    context_.violate(0, decision.reason.detail);
  }
  const Word word{decision.act, decision.node.empty() ? decision.group.value : decision.node.value};
  if (memory_.owed.erase(word) == 0 || !decision.node.empty()) memory_.announced.insert(word);
  if (decision.group.empty() && (decision.act == Act::HoldRemovals || decision.act == Act::ResumeRemovals)) {
    memory_.holding = decision.act == Act::HoldRemovals;
  }
  if (decision.act == Act::HoldRemovals && decision.reason.cause == Cause::WrongMachineRemoved) {
    // Allowance: a machine that somebody else deletes just then cannot be told from one that the provider took.
    context_.barred.insert(decision.group);
    if (!lost_unmarked_.contains(decision.group))
      context_.violate(6, decision.group.value + " is said to have deleted the wrong machine, but has not");
  }
  if (context_.world.cloud.has(decision.group)) check_success(decision);
}

void WordRules::check_success(const Decision& decision) {
  if (decision.act != Act::Grown && decision.act != Act::RemoveNode) return;
  const Group group = context_.world.cloud.read(decision.group).group;
  note_leaving_nodes(group);
  if (decision.act == Act::Grown && group.generation == memory_.generations[{group.id, decision.to}]) {
    context_.violate(8, group.id.value + " is said to have grown, but its target has not changed");
  }
  const MachineId machine(decision.node.value);
  if (decision.act == Act::RemoveNode && group.find(machine) != nullptr && !left_.contains(machine)) {
    context_.violate(8, "node " + decision.node.value + " is said to be removed, but its machine never began to go");
  }
}

std::string WordRules::unexplained() const {
  if (!memory_.overview) return "nodetide has published no overview";
  const Overview& overview = *memory_.overview;
  std::set<Uid> explained;
  for (const PodVerdict& verdict : *overview.pods) {
    for (const PodRef& pod : verdict.pods) {
      if (verdict.reason.cause != Cause::None) explained.insert(pod.uid);
    }
  }
  for (const Shared<Pod>& pod : context_.world.objects.list<Pod>(Source::Pods)) {
    const bool refused = pod->scheduling == Scheduling::Unschedulable;
    if (refused && !explained.contains(pod->uid))
      return "there is no reason why pod " + pod->id().text() + " is pending";
  }
  for (const Shared<Node>& node : context_.world.objects.list<Node>(Source::Nodes)) {
    const auto verdict = std::ranges::find(*overview.nodes, node->name, &NodeVerdict::node);
    if (verdict == overview.nodes->end() || verdict->reason.cause == Cause::None)
      return "there is no reason why node " + node->name.value + " stays";
  }
  return "";
}

}  // namespace nodetide::checking

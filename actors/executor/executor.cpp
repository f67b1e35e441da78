#include "actors/executor/executor.hpp"

#include <map>
#include <mutex>

#include "actors/executor/group_gate.hpp"
#include "actors/executor/node_gate.hpp"
#include "providers/refusal.hpp"
#include "support/log.hpp"

namespace nodetide {

struct Executor::State {
  State(ClusterAccess& cluster_access, Provider& group_provider, const Clock& edge_clock, Settings all_settings,
        std::function<Epoch()> epoch_in_force)
      : cluster(cluster_access),
        provider(group_provider),
        clock(edge_clock),
        settings(std::move(all_settings)),
        epoch(std::move(epoch_in_force)),
        nodes(cluster, clock, settings.expendable_below) {}

  // A removal that this process began.
  struct Begun {
    RemovalId id;
    // Its machine may carry a mark, so an undo has to ask the provider.
    bool offered = false;
    // It is being undone without the provider, so it must never be offered.
    bool undoing = false;
  };

  CallGuard call_guard(std::string lane, Epoch claimed, Time deadline) const {
    return {std::move(lane), [this, claimed, deadline] {
              if (claimed.empty() || epoch() != claimed) throw Refusal(Cause::WrongEpoch, "this is not the leader");
              if (clock.now() > deadline) throw Refusal(Cause::DeadlinePassed, "the command came too late");
            }};
  }

  GroupGate& gate(const GroupId& id) {
    const std::lock_guard lock(mutex);
    return gates.try_emplace(id, id, provider, clock).first->second;
  }

  Time in_charge_since(Epoch claimed) {
    const std::lock_guard lock(mutex);
    if (std::exchange(last_epoch, claimed) != claimed) epoch_began = clock.now();
    return epoch_began;
  }

  std::optional<CommandResult> recall(const CommandId& id) {
    const std::lock_guard lock(mutex);
    const auto found = answered.find(id);
    return found != answered.end() ? std::optional(found->second) : std::nullopt;
  }

  // A repeat gets the first answer. Past its deadline it is refused anyway, and can be forgotten.
  void remember(const CommandResult& result, Time deadline) {
    const std::lock_guard lock(mutex);
    for (; !expiries.empty() && expiries.begin()->first < clock.now(); expiries.erase(expiries.begin())) {
      answered.erase(expiries.begin()->second);
    }
    answered[result.command] = result;
    expiries.emplace(deadline, result.command);
  }

  void begin_removal(const BeginRemoval& removal, const CallGuard& call_guard) {
    gate(removal.intent.group).require_shrinkable(call_guard);
    {
      const std::lock_guard lock(mutex);
      if (begun[removal.node].id != removal.intent.id) begun[removal.node] = {.id = removal.intent.id};
    }
    nodes.taint(removal, call_guard);
  }

  // Returns whether this process began the removal.
  bool offer(const Departure& departure) {
    const std::lock_guard lock(mutex);
    const auto found = begun.find(departure.node);
    if (found == begun.end() || found->second.id != departure.removal) return false;
    if (found->second.undoing) throw Refusal(Cause::Interrupted, "its removal is being undone");
    return found->second.offered = true;
  }

  CommandResult remove_machines(const RemoveMachines& removal, Time since, const CallGuard& call_guard) {
    const ShownSize shown =
        gate(removal.group).remove(removal, since, call_guard, [&](const auto& departure, const auto& machine) {
          try {
            const bool begun_here = offer(departure);
            nodes.last_look(departure, machine, call_guard);
            return begun_here;
          } catch (Refusal& refusal) {
            const Cause cause = refusal.result().reason.cause;
            if (cause == Cause::WrongEpoch || cause == Cause::DeadlinePassed) throw;
            throw std::move(refusal).about(machine.id);
          }
        });
    const std::lock_guard lock(mutex);
    for (const Departure& departure : removal.departures) begun.erase(departure.node);
    return {.generation = shown.generation, .target = shown.target};
  }

  // True if the provider has never heard of this removal, and now never will.
  bool withdraw(const UndoRemoval& undo) {
    const std::lock_guard lock(mutex);
    const auto found = begun.find(undo.node);
    if (found == begun.end() || found->second.id != undo.removal || found->second.offered) return false;
    return found->second.undoing = true;
  }

  bool began(const UndoRemoval& undo) {
    const std::lock_guard lock(mutex);
    const auto found = begun.find(undo.node);
    return found != begun.end() && found->second.id == undo.removal;
  }

  void undo_removal(const UndoRemoval& undo, Time since, const CallGuard& call_guard) {
    // A removal that got no further than its taint is undone even while the provider is out of reach.
    const std::optional<RemovalIntent> intent = withdraw(undo) ? std::nullopt : nodes.intent_of(undo, call_guard);
    if (intent) {
      gate(intent->group).release(intent->machine, began(undo), since, call_guard, [&] {
        nodes.untaint(undo, call_guard);
      });
    } else {
      nodes.untaint(undo, call_guard);
    }
    const std::lock_guard lock(mutex);
    if (const auto found = begun.find(undo.node); found != begun.end() && found->second.id == undo.removal) {
      begun.erase(found);
    }
  }

  std::vector<EvictionResult> evict(const EvictPods& command, const CallGuard& call_guard) {
    const Node node = nodes.require_tainted(command.node, command.removal, call_guard);
    if (node.marks.intent) gate(node.marks.intent->group).require_shrinkable(call_guard);
    return nodes.evict(command, call_guard);
  }

  void write_status(const WriteStatus& status, const CommandId& id, const CallGuard& call_guard) {
    if (id < last_status) throw Refusal(Cause::Unexpected, "a newer status has been written");
    last_status = id;
    cluster.write_status(status, call_guard);
  }

  CommandResult perform(const Command& command) {
    const bool report =
        std::holds_alternative<WriteEvent>(command.action) || std::holds_alternative<WriteStatus>(command.action);
    const CallGuard pass = call_guard(report ? "" : lane_of(command), command.epoch, command.deadline);
    pass.check();
    if (settings.dry_run) throw Refusal(Cause::DryRun, "this is a dry run");
    const Time since = in_charge_since(command.epoch);
    CommandResult result;
    std::visit(Overloaded{[&](const Resize& resize) { result.generation = gate(resize.group).resize(resize, pass); },
                          [&](const RemoveMachines& removal) { result = remove_machines(removal, since, pass); },
                          [&](const ReleaseMachine& release) {
                            gate(release.group).release(release.machine, false, since, pass, [] {});
                          },
                          [&](const MarkIdle& mark) { nodes.mark_idle(mark, pass); },
                          [&](const BeginRemoval& removal) { begin_removal(removal, pass); },
                          [&](const UndoRemoval& undo) { undo_removal(undo, since, pass); },
                          [&](const EvictPods& pods) { result.evictions = evict(pods, pass); },
                          [&](const WriteStatus& status) { write_status(status, command.id, pass); },
                          [&](const WriteEvent& event) { cluster.write_event(event, pass); }, [](const auto&) {}},
               command.action);
    return result;
  }

  ClusterAccess& cluster;
  Provider& provider;
  const Clock& clock;
  const Settings settings;
  const std::function<Epoch()> epoch;
  NodeGate nodes;
  // Only the status lane uses it.
  CommandId last_status;

  // Never held during a call.
  std::mutex mutex;
  std::map<GroupId, GroupGate> gates;
  std::map<NodeName, Begun> begun;
  std::map<CommandId, CommandResult> answered;
  std::multimap<Time, CommandId> expiries;
  Epoch last_epoch;
  Time epoch_began;
};

Executor::Executor(ClusterAccess& cluster, Provider& provider, const Clock& clock, Settings settings,
                   std::function<Epoch()> epoch)
    : state_(std::make_unique<State>(cluster, provider, clock, std::move(settings), std::move(epoch))) {}

Executor::~Executor() = default;

std::string Executor::lane_of(const Command& command) {
  return std::visit(
      []<class A>(const A& action) -> std::string {
        if constexpr (requires { action.group; })
          return "group/" + action.group.value;
        else if constexpr (requires { action.node; })
          return "node/" + action.node.value;
        else if constexpr (std::is_same_v<A, WriteStatus>)
          return "status";
        else if constexpr (std::is_same_v<A, WriteEvent>)
          return "events";
        else
          return "";
      },
      command.action);
}

std::optional<CommandResult> Executor::execute(const Command& command) {
  if (lane_of(command).empty()) return std::nullopt;
  if (std::optional<CommandResult> earlier = state_->recall(command.id)) return earlier;
  CommandResult result;
  try {
    result = state_->perform(command);
  } catch (const Refusal& refusal) {
    result = refusal.result();
  } catch (const CallError& error) {
    result = {.outcome = Outcome::Failed, .reason = {Cause::CallFailed, error.what()}};
  } catch (const std::exception& error) {
    result = {.outcome = Outcome::Unknown, .reason = {Cause::CallFailed, error.what()}};
  }
  if (std::holds_alternative<WriteEvent>(command.action)) {
    if (result.outcome != Outcome::Done) log::debug("an event was not written", {{"error", result.reason.detail}});
    return std::nullopt;
  }
  result.command = command.id;
  state_->remember(result, command.deadline);
  return result;
}

void Executor::undo_removals(Time deadline) {
  std::vector<UndoRemoval> undos;
  {
    const std::lock_guard lock(state_->mutex);
    for (const auto& [node, begun] : state_->begun) {
      // Those that need no provider go first, so that a hanging one cannot use up the time.
      undos.insert(begun.offered ? undos.end() : undos.begin(), UndoRemoval{node, begun.id});
    }
  }
  const Epoch epoch = state_->epoch();
  for (const UndoRemoval& undo : undos) {
    // This process may be stopping because it has evicted itself; its successor must not land on the same node.
    if (undo.node == state_->settings.own_node) continue;
    try {
      const CallGuard call_guard = state_->call_guard("node/" + undo.node.value, epoch, deadline);
      state_->undo_removal(undo, state_->in_charge_since(epoch), call_guard);
    } catch (const std::exception& error) {
      log::warn("a removal is left to the next leader", {{"node", undo.node.value}, {"why", error.what()}});
    }
  }
}

}  // namespace nodetide

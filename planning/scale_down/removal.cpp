#include "planning/scale_down/removal.hpp"

#include <algorithm>
#include <set>

#include "planning/scale_down/eviction_pacing.hpp"
#include "planning/scale_down/unbound_pods.hpp"

namespace nodetide {
namespace {

// Keeps the room of evicted pods whose replacements have not been created yet.
void promise_room_to_replacements(const Removal& removal, Commitments& commitments, const Snapshot& snapshot) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  FlatMap<Digest, int> missing;
  for (const auto& [shape, before] : removal.population) missing[shape] = before - population_of(shape, snapshot);
  for (const auto& [pod, place] : removal.reservations) {
    if (is_still_on(node, *pod) || missing[pod->shape->digest]-- <= 0) continue;
    commitments.drain_simulation.promise_anywhere(pod, place);
    if (const Time* evicted = removal.released.find(pod->uid)) commitments.replicas.await_replacement(*pod, *evicted);
  }
}

std::optional<Reason> objection_to(const Removal& removal, const NodeState* node, const Snapshot& snapshot) {
  if (node == nullptr || node->node->uid != removal.uid) return Reason{Cause::TaintLifted, "the node no longer exists"};
  const GroupView* view = snapshot.view(removal.group);
  const Member* member = view != nullptr ? view->find(removal.machine) : nullptr;
  if (member == nullptr || member->node != removal.node)
    return Reason{Cause::GroupGone, "it is no longer in a managed group"};
  if (std::optional<Reason> bar = scale_down_blocker(*view, snapshot.status(removal.group).memory)) return bar;
  if (std::optional<Reason> ban = removal_ban(*node->node)) return ban;
  if (std::optional<Reason> ban = upkeep_ban(*view->group->find(removal.machine))) return ban;
  if (member->machine_state != MachineState::Leaving && view->group->target <= view->group->min_size) {
    return Reason{Cause::GroupAtMinimum, "its group is at its minimum size"};
  }
  if (!snapshot.healthy) return snapshot.removal_hold;
  return std::nullopt;
}

void renew_reservations(Removal& removal, const std::vector<Reservation>& fresh, const Snapshot& snapshot) {
  for (const Reservation& reservation : fresh) {
    const auto known =
        std::ranges::find(removal.reservations, reservation.pod->uid, [](const Reservation& r) { return r.pod->uid; });
    if (known != removal.reservations.end()) {
      *known = reservation;
      continue;
    }
    removal.reservations.push_back(reservation);
    const Digest shape = reservation.pod->shape->digest;
    removal.population[shape] = std::max(removal.population[shape], population_of(shape, snapshot));
  }
}

RemovalCheck check_removal(Removal& removal, Commitments& commitments, std::vector<Evictee>& evictees,
                           const Snapshot& snapshot, const Settings& settings, Time now) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  RemovalCheck removal_check{.removal = removal.id,
                             .valid_until = snapshot.fresh_until,
                             .objection = objection_to(removal, node, snapshot),
                             .pause = snapshot.removal_hold};
  if (removal_check.objection || removal.inherited) return removal_check;
  const NodeMarks& marks = node->node->marks;
  removal_check.tainted = marks.deletion_taint && marks.intent && marks.intent->id == removal.id;
  removal_check.ready = node->node->ready;
  removal_check.deletion_delayed = node->node->deletion_delayed;
  removal_check.pods = node->pods;

  Drain drain = assess_drain(*node, snapshot, settings, now);
  if (!drain.blocker && drain.wait && drain.wait->cause == Cause::AwaitingCompletion) drain.blocker = drain.wait;
  if (!drain.blocker && !removal.drains && !drain.moving.empty()) {
    drain.blocker = Reason{Cause::NodeOccupied, "pod " + drain.moving.front()->id().text() + " has landed on it"};
  }
  removal_check.objection = drain.blocker;
  if (removal_check.objection) return removal_check;

  const DrainSimulation::Moves moves =
      commitments.drain_simulation.vacate(removal.node, drain.moving, removal.reservations);
  removal_check.objection = moves.failure;
  renew_reservations(removal, moves.reservations, snapshot);
  if (const auto binding = commitments.binding.find(removal.node); binding != commitments.binding.end())
    removal_check.hesitation = binding->second;
  if (!removal_check.objection) {
    for (const Shared<Pod>& pod : drain.moving) evictees.push_back({&removal, commitments.removal_check.size(), pod});
  }

  if (const auto shortage = DisruptionBudgetLedger(snapshot).shortage(drain.moving))
    removal_check.hesitation = shortage->reason;
  commitments.budgets.spend(drain.moving);
  const GroupView& view = *snapshot.view(removal.group);
  if (!removal.was_cordoned && snapshot.status(removal.group).memory.grown > removal.began) {
    const std::optional<Reason> resting = cooldown(GroupMemory{.grown = snapshot.status(removal.group).memory.grown},
                                                   GroupPolicy(settings, view.group->options), false, now);
    if (resting) removal_check.hesitation = resting;
  }
  return removal_check;
}

}  // namespace

bool is_still_on(const NodeState* node, const Pod& pod) {
  const auto is_it = [&](const Shared<Pod>& other) { return other->uid == pod.uid && !other->deleted; };
  return node != nullptr && std::ranges::any_of(node->pods, is_it);
}

int population_of(Digest shape, const Snapshot& snapshot) {
  const auto unbound = std::ranges::count_if(
      snapshot.unbound, [&](const auto& entry) { return entry.second.pod->shape->digest == shape; });
  return snapshot.cluster.placed(shape) + static_cast<int>(unbound);
}

Commitments review_removals(std::vector<Removal>& removals, const Snapshot& snapshot, const Settings& settings,
                            Time now) {
  std::set<NodeName> leaving;
  for (const Removal& removal : removals) {
    if (!removal.ended) leaving.insert(removal.node);
  }
  Commitments commitments{DrainSimulation(snapshot, leaving, now), DisruptionBudgetLedger(snapshot),
                          ReplicaGuard(snapshot, now)};
  note_bindings(commitments, snapshot, settings);
  promise_room_to_unbound_pods(commitments, snapshot, settings, now);
  for (const Removal& removal : removals) promise_room_to_replacements(removal, commitments, snapshot);
  std::vector<Evictee> evictees;
  for (Removal& removal : removals) {
    if (!removal.ended)
      commitments.removal_check.emplace_back(removal.node,
                                             check_removal(removal, commitments, evictees, snapshot, settings, now));
    if (removal.ended || commitments.removal_check.back().second.objection)
      count_evictions_in_flight(removal, commitments, snapshot);
  }
  pace_evictions(std::move(evictees), commitments, settings, now);
  for (Removal& removal : removals) {
    const bool held = !removal.ended && commitments.waiting.contains(removal.node);
    removal.held_since = held ? std::optional(removal.held_since.value_or(now)) : std::nullopt;
  }
  return commitments;
}

}  // namespace nodetide

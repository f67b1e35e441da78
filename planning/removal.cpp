#include "planning/removal.hpp"

#include <algorithm>

#include "planning/outlook.hpp"

namespace nodetide {
namespace {

// Unbound pods take their room whatever a removal has planned, so they are served first.
void charge_unbound_pods(Commitments& commitments, const Snapshot& snapshot, const Settings& settings, Time now) {
  if (snapshot.unbound.empty()) return;
  const UnansweredByGroup none;
  Outlook outlook(snapshot, none, settings, now);
  Gathering gathering;
  for (const auto& [id, unbound] : snapshot.unbound) {
    const Pod& pod = *unbound.pod;
    if (outlook.is_nominated(pod)) {
      commitments.relocation.charge(pod.nominated, unbound.pod);
    } else if (!pod.shape->daemon && pod.shape->priority >= settings.expendable_below) {
      gathering.add(unbound);
    }
  }
  std::vector<Demand> demands = gathering.take();
  outlook.absorb(demands, [&](const Host& host, Pods placed) {
    if (!host.registered) return;
    const Pod& first = *placed.front();
    const NodeState& real = *snapshot.cluster.find(host.name());
    const bool relies_on_promise =
        host.kind == Host::Kind::Arriving && (!real.node->ready || check_locally(*first.shape, real));
    if (relies_on_promise) commitments.awaited.try_emplace(host.name(), first.id());
    for (const Shared<Pod>& pod : placed) commitments.relocation.charge(host.name(), pod);
  });
}

// Keeps the room of evicted pods whose replacements have not been created yet.
void charge_replacements(const Removal& removal, Relocation& relocation, const Snapshot& snapshot) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  FlatMap<Digest, int> missing;
  for (const auto& [shape, before] : removal.population) missing[shape] = before - population_of(shape, snapshot);
  for (const auto& [pod, place] : removal.reservations) {
    const bool still_there =
        node != nullptr && std::ranges::any_of(node->pods, [&uid = pod->uid](const Shared<Pod>& p) {
          return p->uid == uid && !p->deleted;
        });
    if (!still_there && missing[pod->shape->digest]-- > 0) relocation.settle(pod, place);
  }
}

std::optional<Reason> objection_to(const Removal& removal, const NodeState* node, const Snapshot& snapshot) {
  if (node == nullptr || node->node->uid != removal.uid) return Reason{Cause::TaintLifted, "the node no longer exists"};
  const GroupView* view = snapshot.view(removal.group);
  const Member* member = view != nullptr ? view->find(removal.machine) : nullptr;
  if (member == nullptr || member->node != removal.node)
    return Reason{Cause::GroupGone, "it is no longer in a managed group"};
  if (std::optional<Reason> bar = shrink_bar(*view)) return bar;
  if (node->node->scale_down_disabled) return Reason{Cause::OptedOut, "it is annotated scale-down-disabled"};
  if (!node->node->doubt.empty()) return Reason{Cause::NotUnderstood, node->node->doubt};
  if (member->standing != Standing::Leaving && view->group->target <= view->group->min_size) {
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

Guidance guide(Removal& removal, Commitments& commitments, const Snapshot& snapshot, const Settings& settings,
               Time now) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  Guidance guidance{.removal = removal.id,
                    .valid_until = snapshot.fresh_until,
                    .objection = objection_to(removal, node, snapshot),
                    .pause = snapshot.removal_hold};
  if (guidance.objection || removal.inherited) return guidance;
  const NodeMarks& marks = node->node->marks;
  guidance.tainted = marks.deletion_taint && marks.intent && marks.intent->id == removal.id;
  guidance.ready = node->node->ready;
  guidance.deletion_delayed = node->node->deletion_delayed;
  guidance.pods = node->pods;

  Drain drain = assess_drain(*node, snapshot, settings, now);
  if (!drain.blocker && drain.wait && drain.wait->cause == Cause::AwaitingCompletion) drain.blocker = drain.wait;
  if (!drain.blocker && !removal.drains && !drain.moving.empty()) {
    drain.blocker = Reason{Cause::NodeOccupied, "pod " + drain.moving.front()->id().text() + " has landed on it"};
  }
  guidance.objection = drain.blocker;
  if (guidance.objection) return guidance;

  const Relocation::Moves moves = commitments.relocation.vacate(removal.node, drain.moving, removal.reservations);
  guidance.objection = moves.failure;
  renew_reservations(removal, moves.reservations, snapshot);

  if (const auto shortage = BudgetLedger(snapshot).shortage(drain.moving)) guidance.hesitation = shortage->reason;
  commitments.budgets.spend(drain.moving);
  const GroupView& view = *snapshot.view(removal.group);
  if (!removal.was_cordoned && snapshot.status(removal.group).memory.grown > removal.began) {
    const std::optional<Reason> resting = cooldown(GroupMemory{.grown = snapshot.status(removal.group).memory.grown},
                                                   GroupPolicy(settings, view.group->options), false, now);
    if (resting) guidance.hesitation = resting;
  }
  return guidance;
}

}  // namespace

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
  Commitments commitments{Relocation(snapshot, leaving, now), BudgetLedger(snapshot)};
  charge_unbound_pods(commitments, snapshot, settings, now);
  for (const Removal& removal : removals) charge_replacements(removal, commitments.relocation, snapshot);
  for (Removal& removal : removals) {
    if (!removal.ended)
      commitments.guidance.emplace_back(removal.node, guide(removal, commitments, snapshot, settings, now));
  }
  return commitments;
}

std::optional<Reason> cooldown_for(const GroupView& view, bool cordoned, const Snapshot& snapshot,
                                   const Settings& settings, Time now) {
  const GroupPolicy policy(settings, view.group->options);
  if (settings.shrink.delays_per_group) return cooldown(snapshot.status(view.group->id).memory, policy, cordoned, now);
  GroupMemory latest;
  for (const auto& [id, status] : snapshot.statuses) {
    latest.grown = std::max(latest.grown, status->memory.grown);
    latest.shrunk = std::max(latest.shrunk, status->memory.shrunk);
    latest.shrink_failed = std::max(latest.shrink_failed, status->memory.shrink_failed);
  }
  return cooldown(latest, policy, cordoned, now);
}

}  // namespace nodetide

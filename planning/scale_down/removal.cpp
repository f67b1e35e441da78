#include "planning/scale_down/removal.hpp"

#include <algorithm>
#include <tuple>

#include "messages/model/sorting.hpp"
#include "messages/protocol/commands.hpp"
#include "planning/cluster/projected_cluster.hpp"
#include "planning/scale_up/never_scheduled.hpp"
#include "planning/templates/probation.hpp"

namespace nodetide {
namespace {

// The scheduler has chosen its node, and waits for a volume.
bool awaits_provisioning(const PodShape& shape, const Cluster& cluster) {
  return std::ranges::any_of(shape.claims, [&](const ClaimUse& use) {
    const Claim* claim = cluster.storage().claim({shape.space, use.name});
    return claim != nullptr && !claim->bound && !claim->selected_node.empty();
  });
}

// Unbound pods take their room whatever a removal has planned, so they are served first.
void charge_unbound_pods(Commitments& commitments, const Snapshot& snapshot, const Settings& settings, Time now) {
  if (snapshot.unbound.empty()) return;
  const UnansweredByGroup none;
  ProjectedCluster projected(snapshot, none, settings, now);
  // Machines that will probably fail again must not keep nodes in other zones.
  std::erase_if(projected.hosts, [](const Host& host) {
    return !host.registered && host.state->node->labels.contains(probation_label);
  });
  const NeverScheduled never_scheduled(snapshot, now);
  const Duration patience = scheduler_patience(GroupPolicy(settings, {}));
  const auto may_be_scheduled = [&](const UnboundPod& unbound) {
    const PodShape& shape = *unbound.pod->shape;
    if (awaits_provisioning(shape, snapshot.cluster)) return true;
    if (is_pending(*unbound.pod, settings)) return never_scheduled.reason_for(shape) == nullptr;
    // No scheduler has said anything about it, and its own may not exist.
    if (now >= unbound.seen + patience) return false;
    keep_earliest(commitments.deadline, unbound.seen + patience);
    return true;
  };
  DemandCollector gathering;
  for (const auto& [id, unbound] : snapshot.unbound) {
    const Pod& pod = *unbound.pod;
    if (projected.is_nominated(pod)) {
      commitments.drain_simulation.charge(pod.nominated, unbound.pod);
    } else if (!pod.shape->daemon && pod.shape->priority >= settings.expendable_below && may_be_scheduled(unbound)) {
      gathering.add(unbound);
    }
  }
  std::vector<Demand> demands = gathering.take();
  projected.absorb(demands, [&](const Host& host, Pods placed) {
    if (!host.registered) return;
    const Pod& first = *placed.front();
    const NodeState& real = *snapshot.cluster.find(host.name());
    const bool relies_on_promise =
        host.kind == Host::Kind::Arriving && (!real.node->ready || check_locally(*first.shape, real));
    if (relies_on_promise) commitments.awaited.try_emplace(host.name(), first.id());
    for (const Shared<Pod>& pod : placed) commitments.drain_simulation.charge(host.name(), pod);
  });
}

// The pod's condition says nothing here: it keeps the reason of the last failure while the scheduler tries again.
void note_bindings(Commitments& commitments, const Snapshot& snapshot, const Settings& settings) {
  for (const auto& [id, unbound] : snapshot.unbound) {
    const Pod& pod = *unbound.pod;
    if (pod.shape->daemon || pod.shape->priority < settings.expendable_below) continue;
    const auto keep = [&](const NodeName& node) {
      const NodeState* state = node.empty() ? nullptr : snapshot.cluster.find(node);
      if (state == nullptr || !state->node->ready) return;
      commitments.binding.try_emplace(
          node, Reason{Cause::NeededByPendingPod, "pod " + pod.id().text() + " is being bound to it"});
    };
    keep(pod.nominated);
    for (const ClaimUse& use : pod.shape->claims) {
      const Claim* claim = snapshot.cluster.storage().claim({id.space, use.name});
      if (claim != nullptr && !claim->bound) keep(claim->selected_node);
    }
  }
}

// Keeps the room of evicted pods whose replacements have not been created yet.
void charge_replacements(const Removal& removal, Commitments& commitments, const Snapshot& snapshot) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  FlatMap<Digest, int> missing;
  for (const auto& [shape, before] : removal.population) missing[shape] = before - population_of(shape, snapshot);
  for (const auto& [pod, place] : removal.reservations) {
    const bool still_there =
        node != nullptr && std::ranges::any_of(node->pods, [&uid = pod->uid](const Shared<Pod>& p) {
          return p->uid == uid && !p->deleted;
        });
    if (still_there || missing[pod->shape->digest]-- <= 0) continue;
    commitments.drain_simulation.settle(pod, place);
    if (const Time* evicted = removal.released.find(pod->uid)) commitments.replicas.await_replacement(*pod, *evicted);
  }
}

std::optional<Reason> objection_to(const Removal& removal, const NodeState* node, const Snapshot& snapshot) {
  if (node == nullptr || node->node->uid != removal.uid) return Reason{Cause::TaintLifted, "the node no longer exists"};
  const GroupView* view = snapshot.view(removal.group);
  const Member* member = view != nullptr ? view->find(removal.machine) : nullptr;
  if (member == nullptr || member->node != removal.node)
    return Reason{Cause::GroupGone, "it is no longer in a managed group"};
  if (std::optional<Reason> bar = shrink_bar(*view, snapshot.status(removal.group).memory)) return bar;
  if (std::optional<Reason> ban = removal_ban(*node->node)) return ban;
  if (std::optional<Reason> ban = upkeep_ban(*view->group->find(removal.machine))) return ban;
  if (member->standing != MachineState::Leaving && view->group->target <= view->group->min_size) {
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

// A pod that a removal under way has yet to evict.
struct Evictee {
  Removal* removal = nullptr;
  // In Commitments::guidance.
  std::size_t guidance = 0;
  Shared<Pod> pod;
};

// Evictions that a removal sent before it was called off may still land.
void count_released(const Removal& removal, Commitments& commitments, const Snapshot& snapshot, Time now) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  if (node == nullptr) return;
  for (const Shared<Pod>& pod : node->pods) {
    const Time* released = removal.released.find(pod->uid);
    if (pod->deleted || released == nullptr) continue;
    const Time settled = *released + command_lifetime + write_lifetime;
    if (now >= settled) continue;
    commitments.replicas.release(*pod);
    keep_earliest(commitments.deadline, settled);
  }
}

// A pod that was released, and now has to be held, may have been evicted already. Until that is settled, no other
// replica of its workload can count on it. Returns those workloads.
std::map<WorkloadId, Reason> unsettled_workloads(const std::vector<Evictee>& evictees, ReplicaGuard replicas,
                                                 Time now) {
  std::map<WorkloadId, Reason> unsettled;
  for (const auto& [removal, index, pod] : evictees) {
    std::optional<Reason> hold = replicas.hold(*pod);
    if (!hold) replicas.release(*pod);
    const Time* released = removal->released.find(pod->uid);
    if (!hold || released == nullptr) continue;
    const Time settled = *released + command_lifetime + write_lifetime;
    if (now >= settled) continue;
    unsettled[workload_id(*pod->shape).value_or(WorkloadId())] = {
        Cause::LastReadyReplica, "an eviction of replica " + pod->id().text() + " may still take effect", settled};
  }
  return unsettled;
}

// One planner decides this for all drains, so no two of them take a workload's last replicas in the same instant.
void pace_evictions(std::vector<Evictee> evictees, Commitments& commitments, const Settings& settings, Time now) {
  // This process is evicted last. A pod that was released may have been evicted already, so it comes before one that
  // was held.
  stable_sort_by(evictees, [&](const Evictee& evictee) {
    const Time* released = evictee.removal->released.find(evictee.pod->uid);
    return std::tuple(is_serving(*evictee.pod), evictee.pod->id() == settings.own_pod,
                      released != nullptr ? -released->time_since_epoch() : Duration::max());
  });
  const std::map<WorkloadId, Reason> unsettled = unsettled_workloads(evictees, commitments.replicas, now);
  for (const auto& [removal, index, pod] : evictees) {
    const auto doubt = unsettled.find(workload_id(*pod->shape).value_or(WorkloadId()));
    std::optional<Reason> hold =
        doubt != unsettled.end() && is_serving(*pod) ? doubt->second : commitments.replicas.hold(*pod);
    if (!hold) {
      commitments.replicas.release(*pod);
      removal->released[pod->uid] = now;
      continue;
    }
    Guidance& guidance = commitments.guidance[index].second;
    guidance.held.push_back(pod->uid);
    // Replicas that keep being replaced would hold it for ever.
    if (now - removal->held_since.value_or(now) >= 3 * replica_patience) guidance.objection = hold;
    commitments.waiting[removal->node] = std::move(*hold);
  }
}

Guidance guide(Removal& removal, Commitments& commitments, std::vector<Evictee>& evictees, const Snapshot& snapshot,
               const Settings& settings, Time now) {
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

  const DrainSimulation::Moves moves =
      commitments.drain_simulation.vacate(removal.node, drain.moving, removal.reservations);
  guidance.objection = moves.failure;
  renew_reservations(removal, moves.reservations, snapshot);
  if (const auto binding = commitments.binding.find(removal.node); binding != commitments.binding.end())
    guidance.hesitation = binding->second;
  if (!guidance.objection) {
    for (const Shared<Pod>& pod : drain.moving) evictees.push_back({&removal, commitments.guidance.size(), pod});
  }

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
  Commitments commitments{DrainSimulation(snapshot, leaving, now), BudgetLedger(snapshot), ReplicaGuard(snapshot, now)};
  note_bindings(commitments, snapshot, settings);
  charge_unbound_pods(commitments, snapshot, settings, now);
  for (const Removal& removal : removals) charge_replacements(removal, commitments, snapshot);
  std::vector<Evictee> evictees;
  for (Removal& removal : removals) {
    if (!removal.ended)
      commitments.guidance.emplace_back(removal.node, guide(removal, commitments, evictees, snapshot, settings, now));
    if (removal.ended || commitments.guidance.back().second.objection)
      count_released(removal, commitments, snapshot, now);
  }
  pace_evictions(std::move(evictees), commitments, settings, now);
  for (Removal& removal : removals) {
    const bool held = !removal.ended && commitments.waiting.contains(removal.node);
    removal.held_since = held ? std::optional(removal.held_since.value_or(now)) : std::nullopt;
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

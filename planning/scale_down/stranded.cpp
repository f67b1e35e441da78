#include "planning/scale_down/stranded.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/backoff.hpp"

namespace nodetide {
namespace {

bool has_scaled_up_for(const GroupStatus& status, Digest shape, const Removal& removal) {
  const Purchase* purchase = status.memory.purchase(shape);
  return purchase != nullptr && purchase->last > removal.began;
}

bool any_scaled_up_for(Digest shape, const Removal& removal, const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.statuses,
                             [&](const auto& entry) { return has_scaled_up_for(*entry.second, shape, removal); });
}

// The scale-up may be for a pod that the moved ones preempted, or for one that waited for the group to drop below its
// maximum.
bool has_led_to_another_scale_up(Digest shape, const Removal& removal, const Snapshot& snapshot) {
  const auto moved =
      std::ranges::find(removal.reservations, shape, [](const Reservation& r) { return r.pod->shape->digest; });
  if (moved == removal.reservations.end()) return false;
  const PodShape& own = *moved->pod->shape;
  return std::ranges::any_of(snapshot.unbound, [&](const auto& entry) {
    const PodShape& other = *entry.second.pod->shape;
    if (entry.second.seen < removal.began)
      return has_scaled_up_for(snapshot.status(removal.group), other.digest, removal);
    return own.may_preempt && other.priority < own.priority && any_scaled_up_for(other.digest, removal, snapshot);
  });
}

// The node for the victim may be bought much later, as when a limit counts the drained node until it is gone.
bool is_preempting(Digest shape, const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.unbound, [&](const auto& entry) {
    const Pod& pod = *entry.second.pod;
    const NodeState* node = pod.shape->digest == shape ? snapshot.cluster.find(pod.nominated) : nullptr;
    return node != nullptr && std::ranges::any_of(node->pods, [&](const Shared<Pod>& victim) {
             return victim->deleted && victim->shape->priority < pod.shape->priority &&
                    !snapshot.expendable.contains(victim->id());
           });
  });
}

// A surged pod's successor has a shape of its own.
bool has_scaled_up_for_successor(const Pod& pod, const Removal& removal, const Snapshot& snapshot) {
  return std::ranges::count(removal.surged, pod.uid) > 0 &&
         std::ranges::any_of(snapshot.replicas.unready_of(mover_id(*pod.shape)), [&](const Pod* other) {
           return any_scaled_up_for(other->shape->digest, removal, snapshot);
         });
}

void extend_backoff(Backoff& backoff, const Removal& removal, std::string_view outcome,
                    const ScaleDownSettings& settings, Time now) {
  if (backoff.failed >= removal.began) return;
  // A move packs tightly on purpose, and leaves no pod pending when it stops halfway.
  const Duration least = removal.move ? 10s : 5min;
  const Duration round = std::max(settings.unneeded_time + settings.delay_after_add, least);
  backoff.length = ExponentialBackoff{std::min<Duration>(round, 24h), 24h}.after(backoff.length);
  backoff.failed = now;
  backoff.reason = {Cause::RecentlyFailed, fmt::format("draining node {} {}", removal.node.value, outcome),
                    now + backoff.length};
}

}  // namespace

void note_stranded(std::map<Digest, Backoff>& stranded, const std::vector<Removal>& removals, const Snapshot& snapshot,
                   const ScaleDownSettings& settings, Time now) {
  for (const Removal& removal : removals) {
    for (const Reservation& reservation : removal.reservations) {
      if (!has_scaled_up_for_successor(*reservation.pod, removal, snapshot)) continue;
      extend_backoff(stranded[Digest(mover_id(*reservation.pod->shape).value)], removal,
                     "left a successor pending, and a node had to be bought", settings, now);
    }
    for (const auto& [shape, population] : removal.population) {
      const bool requested_nodes =
          any_scaled_up_for(shape, removal, snapshot) || has_led_to_another_scale_up(shape, removal, snapshot);
      if (!requested_nodes && !is_preempting(shape, snapshot)) continue;
      if (population_of(shape, snapshot) > population) continue;
      const std::string_view outcome =
          requested_nodes ? "left pods pending, and a node had to be bought" : "made its pods preempt others";
      extend_backoff(stranded[shape], removal, outcome, settings, now);
    }
  }
  std::erase_if(stranded, [&](const auto& entry) {
    return now >= entry.second.failed + std::max<Duration>(4 * entry.second.length, 20min);
  });
}

void note_undone(std::map<Digest, Backoff>& stranded, const Removal& removal, Cause cause, const Snapshot& snapshot,
                 const ScaleDownSettings& settings, Time now) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  if (node == nullptr) return;
  const Taint deletion{.key = std::string(deletion_taint_key)};
  for (const Reservation& reservation : removal.reservations) {
    const Pod& pod = *reservation.pod;
    if (is_still_on(node, pod)) continue;
    if (cause == Cause::NodeOccupied && admits(deletion, pod.shape->tolerations)) {
      extend_backoff(stranded[pod.shape->digest], removal, "failed, because a pod that tolerates its taint came back",
                     settings, now);
    } else if (cause == Cause::NoPlaceForPod || cause == Cause::NeededByPendingPod) {
      extend_backoff(stranded[pod.shape->digest], removal, "failed halfway, because its other pods lost their places",
                     settings, now);
    }
  }
}

}  // namespace nodetide

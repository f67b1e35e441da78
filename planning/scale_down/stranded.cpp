#include "planning/scale_down/stranded.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/model/backoff.hpp"

namespace nodetide {
namespace {

bool has_bought_for(const GroupStatus& status, Digest shape, const Removal& removal) {
  const Purchase* purchase = status.memory.purchase(shape);
  return purchase != nullptr && purchase->last > removal.began;
}

bool was_bought_for(Digest shape, const Removal& removal, const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.statuses,
                             [&](const auto& entry) { return has_bought_for(*entry.second, shape, removal); });
}

// The purchase may be for a pod that the moved ones preempted, or for one that waited for the group to have a place.
bool has_led_to_another_purchase(Digest shape, const Removal& removal, const Snapshot& snapshot) {
  const auto moved =
      std::ranges::find(removal.reservations, shape, [](const Reservation& r) { return r.pod->shape->digest; });
  if (moved == removal.reservations.end()) return false;
  const PodShape& own = *moved->pod->shape;
  return std::ranges::any_of(snapshot.unbound, [&](const auto& entry) {
    const PodShape& other = *entry.second.pod->shape;
    if (entry.second.seen < removal.began) return has_bought_for(snapshot.status(removal.group), other.digest, removal);
    return own.may_preempt && other.priority < own.priority && was_bought_for(other.digest, removal, snapshot);
  });
}

void lengthen(Backoff& backoff, const Removal& removal, std::string_view outcome, const ScaleDownSettings& settings,
              Time now) {
  if (backoff.failed >= removal.began) return;
  const Duration round = std::max<Duration>(settings.unneeded_time + settings.delay_after_add, 5min);
  backoff.length = ExponentialBackoff{std::min<Duration>(round, 24h), 24h}.after(backoff.length);
  backoff.failed = now;
  backoff.reason = {Cause::RecentlyFailed, fmt::format("draining node {} {}", removal.node.value, outcome),
                    now + backoff.length};
}

}  // namespace

void note_stranded(std::map<Digest, Backoff>& stranded, const std::vector<Removal>& removals, const Snapshot& snapshot,
                   const ScaleDownSettings& settings, Time now) {
  for (const Removal& removal : removals) {
    for (const auto& [shape, population] : removal.population) {
      const bool bought =
          was_bought_for(shape, removal, snapshot) || has_led_to_another_purchase(shape, removal, snapshot);
      if (bought && population_of(shape, snapshot) <= population)
        lengthen(stranded[shape], removal, "left pods pending, and a node had to be bought", settings, now);
    }
  }
  std::erase_if(stranded, [&](const auto& entry) { return now >= entry.second.failed + 4 * entry.second.length; });
}

void note_undone(std::map<Digest, Backoff>& stranded, const Removal& removal, Cause cause, const Snapshot& snapshot,
                 const ScaleDownSettings& settings, Time now) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  if (node == nullptr) return;
  const Taint deletion{.key = std::string(deletion_taint_key)};
  for (const Reservation& reservation : removal.reservations) {
    const Pod& pod = *reservation.pod;
    const auto is_it = [&](const Shared<Pod>& other) { return other->uid == pod.uid && !other->deleted; };
    if (std::ranges::any_of(node->pods, is_it)) continue;
    if (cause == Cause::NodeOccupied && admits(deletion, pod.shape->tolerations)) {
      lengthen(stranded[pod.shape->digest], removal, "failed, because a pod that tolerates its taint came back",
               settings, now);
    } else if (cause == Cause::NoPlaceForPod || cause == Cause::NeededByPendingPod) {
      lengthen(stranded[pod.shape->digest], removal, "failed halfway, because its other pods lost their places",
               settings, now);
    }
  }
}

}  // namespace nodetide

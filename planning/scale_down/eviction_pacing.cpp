#include "planning/scale_down/eviction_pacing.hpp"

#include <map>
#include <tuple>

#include "messages/model/sorting.hpp"

namespace nodetide {
namespace {

// A pod that was cleared for eviction, and now has to be held, may have been evicted already. Until that is known, no
// other replica of its workload can count on it. Returns those workloads.
std::map<WorkloadId, Reason> unsettled_workloads(const std::vector<Evictee>& evictees, ReplicaGuard replicas) {
  std::map<WorkloadId, Reason> unsettled;
  for (const auto& [removal, index, pod] : evictees) {
    if (!replicas.hold(*pod)) {
      replicas.release(*pod);
    } else if (const std::optional<Time> until = replicas.in_flight_until(removal->released.find(pod->uid))) {
      unsettled[workload_id(*pod->shape).value_or(WorkloadId())] = {
          Cause::LastReadyReplica, "an eviction of replica " + pod->id().text() + " may still take effect", until};
    }
  }
  return unsettled;
}

}  // namespace

void count_evictions_in_flight(const Removal& removal, Commitments& commitments, const Snapshot& snapshot) {
  const NodeState* node = snapshot.cluster.find(removal.node);
  if (node == nullptr) {
    // Its pods may still say that they are ready.
    for (const Reservation& reservation : removal.reservations) {
      if (const Time* released = removal.released.find(reservation.pod->uid))
        commitments.replicas.await_replacement(*reservation.pod, *released);
    }
    return;
  }
  for (const Shared<Pod>& pod : node->pods) {
    const std::optional<Time> until = commitments.replicas.in_flight_until(removal.released.find(pod->uid));
    if (pod->deleted || !until) continue;
    commitments.replicas.release(*pod);
    keep_earliest(commitments.deadline, until);
  }
}

void pace_evictions(std::vector<Evictee> evictees, Commitments& commitments, const Settings& settings, Time now) {
  // nodetide's own pod is evicted last. A pod that was cleared for eviction may be gone already, so it comes before one
  // that was held.
  stable_sort_by(evictees, [&](const Evictee& evictee) {
    const Time* released = evictee.removal->released.find(evictee.pod->uid);
    return std::tuple(is_serving(*evictee.pod), evictee.pod->id() == settings.own_pod,
                      released != nullptr ? -released->time_since_epoch() : Duration::max());
  });
  const std::map<WorkloadId, Reason> unsettled = unsettled_workloads(evictees, commitments.replicas);
  for (const auto& [removal, index, pod] : evictees) {
    const auto found = unsettled.find(workload_id(*pod->shape).value_or(WorkloadId()));
    std::optional<Reason> hold =
        found != unsettled.end() && is_serving(*pod) ? found->second : commitments.replicas.hold(*pod);
    if (!hold) {
      commitments.replicas.release(*pod);
      removal->released[pod->uid] = now;
      continue;
    }
    RemovalCheck& removal_check = commitments.removal_check[index].second;
    removal_check.held.push_back(pod->uid);
    // Replicas that keep being replaced would block the removal for ever.
    if (now - removal->held_since.value_or(now) >= 3 * replica_patience) removal_check.objection = hold;
    commitments.waiting[removal->node] = std::move(*hold);
  }
}

}  // namespace nodetide

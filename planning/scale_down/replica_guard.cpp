#include "planning/scale_down/replica_guard.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/protocol/commands.hpp"

namespace nodetide {

ReplicaGuard::ReplicaGuard(const Snapshot& snapshot, Time now) : snapshot_(snapshot), now_(now) {
  // The pods of a node that is gone still say that they are ready, until they are garbage-collected.
  for (const auto& [name, state] : snapshot.cluster.nodes()) {
    if (state->node) continue;
    for (const Shared<Pod>& pod : state->pods) {
      const std::optional<WorkloadId> workload = workload_id(*pod->shape);
      if (workload && is_serving(*pod)) ++moves_[*workload].ready_pods;
    }
  }
}

std::optional<Reason> ReplicaGuard::hold(const Pod& pod) const {
  const std::optional<WorkloadId> workload = workload_id(*pod.shape);
  if (!workload || !is_serving(pod)) return std::nullopt;
  const auto found = moves_.find(*workload);
  const Moves moves = found != moves_.end() ? found->second : Moves{};
  const Replicas& replicas = snapshot_.replicas;
  if (replicas.ready_of(*workload) - moves.ready_pods > 1) return std::nullopt;

  Time latest = moves.latest;
  for (const Pod* other : replicas.unready_of(*workload))
    latest = std::max(latest, other->deleted.value_or(other->created));
  if (now_ - latest >= replica_patience) return std::nullopt;
  return Reason{Cause::LastReadyReplica,
                fmt::format("pod {} is the last ready replica of its workload, and waits for one that is moving",
                            pod.id().text()),
                latest + replica_patience};
}

void ReplicaGuard::release(const Pod& pod) {
  const std::optional<WorkloadId> workload = workload_id(*pod.shape);
  if (!workload) return;
  Moves& moves = moves_[*workload];
  moves.ready_pods += is_serving(pod) ? 1 : 0;
  moves.latest = now_;
}

std::optional<Time> ReplicaGuard::in_flight_until(const Time* released) const {
  if (released == nullptr) return std::nullopt;
  const Time settled = *released + command_lifetime + write_lifetime;
  return now_ < settled ? std::optional(settled) : std::nullopt;
}

void ReplicaGuard::await_replacement(const Pod& pod, Time evicted) {
  if (const std::optional<WorkloadId> workload = workload_id(*pod.shape))
    moves_[*workload].latest = std::max(moves_[*workload].latest, evicted);
}

}  // namespace nodetide

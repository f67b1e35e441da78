#pragma once

#include <map>
#include <optional>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// How long a workload's last ready replica waits for another that has begun to move.
inline constexpr Duration replica_patience = 10min;

// Invariant 11: with or without a budget, a workload's last ready replica is not evicted while another is moving.
// Any replica that is terminating, or is new and not ready yet, counts as moving. So the wait outlasts a restart, and
// also covers drains that others run.
class ReplicaGuard {
 public:
  ReplicaGuard(const Snapshot& snapshot, Time now);

  // Why this pod may not be evicted yet, and until when.
  [[nodiscard]] std::optional<Reason> hold(const Pod& pod) const;
  // The pod may be evicted from now on, so it counts as moving and no longer as ready.
  void release(const Pod& pod);
  // An eviction takes a while to show, and may land even after it was cancelled. Returns until when one that was last
  // allowed at `released` may land, if it still can. Null means never allowed.
  [[nodiscard]] std::optional<Time> in_flight_until(const Time* released) const;
  // The pod has gone, and nothing shows its replacement yet.
  void await_replacement(const Pod& pod, Time evicted);

 private:
  struct Moves {
    int ready_pods = 0;
    Time latest;
  };

  const Snapshot& snapshot_;
  Time now_;
  std::map<WorkloadId, Moves> moves_;
};

}  // namespace nodetide

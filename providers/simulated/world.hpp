#pragma once

#include <set>

#include "providers/simulated/budgets.hpp"
#include "providers/simulated/cloud.hpp"
#include "providers/simulated/device_claims.hpp"
#include "providers/simulated/scheduler.hpp"

namespace nodetide::simulated {

// Every simulation starts at 2030-01-01T00:00:00Z.
inline constexpr Time dawn{1'893'456'000s};

// A cluster and its cloud, without nodetide. The same seed and the same calls give the same run.
struct World {
  explicit World(Seed seed);
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  [[nodiscard]] Time now() const { return virtual_clock.now(); }
  // Terminating pods included.
  [[nodiscard]] std::vector<Shared<Pod>> pods_on(const NodeName& node) const;

  // A ready node of no group, which takes no ordinary pod.
  void add_control_plane();
  void set_cordon(const NodeName& node, bool cordoned);
  void set_ready(const NodeName& node, bool ready);
  void set_priorities(std::vector<PriorityTier> tiers);
  // The taint and the cordon of an upstream autoscaler that was stopped in the middle of a removal.
  void leave_upstream_marks(const NodeName& node);

  VirtualClock virtual_clock{dawn};
  History history;
  Objects objects;
  Scheduler scheduler;
  Workloads workloads;
  DeviceClaims device_claims;
  Budgets budgets;
  Cloud cloud;
  std::set<NodeName> upstream_cordons;
};

}  // namespace nodetide::simulated

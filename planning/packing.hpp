#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <tuple>
#include <vector>

#include "planning/fit.hpp"

namespace nodetide {

// A node of a planner's scratch cluster that pods may be placed on.
struct Host {
  enum class Kind : std::uint8_t { Present, Arriving, Planned };

  // Stays valid until this node changes; `place_pods` renews it.
  const NodeState* state = nullptr;
  Kind kind = Kind::Present;
  // Set for hosts that are not present. The machine is empty if the provider has not named it yet.
  GroupId group;
  MachineId machine;
  // Its node exists.
  bool registered = true;
  // Some of its room is in use by expendable pods, which only a pod that may preempt can take.
  bool needs_preemption = false;

  [[nodiscard]] const NodeName& name() const { return state->node->name; }
};

using OnPlaced = std::function<void(Host&, const Shared<Pod>&)>;

// Places pods of one shape, from the front, filling each host before the next. Returns how many found a place, and
// adds the checks made to `work`.
std::size_t place_pods(Cluster& cluster, Fit& fit, Pods pods, std::span<Host* const> hosts, const OnPlaced& placed,
                       std::int64_t& work);

// Whether placing other pods or nodes can change where this shape fits, other than by using up room.
bool depends_on_topology(const PodShape& shape);

// The lowest is packed first: higher priority, then more constrained, then larger.
using PackingRank = std::tuple<std::int64_t, bool, bool, bool, bool, std::int64_t>;
PackingRank packing_rank(const PodShape& shape);

}  // namespace nodetide

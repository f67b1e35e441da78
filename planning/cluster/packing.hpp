#pragma once

#include <cstdint>
#include <functional>
#include <tuple>
#include <vector>

#include "planning/cluster/room_tree.hpp"
#include "planning/fit/fit.hpp"

namespace nodetide {

// A node of a planner's scratch cluster that pods may be placed on.
struct Host {
  enum class Kind : std::uint8_t { Present, Arriving, Planned };

  // Stays valid until this node changes; a `Packer` renews it.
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

// Hosts in the order in which they are filled. They may gain pods behind the row's back, but never lose any.
class HostRow {
 public:
  void add(Host& host);
  [[nodiscard]] std::size_t size() const { return hosts_.size(); }
  Host& operator[](std::size_t position) const { return *hosts_[position]; }
  // The first position from `from` on whose host may have room for these requests; past the row if there is none.
  std::size_t next(std::size_t from, const Resources& requests);

 private:
  std::vector<Host*> hosts_;
  RoomTree room_;
};

// Pods of one shape have been placed on the host.
using OnPlaced = std::function<void(Host&, Pods)>;

// Places pods of one shape, from the front, filling each host before the next. Adds the checks it makes to `work`.
class Packer {
 public:
  Packer(Cluster& cluster, Pods pods, const OnPlaced& placed, std::int64_t& work)
      : fit(cluster, pods.front()->shape), pods_(pods), on_placed_(placed), work_(work) {}

  void fill(Host& host);
  void fill(HostRow& row, std::size_t from = 0);
  // Returns to the hosts in `relenting` for as long as pods placed elsewhere may have changed their answer.
  void retry();

  [[nodiscard]] std::size_t placed() const { return placed_; }
  [[nodiscard]] bool finished() const { return placed_ == pods_.size(); }

  Fit fit;
  // Hosts that only spread or affinity rejected. No other rejection is ever taken back.
  std::vector<Host*> relenting;

 private:
  Pods pods_;
  const OnPlaced& on_placed_;
  std::int64_t& work_;
  std::size_t placed_ = 0;
  std::size_t placed_at_retry_ = 0;
};

// Whether placing other pods or nodes can change where this shape fits, other than by using up room.
bool depends_on_topology(const PodShape& shape);

// The lowest is packed first: higher priority, then more constrained, then larger.
using PackingRank = std::tuple<std::int64_t, bool, bool, bool, bool, std::int64_t>;
PackingRank packing_rank(const PodShape& shape);

}  // namespace nodetide

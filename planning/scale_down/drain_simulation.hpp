#pragma once

#include <map>
#include <set>
#include <vector>

#include "planning/cluster/packing.hpp"
#include "planning/cluster/room_tree.hpp"
#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// Room promised to a pod that has to move.
struct Reservation {
  Shared<Pod> pod;
  NodeName node;
  NODETIDE_RECORD(Reservation, pod, node);
};

// A scratch cluster in which pods move off nodes, each to a place of its own. Only nodes that are ready today and are
// not on their way out take pods.
class DrainSimulation {
 public:
  DrainSimulation(const Snapshot& snapshot, const std::set<NodeName>& leaving, Time now);

  // Nodes with a lower rank are tried first; those not named have rank zero.
  void rank_destinations(const std::map<NodeName, int>& ranks);
  // The node takes no more pods, but stays a topology domain.
  void close(const NodeName& node);
  // Gives room to a pod that is on no node.
  void charge(const NodeName& node, const Shared<Pod>& pod);
  // The same, wherever it fits, `preferred` first. Does nothing if it fits nowhere.
  void settle(const Shared<Pod>& pod, const NodeName& preferred);

  struct Moves {
    std::vector<Reservation> reservations;
    // If set, nothing has been changed.
    std::optional<Reason> failure;
  };
  // Taints the node and finds a place for these pods of its own, and for every pod that was promised room on it.
  // Places in `earlier` are tried first.
  Moves vacate(const NodeName& node, std::vector<Shared<Pod>> pods, const std::vector<Reservation>& earlier = {});
  // The latest place of each pod that has been moved, by the node that it is really on.
  [[nodiscard]] std::map<NodeName, std::vector<Reservation>> places() const;

 private:
  struct Destination {
    NodeName name;
    const NodeState* state = nullptr;
    bool open = true;
    bool needs_preemption = false;
    // In `order_`.
    std::size_t position = 0;
  };

  Destination* destination(const NodeName& name);
  void refresh(Destination& changed);
  void refresh(const NodeName& name);
  void set_order(std::vector<std::size_t> order, std::size_t lasting);
  void taint(const NodeName& name);
  Destination* find_place(const Fit& fit, const PodShape& shape, const NodeName& preferred);
  void undo(const NodeName& node, const NodeState& before, const std::vector<Reservation>& made);

  Cluster cluster_;
  Time now_;
  // In name order.
  std::vector<Destination> destinations_;
  // Indexes into the above: the `lasting_` nodes that are not themselves likely to go, then the rest in rank order.
  std::vector<std::size_t> order_;
  std::size_t lasting_ = 0;
  RoomTree room_;
  // Where the last search among the lasting nodes ended. Starting there keeps a pass over many nodes linear.
  std::size_t cursor_ = 0;
  std::map<NodeName, std::vector<Shared<Pod>>> guests_;
};

}  // namespace nodetide

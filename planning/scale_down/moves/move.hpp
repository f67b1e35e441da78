#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>
#include "planning/cluster/group_status.hpp"
#include "planning/cluster/replicas.hpp"
#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// A move that the search has found, and that waits for its time.
struct PlannedMove {
  Cause cause = Cause::None;
  std::vector<NodeName> nodes;
  // An empty node of one of these groups is used in place of a new one.
  std::vector<GroupNodes> additions;
  // Other nodes that the scheduler may well give its pods to. They stay until it is over.
  std::vector<NodeName> hosts;
  NODETIDE_RECORD(PlannedMove, cause, nodes, additions, hosts);
};

// A move that has begun. Each of its old nodes has a `Removal`.
struct Move {
  MoveIntent intent;
  std::vector<NodeName> hosts;
  // When it began, its pods did not fit without the new nodes.
  bool needed_additions = false;
  // When all its old nodes were seen tainted, which is when the new ones are ordered.
  std::optional<Time> closed;
  bool ordered = false;
  // The new machines that it has taken for its own.
  std::vector<Membership> machines;
  std::optional<Time> arrived;
  // The plan has been checked again, and its pods may leave.
  bool draining = false;
  // Why it is being undone before it has evicted anything.
  std::optional<Reason> cancelled;
  // Old nodes that are opened again during the drain, because the pods did not all find room.
  std::map<NodeName, Reason> reopened;
  // Pods of at least this `eviction_rank` may leave.
  std::optional<std::int64_t> wave;
  // When the latest wave began or lost a pod, and how many pods it had then.
  Time progressed;
  std::size_t wave_pods = 0;
  NODETIDE_RECORD(Move, intent, hosts, needed_additions, closed, ordered, machines, arrived, draining, cancelled,
                  reopened, wave, progressed, wave_pods);
};

// What the scale-down planner remembers about moves that are to come, and about those that are over.
struct MoveMemory {
  std::vector<PlannedMove> planned;
  // Why the search has found no move for a node.
  std::map<NodeName, Reason> findings;
  // Old or retired nodes that only wait for their turn.
  std::set<NodeName> queued;
  // A large cluster takes several searches to go round. These nodes are still to come in this round.
  std::set<NodeName> unexamined;
  std::uint64_t round_revision = 0;
  Time searched_at;
  // Since when some consolidation has been planned, without any beginning.
  std::optional<Time> planning_since;
  // After a move was undone: its nodes are not moved, or the group that did not deliver is not ordered from.
  std::map<NodeName, Backoff> node_setbacks;
  std::map<GroupId, Backoff> group_setbacks;
  // When a drain last took a pod of each `mover_id`.
  std::map<WorkloadId, Time> moved;
  NODETIDE_RECORD(MoveMemory, planned, findings, queued, unexamined, round_revision, searched_at, node_setbacks,
                  group_setbacks, moved, planning_since);
};

// How long the scale-up planner tries to buy the nodes of a move.
inline constexpr Duration order_lifetime = 30s;

// What a pod and its replacement have in common, also in a Job.
WorkloadId mover_id(const PodShape& shape);

// A move evicts the highest first: the pods that few nodes take, then the larger. The scheduler spreads them, so only
// this order leaves room for all.
std::int64_t eviction_rank(const PodShape& shape);

// "2 nodes of small and 1 node of large".
std::string describe_nodes(const std::vector<GroupNodes>& nodes);

}  // namespace nodetide

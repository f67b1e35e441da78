#pragma once

#include <optional>
#include <vector>

#include "messages/group.hpp"
#include "messages/node.hpp"
#include "messages/overview.hpp"
#include "messages/pod.hpp"

namespace nodetide {

// clang-format off
NODETIDE_ENUM(Standing,
  Booting,   // No node yet, and there is still time.
  Overdue,   // It never joined.
  Failed,    // The provider gave up on it before it joined.
  Missing,   // It joined some cluster long ago, but its node is not in this one.
  Starting,  // Its node is new, and unready or behind a startup taint.
  Running,
  Unready,   // The same, but no longer new.
  Leaving);
// clang-format on

// A machine and its node.
struct Member {
  MachineId machine;
  NodeName node;
  Standing standing = Standing::Booting;
  // When the machine was first seen, or created if that was before this process started.
  Time since;
  Mark mark = Mark::None;
  bool outdated = false;
  // Its node carries a deletion taint or a removal intent.
  bool tainted = false;
  // Its node has been seen to work, so a later taint or failure is not the fault of the purchase.
  bool proved = false;
  // For a new node that still lacks something: what it is expected to become.
  Shared<Node> promised;

  // Pods may count on its room, but cannot have it yet.
  [[nodiscard]] bool is_arriving() const { return standing == Standing::Booting || promised; }
  NODETIDE_RECORD(Member, machine, node, standing, since, mark, outdated, tainted, proved, promised);
};

// What a new node of a group is expected to be, once it has started.
struct NodeTemplate {
  Node node;
  std::vector<Shared<Pod>> pods;
  FlatMap<std::string, int> attach_limits;
  // Empty if it comes from the provider alone.
  NodeName taught_by;
  NODETIDE_RECORD(NodeTemplate, node, pods, attach_limits, taught_by);
};

// Identifies what a group's machines are made from, and since when.
struct Definition {
  Digest digest;
  Time since;
  NODETIDE_RECORD(Definition, digest, since);
};

// Whether a group's nodes join this cluster.
NODETIDE_ENUM(Home, Unknown, Here, Elsewhere);

// A group, matched with the cluster's nodes.
struct GroupView {
  Shared<Group> group;
  // In the order of `group->machines`.
  std::vector<Member> members;
  NodeCounts counts;
  // Machines that are not leaving.
  int staying = 0;
  // Places in the target that have had no machine for the whole provision time.
  int unfillable = 0;
  // During a rollout: machines that a recent increase has still to bring, which surge machines would otherwise hide.
  int owed = 0;
  // Unready nodes, apart from those that only a startup taint makes so. Health is judged by these.
  int broken = 0;
  // A member is tainted.
  bool draining = false;
  bool healthy = true;
  Home home = Home::Unknown;
  Definition definition;
  Shared<NodeTemplate> blueprint;

  [[nodiscard]] const Member* find(const MachineId& machine) const;
  NODETIDE_RECORD(GroupView, group, members, counts, staying, unfillable, owed, broken, draining, healthy, home,
                  definition, blueprint);
};

}  // namespace nodetide

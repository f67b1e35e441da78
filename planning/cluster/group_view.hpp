#pragma once

#include <optional>
#include <vector>

#include "messages/model/group.hpp"
#include "messages/model/node.hpp"
#include "messages/model/pod.hpp"
#include "messages/protocol/overview.hpp"

namespace nodetide {

// clang-format off
NODETIDE_ENUM(MachineState,
  Booting,   // No node yet, and there is still time.
  Overdue,   // It never joined.
  Failed,    // The provider gave up on it before it joined.
  Missing,   // It has joined some cluster, or is being repaired, but has no node in this one.
  Lost,      // It has been missing for the whole provision time.
  Parked,    // It was stopped on purpose.
  Starting,  // Its node is new, and unready or behind a startup taint.
  Running,
  Unready,   // The same, but no longer new.
  Leaving);
// clang-format on

// A machine and its node.
struct Member {
  MachineId machine;
  NodeName node;
  MachineState machine_state = MachineState::Booting;
  // When the machine was first seen, or created if that was before this process started.
  Time since;
  Mark mark = Mark::None;
  bool outdated = false;
  // Its node carries a deletion taint or a removal intent.
  bool tainted = false;
  // Its node has been seen to work, so a later taint or failure does not count as a failed scale-up.
  bool proved = false;
  // For a new node that still lacks something: what it is expected to become.
  Shared<Node> promised;
  // Its node is new.
  bool young = false;
  // A new node as it was when last seen ready, for the next view to compare it with.
  Shared<Node> working;
  // Its node worked, and then lost its readiness, a label or a resource. It no longer counts as starting.
  bool relapsed = false;
  // With no node: when it counts as overdue, or as lost.
  std::optional<Time> due;
  // When its node was last seen to go from this cluster.
  std::optional<Time> node_gone;
  // When it was first seen being deleted.
  std::optional<Time> deleting_since;
  // A node of no group that may be this machine's, although their provider ids do not match.
  NodeName unmatched;

  // Pods may be planned onto it, but cannot be scheduled there yet.
  [[nodiscard]] bool is_arriving() const { return machine_state == MachineState::Booting || promised; }
  NODETIDE_RECORD(Member, machine, node, machine_state, since, mark, outdated, tainted, proved, promised, due,
                  node_gone, deleting_since, unmatched, young, working, relapsed);
};

// No real node has it. It ties the pods that stand for headroom to their group.
inline constexpr std::string_view group_label = "~group";

// What a new node of a group is expected to be, once it has started.
struct NodeTemplate {
  Node node;
  std::vector<Shared<Pod>> pods;
  FlatMap<std::string, int> attach_limits;
  // Empty if it comes from the provider alone.
  NodeName learned_from;
  // Nobody has stated its ephemeral storage, so any amount is taken to fit until a node shows it.
  bool disk_unknown = false;
  // Set if the group has headroom. In a plan, its nodes then carry `group_label`.
  GroupId labelled_group;
  NODETIDE_RECORD(NodeTemplate, node, pods, attach_limits, learned_from, disk_unknown, labelled_group);
};

// Identifies what a group's machines are made from, and since when.
struct Definition {
  Digest digest;
  Time since;
  NODETIDE_STORED_RECORD(Definition, "Definition", (digest, "digest"), (since, "since"));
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
  // Slots in the target size that have had no machine for the whole provision time.
  int unfillable = 0;
  // Slots whose machines never joined and were deleted by others, and whose provision time is over.
  int abandoned = 0;
  // Machines that are slow to be deleted, and count towards the target size meanwhile.
  int lingering = 0;
  // During a rollout: machines that a recent increase has still to bring, which surge machines would otherwise hide.
  int owed = 0;
  // Unready nodes, apart from those that only a startup taint makes so. Health is judged by these.
  int broken = 0;
  // A member is tainted.
  bool draining = false;
  bool healthy = true;
  Home home = Home::Unknown;
  Definition definition;
  Shared<NodeTemplate> node_template;

  [[nodiscard]] const Member* find(const MachineId& machine) const;
  // The size above which a scale-up brings machines soon: the target, or more while deleted machines linger.
  [[nodiscard]] int scale_up_base() const;
  NODETIDE_RECORD(GroupView, group, members, counts, staying, unfillable, owed, broken, draining, healthy, home,
                  definition, node_template, abandoned, lingering);
};

}  // namespace nodetide

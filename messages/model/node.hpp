#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/model/devices.hpp"
#include "messages/model/ids.hpp"
#include "messages/model/impediment.hpp"
#include "messages/model/resources.hpp"
#include "messages/model/taint.hpp"
#include "messages/model/time.hpp"
#include "messages/protocol/reason.hpp"

namespace nodetide {

inline constexpr std::string_view hostname_label = "kubernetes.io/hostname";
inline constexpr std::string_view zone_label = "topology.kubernetes.io/zone";

// Some nodes of one group.
struct GroupNodes {
  GroupId group;
  int count = 0;
  NODETIDE_STORED_RECORD(GroupNodes, "GroupNodes", (group, "group"), (count, "count"));
};

// A move removes some nodes together, and may add others first. Each of its old nodes carries this, so that a new
// leader can finish it.
struct MoveIntent {
  MoveId id;
  Cause cause = Cause::None;
  // In whole seconds.
  Time began;
  // The nodes that are bought for it.
  std::vector<GroupNodes> additions;
  // Its old nodes, if there are several.
  std::vector<NodeName> nodes;
  NODETIDE_STORED_RECORD(MoveIntent, "MoveIntent", (id, "id"), (cause, "cause"), (began, "began"),
                         (additions, "additions"), (nodes, "nodes"));
};

// Written on a node together with the deletion taint: enough to undo the removal with no other knowledge.
struct RemovalIntent {
  RemovalId id;
  GroupId group;
  MachineId machine;
  // The cordon is nodetide's own. Otherwise there is none, or it is somebody else's.
  bool cordoned = false;
  std::optional<MoveIntent> move;
  NODETIDE_STORED_RECORD(RemovalIntent, "RemovalIntent", (id, "id"), (group, "group"), (machine, "machine"),
                         (cordoned, "cordoned"), (move, "move"));
};

// The parts of a node that nodetide writes.
struct NodeMarks {
  // From the annotation nodetide.io/idle.
  std::optional<Time> idle_since;
  // The times in the values of upstream's two taints; the Unix epoch if a value is no time.
  std::optional<Time> candidate_taint;
  std::optional<Time> deletion_taint;
  // From the annotation nodetide.io/removal.
  std::optional<RemovalIntent> intent;
  bool cordoned = false;
  NODETIDE_STORED_RECORD(NodeMarks, "NodeMarks", (idle_since, "idle_since"), (candidate_taint, "candidate_taint"),
                         (deletion_taint, "deletion_taint"), (intent, "intent"), (cordoned, "cordoned"));
};

struct Node {
  NodeName name;
  Uid uid;
  std::string provider_id;
  Labels labels;
  // All of them, the two in `marks` included.
  std::vector<Taint> taints;
  Resources capacity;
  Resources allocatable;
  Time created;
  // Ready, with no disk pressure and with a network, by conditions and by taints.
  bool ready = false;
  // When the Ready condition turned true, if it is. The core keeps the earliest value that it has seen.
  std::optional<Time> first_ready;
  NodeMarks marks;
  bool scale_down_disabled = false;
  // It carries a delay-deletion annotation.
  bool deletion_delayed = false;
  // It has a deletionTimestamp.
  bool deleting = false;
  // Part of it could not be understood, so it is never removed.
  Impediment unsupported;
  // It is annotated karpenter.sh/do-not-disrupt=true.
  bool do_not_disrupt = false;
  // Its status.declaredFeatures, sorted. No value for a future node whose features are not known.
  std::optional<std::vector<std::string>> declared_features = std::vector<std::string>();
  // Null if it has none. The core fills it in from ResourceSlices.
  Shared<NodeDevices> devices;

  NODETIDE_STORED_RECORD(Node, "Node", (name, "name"), (uid, "uid"), (provider_id, "provider_id"), (labels, "labels"),
                         (taints, "taints"), (capacity, "capacity"), (allocatable, "allocatable"), (created, "created"),
                         (ready, "ready"), (first_ready, "first_ready"), (marks, "marks"),
                         (scale_down_disabled, "scale_down_disabled"), (deletion_delayed, "deletion_delayed"),
                         (deleting, "deleting"), (unsupported, "doubt"), (do_not_disrupt, "do_not_disrupt"),
                         (declared_features, "declared_features"), (devices, "devices"));
};

// Why the node itself rules out its removal: by an annotation, or by not being understood.
std::optional<Reason> removal_ban(const Node& node);

// Sets the marks, and makes the node's taints agree with them.
void apply_marks(Node& node, const NodeMarks& marks);

}  // namespace nodetide

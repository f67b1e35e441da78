#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "messages/model/devices.hpp"
#include "messages/model/group_options.hpp"
#include "messages/model/ids.hpp"
#include "messages/model/impediment.hpp"
#include "messages/model/resources.hpp"
#include "messages/model/schedule.hpp"
#include "messages/model/taint.hpp"
#include "messages/model/time.hpp"
#include "messages/protocol/reason.hpp"

namespace nodetide {

// Who has marked a machine to be deleted first when its group's target is lowered.
NODETIDE_STORED_ENUM(Mark, (None, "None"), (Ours, "Ours"), (Foreign, "Foreign"));

// `Parked`: stopped on purpose, to be started again. `Repairing`: its provider is making it anew. Neither is removed.
NODETIDE_STORED_ENUM(Upkeep, (None, "None"), (Parked, "Parked"), (Repairing, "Repairing"));

struct Machine {
  MachineId id;
  // As `node_key` gives it; empty until the provider knows it.
  std::string node_key;
  // The node's name, where the provider reports one.
  NodeName node;
  // The provider says that it has, or once had, a node in some cluster.
  bool joined = false;
  bool deleting = false;
  // Made from an older definition of the group, and due to be replaced.
  bool outdated = false;
  Mark mark = Mark::None;
  std::optional<Time> created;
  // The provider says that it has failed for good, or that its repair keeps failing.
  Impediment failure;
  Upkeep upkeep = Upkeep::None;
  // Only needed in a group with `rebalanced_zones`.
  std::string zone;
  // The provider accepted nodetide's call to delete it, and then cancelled that for another operation.
  bool deletion_preempted = false;
  NODETIDE_STORED_RECORD(Machine, "Machine", (id, "id"), (node_key, "node_key"), (node, "node"), (joined, "joined"),
                         (deleting, "deleting"), (outdated, "outdated"), (mark, "mark"), (created, "created"),
                         (failure, "failure"), (upkeep, "upkeep"), (zone, "zone"),
                         (deletion_preempted, "deletion_preempted"));
};

// The part of a provider id by which a node and its machine are matched.
std::string node_key(std::string_view provider_id);

// The provider's node template. Any part may be missing, but a group with no live node needs cpu and memory here.
struct DeclaredNode {
  Resources resources;
  Labels labels;
  // Guesses, such as the architecture, which a live node overrides.
  Labels default_labels;
  std::vector<Taint> taints;
  // Keys of taints that this provider's new nodes lose once they are set up.
  std::vector<std::string> startup_taints;
  FlatMap<std::string, int> attach_limits;
  // Changes whenever new machines would differ in a way not shown above, such as another machine template.
  std::string revision;
  // The user's own overrides, which are also part of the above. They win even over what a live node shows.
  Resources forced_resources;
  Labels forced_labels;
  std::vector<Taint> forced_taints;
  // One for each driver. What a live node publishes for that driver wins.
  std::vector<DevicePool> devices;
  // Its digest is stored, so new fields go at the end of the list.
  static constexpr std::size_t original_fields = 10;
  NODETIDE_STORED_RECORD(DeclaredNode, "DeclaredNode", (resources, "resources"), (labels, "labels"),
                         (default_labels, "default_labels"), (taints, "taints"), (startup_taints, "startup_taints"),
                         (attach_limits, "attach_limits"), (revision, "revision"),
                         (forced_resources, "forced_resources"), (forced_labels, "forced_labels"),
                         (forced_taints, "forced_taints"), (devices, "devices"));
};

// From the group ConfigMap.
struct Prices {
  std::optional<Price> own;
  // For a group with no price of its own, by the instance-type label of its nodes.
  FlatMap<std::string, Price> by_machine_type;
  NODETIDE_STORED_RECORD(Prices, "Prices", (own, "own"), (by_machine_type, "by_machine_type"));
};

// From the group ConfigMap: how many of a group's nodes may be leaving at once by nodetide's choice.
struct NodeBudget {
  int nodes = 0;
  // `nodes` is a percentage of the group's nodes, rounded up.
  bool percent = false;
  // The causes of removal that it applies to. Empty means all.
  std::vector<Cause> reasons;
  // It applies only during these windows.
  std::optional<Schedule> schedule;
  NODETIDE_STORED_RECORD(NodeBudget, "NodeBudget", (nodes, "nodes"), (percent, "percent"), (reasons, "reasons"),
                         (schedule, "schedule"));
};

// From the group ConfigMap: room that is kept free in a group.
struct Headroom {
  // For this many pods with these requests.
  int pods = 0;
  Resources requests;
  // Or this share of the group.
  int percent = 0;
  // It applies only during these windows.
  std::optional<Schedule> schedule;
  NODETIDE_STORED_RECORD(Headroom, "Headroom", (pods, "pods"), (requests, "requests"), (percent, "percent"),
                         (schedule, "schedule"));
};

// A node group as its provider reports it.
struct Group {
  GroupId id;
  // The group object's own labels, not those of its nodes.
  Labels labels;
  // The cluster that the provider says its nodes join; empty if it does not say.
  std::string cluster;
  int min_size = 0;
  int max_size = 0;
  int target = 0;
  // Rises with every change of `target`, so that a write can be recognised when it is observed.
  std::int64_t generation = 0;
  // Sorted by id.
  std::vector<Machine> machines;
  DeclaredNode declared;
  GroupOptions options;
  Prices prices;

  // A rollout is replacing its machines, so it may scale up but not down.
  Impediment rolling;
  // It may scale neither up nor down.
  Impediment paused;
  // The user or the provider has suspended scale-ups.
  Impediment cannot_grow;
  // The provider cannot remove one chosen machine, or the user has suspended scale-downs.
  Impediment cannot_shrink;
  // It is misconfigured, and is left alone.
  Impediment problem;
  // The provider cannot make the machines that the target still lacks, for want of stock or quota.
  Impediment shortage;
  // For messages: the likely cause if something else reverts a change of size.
  std::string revert_hint;
  // A machine that is being deleted fills a place in the target until it is gone, as in a MachineSet.
  bool deleting_fills_target = false;
  // If its cloud terminates machines to keep zones level: all the zones that it spreads over.
  std::vector<std::string> rebalanced_zones;
  // How the provider ids of its nodes begin, such as "aws://". Empty if that is not known.
  std::string provider_id_scheme;
  std::vector<NodeBudget> budgets;
  // Its pods are to move to other groups.
  bool retired = false;
  std::vector<Headroom> headroom;

  [[nodiscard]] const Machine* find(const MachineId& machine) const;
  // Machines that are not being deleted.
  [[nodiscard]] int alive() const;
  // Of those, the ones that carry a mark.
  [[nodiscard]] int marked() const;
  // The target has been lowered past this marked machine, or it is being deleted: it goes with no further write.
  [[nodiscard]] bool is_leaving(const Machine& machine) const;
  // Once the others have gone, taking this machine too would make the cloud rebalance its zones.
  [[nodiscard]] bool would_unbalance(const Machine& machine, const std::vector<MachineId>& others) const;
  NODETIDE_STORED_RECORD(Group, "Group", (id, "id"), (labels, "labels"), (cluster, "cluster"), (min_size, "min_size"),
                         (max_size, "max_size"), (target, "target"), (generation, "generation"), (machines, "machines"),
                         (declared, "declared"), (options, "options"), (prices, "prices"), (rolling, "rolling"),
                         (paused, "paused"), (cannot_grow, "cannot_grow"), (cannot_shrink, "cannot_shrink"),
                         (problem, "problem"), (shortage, "shortage"), (revert_hint, "revert_hint"),
                         (deleting_fills_target, "deleting_fills_target"), (rebalanced_zones, "rebalanced_zones"),
                         (provider_id_scheme, "provider_id_scheme"), (budgets, "budgets"), (retired, "retired"),
                         (headroom, "headroom"));
};

// One level of the priority expander: RE2 patterns, searched in group ids.
struct PriorityTier {
  std::int64_t priority = 0;
  std::vector<std::string> patterns;
  NODETIDE_STORED_RECORD(PriorityTier, "PriorityTier", (priority, "priority"), (patterns, "patterns"));
};

}  // namespace nodetide

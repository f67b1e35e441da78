#pragma once

#include <optional>
#include <vector>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// What has been learned from the nodes made from a group's present machine template. It is kept when they are gone.
struct LearnedTemplate {
  std::optional<NodeTemplate> sample;
  Time sampled;
  // The taints that no started node has ever been seen without. A person's taint on one node is not among them.
  std::optional<std::vector<Taint>> constant_taints;
  // A new node has been seen with those taints, so they belong to the group, and were not put on its only node by hand.
  bool witnessed = false;
  // The labels, disk and extended resources that nodes had before the definition changed, and that were never declared.
  Node inherited;
  // The labels and resources that earlier definitions declared. That older nodes have them says nothing about new ones.
  std::vector<std::string> retracted;
  // The machine template has changed, so older nodes are no evidence for the node template.
  bool declared_anew = false;
  std::vector<Shared<DevicePool>> devices;
  NODETIDE_RECORD(LearnedTemplate, sample, sampled, constant_taints, witnessed, inherited, retracted, declared_anew,
                  devices);
};

// A taint that was seen only on old nodes may have been added by hand. It stays in the node template for this long
// after the group's last node has gone.
inline constexpr Duration unconfirmed_taint_lifetime = 30min;

// What still holds when the group's definition changes. An edited annotation leaves the machines as they were, so what
// their kubelets add is kept. Another machine template leaves nothing.
LearnedTemplate redefine(const LearnedTemplate& learned, const DeclaredNode& before, const DeclaredNode& after);

// A node that has been ready this long has its DaemonSet pods.
inline constexpr Duration daemons_landed = 1min;

struct LiveNode {
  const Member* member = nullptr;
  const NodeState* state = nullptr;
  // It may still be getting its resources and labels, and shedding taints that nobody declared.
  bool young = false;
};

// Learns from the group's nodes, and returns the template, or null if neither they nor the provider give one.
Shared<NodeTemplate> derive_template(const GroupView& view, const std::vector<LiveNode>& nodes,
                                     LearnedTemplate& learned, const Snapshot& snapshot, const Settings& settings,
                                     Time now);

}  // namespace nodetide

#pragma once

#include <optional>
#include <vector>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// What a group's nodes have shown of its present definition. It outlives them.
struct LearnedTemplate {
  std::optional<NodeTemplate> sample;
  Time sampled;
  // The taints that no started node has ever been seen without. A person's taint on one node is not among them.
  std::optional<std::vector<Taint>> constant_taints;
  // A new node has been seen with those taints, so they are not one person's work on the only node.
  bool witnessed = false;
  // The labels, disk and extended resources of an earlier definition's nodes that no declaration spoke of.
  Node inherited;
  // What earlier definitions declared, and older nodes therefore prove nothing about.
  std::vector<std::string> retracted;
  // The machine template has changed, so older nodes prove nothing at all.
  bool declared_anew = false;
  NODETIDE_RECORD(LearnedTemplate, sample, sampled, constant_taints, witnessed, inherited, retracted, declared_anew);
};

// How long after a group's last node has gone a taint is believed that no new node was seen with.
inline constexpr Duration hearsay_lifetime = 30min;

// What is left of a teaching when the definition changes. An edited annotation leaves the machines as they were, so
// what their kubelets add still holds; another machine template leaves nothing.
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

// What a young node is expected to become, or null if it lacks nothing.
Shared<Node> as_promised(const NodeState& state, const NodeTemplate* node_template, const DeclaredNode& declared,
                         const Settings& settings);

// Whether the node has a new taint, is unready, or lacks a label or resource: compared with what it was when `working`,
// or if that is null, with what its pods needed in order to land.
bool has_lost_something(const NodeState& state, const Node* working);

// A copy of the template under its own name, with its DaemonSet pods.
NodeState instantiate(const NodeTemplate& node_template, const NodeName& name);

// Whether one of these pods has the same owner as a pod of this shape.
bool has_sibling(const std::vector<Shared<Pod>>& pods, const PodShape& shape);

// Stands in for the pod that a template's pod would be on this node.
Shared<Pod> pod_for_node(const Pod& pod, const NodeName& node);

inline bool is_resident(const Pod& pod) { return pod.shape->daemon || pod.shape->mirror; }

}  // namespace nodetide

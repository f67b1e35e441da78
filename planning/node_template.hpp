#pragma once

#include <optional>
#include <vector>

#include "planning/snapshot.hpp"

namespace nodetide {

// What a group's nodes have shown of its present definition. It outlives them.
struct Teaching {
  std::optional<NodeTemplate> sample;
  Time sampled;
  // The taints that no started node has ever been seen without. A person's taint on one node is not among them.
  std::optional<std::vector<Taint>> constant_taints;
  NODETIDE_RECORD(Teaching, sample, sampled, constant_taints);
};

struct LiveNode {
  const Member* member = nullptr;
  const NodeState* state = nullptr;
  // It may still be getting its resources and labels, and shedding taints that nobody declared.
  bool young = false;
};

// Learns from the group's nodes, and returns the template, or null if neither they nor the provider give one.
Shared<NodeTemplate> derive_template(const GroupView& view, const std::vector<LiveNode>& nodes, Teaching& teaching,
                                     const Snapshot& snapshot, const Settings& settings, Time now);

// What a young node is expected to become, or null if it lacks nothing.
Shared<Node> as_promised(const NodeState& state, const GroupView& view, const Settings& settings);

// A copy of the template under its own name, with its DaemonSet pods.
NodeState instantiate(const NodeTemplate& blueprint, const NodeName& name);

// Stands in for the pod that a template's pod would be on this node.
Shared<Pod> pod_for_node(const Pod& pod, const NodeName& node);

inline bool is_resident(const Pod& pod) { return pod.shape->daemon || pod.shape->mirror; }

}  // namespace nodetide

#pragma once

#include <vector>

#include "planning/cluster/cluster.hpp"
#include "planning/cluster/group_view.hpp"

// Nodes that do not exist yet, made from a node template.
namespace nodetide {

// The template's node, with the labels that a node of this name would have.
Node named_copy(const NodeTemplate& node_template, const NodeName& name);
// The same with a hostname label and its DaemonSet pods, ready to be put into a scratch cluster.
NodeState instantiate(const NodeTemplate& node_template, const NodeName& name);

// The copy of a template's pod that would run on this node.
Shared<Pod> pod_for_node(const Pod& pod, const NodeName& node);
// Whether one of these pods has the same owner as a pod of this shape.
bool has_sibling(const std::vector<Shared<Pod>>& pods, const PodShape& shape);

}  // namespace nodetide

#include "planning/templates/future_node.hpp"

#include <algorithm>
#include <tuple>

#include "planning/templates/typical_node.hpp"

namespace nodetide {

Node named_copy(const NodeTemplate& node_template, const NodeName& name) {
  Node node = node_template.node;
  node.name = name;
  for (const auto& [key, value] : node_template.node.labels) {
    if (value == own_name_value) node.labels[key] = name.value;
  }
  return node;
}

bool has_sibling(const std::vector<Shared<Pod>>& pods, const PodShape& shape) {
  return std::ranges::any_of(pods, [&](const Shared<Pod>& pod) {
    return pod->shape->namespace_name == shape.namespace_name && pod->shape->owner == shape.owner;
  });
}

Shared<Pod> pod_for_node(const Pod& pod, const NodeName& node) {
  return share(
      Pod{.name = pod.name + "@" + node.value, .shape = pod.shape, .scheduling = Scheduling::Bound, .node = node});
}

NodeState instantiate(const NodeTemplate& node_template, const NodeName& name) {
  Node node = named_copy(node_template, name);
  node.labels[std::string(hostname_label)] = name.value;
  if (!node_template.labelled_group.empty()) node.labels[std::string(group_label)] = node_template.labelled_group.value;
  if (node_template.disk_unknown) node.allocatable.storage_bytes = Resources::largest_amount;
  NodeState state{.node = share(std::move(node))};
  for (const Shared<Pod>& pod : node_template.pods) {
    state.pods.push_back(pod_for_node(*pod, name));
    state.requested += pod->shape->requests;
  }
  std::ranges::sort(state.pods, {},
                    [](const Shared<Pod>& pod) { return std::tie(pod->shape->namespace_name, pod->name); });
  return state;
}

}  // namespace nodetide

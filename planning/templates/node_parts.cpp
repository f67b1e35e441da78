#include "planning/templates/node_parts.hpp"

#include <algorithm>

namespace nodetide {

bool has_taint(const std::vector<Taint>& taints, const Taint& taint) {
  return std::ranges::find(taints, taint) != taints.end();
}

bool added_later(const Taint& taint, const NodeState& state) {
  return std::ranges::any_of(state.pods, [&](const Shared<Pod>& pod) {
    return !is_resident(*pod) && !admits(taint, pod->shape->tolerations);
  });
}

void add_missing(Labels& labels, const Labels& more) {
  for (const auto& [key, value] : more) {
    if (!labels.contains(key)) labels[key] = value;
  }
}

void add_missing(Resources& resources, const Resources& more) {
  more.for_each([&](std::string_view name, std::int64_t amount) {
    if (resources.get(name) == 0) resources.set(name, amount);
  });
}

void add_missing(Node& node, const Node& more) {
  add_missing(node.labels, more.labels);
  add_missing(node.capacity, more.capacity);
  add_missing(node.allocatable, more.allocatable);
}

}  // namespace nodetide

#include "planning/templates/starting_node.hpp"

#include <algorithm>

#include "planning/fit/filter_node.hpp"
#include "planning/templates/expected_devices.hpp"
#include "planning/templates/future_node.hpp"
#include "planning/templates/node_parts.hpp"
#include "planning/templates/taint_kinds.hpp"

namespace nodetide {
namespace {

bool lacks_csi_driver(const NodeName& node, const NodeTemplate& node_template, const Cluster& cluster) {
  const AttachLimits* registered = cluster.attach_limits(node);
  return std::ranges::any_of(node_template.attach_limits, [&](const auto& limit) {
    return registered == nullptr || !registered->by_driver.contains(limit.first);
  });
}

}  // namespace

Shared<Node> once_started(const NodeState& state, const NodeTemplate* node_template, const DeclaredNode& declared,
                          const Cluster& cluster, const Settings& settings) {
  Node node = *state.node;
  const bool started = node.ready;
  node.ready = true;
  std::erase_if(node.taints, [&](const Taint& taint) {
    if (taint.effect == TaintEffect::PreferNoSchedule) return false;
    const TaintKind kind = classify(taint, settings.nodes, declared);
    if (kind == TaintKind::Startup) return true;
    if (kind == TaintKind::Transient) return !started;
    return node_template != nullptr && !has_taint(node_template->node.taints, taint) && !added_later(taint, state);
  });
  if (node_template != nullptr) {
    Node expected = named_copy(*node_template, node.name);
    // A template's beta labels are only guessed, and a started node that lacks them never gets them.
    if (started) {
      expected.labels.erase_if([&](const auto& label) {
        return label.first.find("beta.kubernetes.io/") != std::string::npos && !declared.labels.contains(label.first);
      });
    }
    expect_devices(node, expected, cluster.device_catalog());
    strip_devices(expected);
    add_missing(node, expected);
    if (settings.capacity.awaits_csi_drivers && lacks_csi_driver(node.name, *node_template, cluster))
      return share(std::move(node));
  }
  return node == *state.node ? Shared<Node>() : share(std::move(node));
}

bool has_lost_something(const NodeState& state, const Node* working) {
  const Node& node = *state.node;
  const auto is_new = [&](const Taint& taint) {
    // A cordon or a removal may be undone, and is judged apart.
    if (admits(taint, {}) || taint.key == deletion_taint_key || taint.key == "node.kubernetes.io/unschedulable")
      return false;
    return working != nullptr ? !has_taint(working->taints, taint) : added_later(taint, state);
  };
  const auto lacks_any = [&](const Resources& resources) {
    return std::ranges::any_of(resources.other, [&](const auto& had) { return node.allocatable.get(had.first) == 0; });
  };
  const auto could_not_land = [&](const Shared<Pod>& pod) {
    return !is_resident(*pod) &&
           (!filters::matches_node_affinity(*pod->shape, node) || lacks_any(pod->shape->requests));
  };
  if (std::ranges::any_of(node.taints, is_new)) return true;
  if (working == nullptr) return std::ranges::any_of(state.pods, could_not_land);
  return !node.ready || lacks_any(working->allocatable) ||
         std::ranges::any_of(working->labels, [&](const auto& label) { return !node.labels.contains(label.first); });
}

}  // namespace nodetide

#include "planning/cost/group_costs.hpp"

#include <algorithm>
#include <cmath>
#include "planning/cost/worth.hpp"
#include "planning/devices/usage.hpp"
#include "planning/scale_up/expanders.hpp"

namespace nodetide {

namespace {

double claimed_share(const NodeState& node, const Cluster& cluster) {
  if (!node.node->devices) return 0;
  std::vector<const Pod*> pods;
  pods.reserve(node.pods.size());
  for (const Shared<Pod>& pod : node.pods) pods.push_back(pod.get());
  return device_usage(*node.node, pods, cluster.device_ledger()).share;
}

}  // namespace

double unrequested_share(const NodeState& node, double claimed) {
  const double offered = worth_of(*node.node, &Node::allocatable);
  const double requested = worth_of(node.requested) + (offered - worth_of(node.node->allocatable)) * claimed;
  return offered > 0 ? std::clamp(1 - requested / offered, 0.0, 1.0) : 1;
}

std::vector<GroupCost> group_costs(const Snapshot& snapshot) {
  std::vector<GroupCost> costs;
  for (const auto& [id, view] : snapshot.groups) {
    const std::optional<Price> price = price_of(*view);
    if (!price || view->home == Home::Elsewhere) continue;
    std::int64_t machines = 0;
    double unrequested = 0;
    for (const Member& member : view->members) {
      if (member.machine_state == MachineState::Failed || member.machine_state == MachineState::Parked) continue;
      const NodeState* node = snapshot.cluster.find(member.node);
      ++machines;
      unrequested += node != nullptr ? unrequested_share(*node, claimed_share(*node, snapshot.cluster)) : 1;
    }
    costs.push_back(
        {id, Price(price->value * machines), Price(std::llround(static_cast<double>(price->value) * unrequested))});
  }
  return costs;
}

}  // namespace nodetide

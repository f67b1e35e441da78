#include <algorithm>
#include "planning/cluster/cluster.hpp"
#include "planning/devices/allocator.hpp"

// Keeps the devices of nodes in step with their slices, and the devices in use in step with the pods.
namespace nodetide {
namespace {

// The pods of a node template have a node too, but no uid.
bool is_really_on(const NodeName& node, const Pod& pod) { return pod.node == node && !pod.uid.empty(); }

bool may_hold_devices(const Pod& pod) {
  return !pod.shape->device_claims.empty() || !pod.shape->requests.other.empty();
}

}  // namespace

std::vector<NodeName> Cluster::set_slice(const std::string& name, const Shared<DeviceSlice>& slice) {
  std::vector<NodeName> changed = catalog_.set_slice(name, slice);
  for (const NodeName& node : changed) equip_again(node);
  return changed;
}

void Cluster::equip_again(const NodeName& name) {
  const NodeState* state = find(name);
  if (state == nullptr) return;
  Node node = *state->node;
  strip_devices(node);
  put_node(share(std::move(node)));
}

void Cluster::equip_all_again() {
  const Nodes before = nodes_;
  for (const auto& [name, state] : before) {
    if (state->node && state->node->devices) equip_again(name);
  }
}

void Cluster::take_devices(const NodeName& name, const Node* node, const Pod& pod, const DeviceNeeds* needs) {
  if (!may_hold_devices(pod)) return;
  if (is_really_on(name, pod)) {
    ledger_.count_user(pod, 1);
    return;
  }
  if (node == nullptr || (needs == nullptr && !may_need_devices(*pod.shape, catalog_))) return;
  std::optional<DeviceNeeds> own;
  if (needs == nullptr) needs = &own.emplace(catalog_, ledger_, *pod.shape, !pod.node.empty());
  if (const auto grants = DeviceAllocator(catalog_, ledger_).allocate(*needs, *node)) ledger_.seat(name, pod, *grants);
}

void Cluster::release_devices(const NodeName& node, const Pod& pod) {
  if (!may_hold_devices(pod)) return;
  if (is_really_on(node, pod)) ledger_.count_user(pod, -1);
  ledger_.unseat(node, pod);
}

void Cluster::assume_allocations() {
  if (!ledger_.lags()) return;
  const auto is_unallocated = [&](const ObjectName& claim) { return ledger_.held_by(claim) == nullptr; };
  for (const auto& [name, state] : nodes_) {
    for (const Shared<Pod>& pod : state->pods) {
      if (!state->node || !may_hold_devices(*pod) || std::ranges::none_of(device_claims_of(*pod), is_unallocated))
        continue;
      const DeviceNeeds needs(catalog_, ledger_, *pod->shape, false);
      if (const auto grants = DeviceAllocator(catalog_, ledger_).allocate(needs, *state->node))
        ledger_.seat(name, *pod, *grants);
    }
  }
}

}  // namespace nodetide

#include "planning/cluster/scratch_cluster.hpp"

#include <algorithm>
#include <string>

#include "planning/templates/future_node.hpp"

namespace nodetide {

void ScratchCluster::drop_expendable_pods(const Snapshot& snapshot) {
  for (const auto& [id, pod] : snapshot.expendable) {
    const NodeState* node = cluster.find(pod->node);
    if (!pod->deleted) {
      cluster.yield_pod(*pod);
    } else if (node != nullptr && node->node->ready && std::ranges::find(node->pods, pod) != node->pods.end()) {
      cluster.remove_pod(pod->node, *pod);
    } else {
      // It is already counted as gone, or is stuck on a dead node, where anti-affinity still counts it.
      continue;
    }
    had_expendable_pods_.push_back(pod->node);
  }
  std::ranges::sort(had_expendable_pods_);
}

void ScratchCluster::label_groups(const Snapshot& snapshot) {
  for (const auto& [id, view] : snapshot.groups) {
    if (view->group->headroom.empty()) continue;
    for (const Member& member : view->members) {
      const NodeState* state = cluster.find(member.node);
      if (state == nullptr) continue;
      Node node = *state->node;
      node.labels[std::string(group_label)] = id.value;
      cluster.put_node(share(std::move(node)));
    }
  }
}

void ScratchCluster::add_present_hosts(const std::function<bool(const Node&)>& usable) {
  for (const auto& [name, state] : cluster.nodes()) {
    const Node* node = state->node.get();
    if (node == nullptr || !node->ready || node->deleting || node->marks.deletion_taint || !usable(*node)) continue;
    hosts.push_back({.state = &*state, .needs_preemption = std::ranges::binary_search(had_expendable_pods_, name)});
  }
}

Host& ScratchCluster::add_machine(const NodeTemplate& node_template, const GroupId& group, Host::Kind kind) {
  const NodeName name = next_name(group);
  const NodeState state = instantiate(node_template, name);
  cluster.put_node(state.node);
  for (const Shared<Pod>& pod : state.pods) cluster.add_pod(name, pod);
  if (!node_template.attach_limits.empty())
    cluster.put(share(AttachLimits{.id = {"", name.value}, .by_driver = node_template.attach_limits}));
  return hosts.emplace_back(Host{.state = cluster.find(name), .kind = kind, .group = group, .registered = false});
}

NodeName ScratchCluster::next_name(const GroupId& group) {
  return NodeName("~" + group.value + "#" + std::to_string(++names_));
}

std::optional<std::size_t> ScratchCluster::host_index(const NodeName& node) const {
  for (std::size_t index = hosts.size(); node.value.starts_with('~') && index > 0 && !hosts[index - 1].registered;
       --index) {
    if (hosts[index - 1].name() == node) return index - 1;
  }
  const auto at =
      std::ranges::partition_point(hosts, [&](const Host& host) { return host.registered && host.name() < node; });
  if (at == hosts.end() || at->name() != node) return std::nullopt;
  return static_cast<std::size_t>(at - hosts.begin());
}

void ScratchCluster::promise(const NodeName& node, const Shared<Pod>& pod) {
  edit(node, [&] { cluster.add_pod(node, pod); });
  promised_pods[node].push_back(pod);
}

void ScratchCluster::promise(Host& host, const Shared<Pod>& pod, Fit& fit) {
  // Placing may replace the node's state, but not the node.
  const NodeName& node = host.name();
  fit.place(node, pod);
  host.state = cluster.find(node);
  promised_pods[node].push_back(pod);
}

void ScratchCluster::withdraw_promise(const NodeName& node) {
  std::vector<Shared<Pod>>& pods = promised_pods[node];
  edit(node, [&] { cluster.remove_pod(node, *pods.back()); });
  pods.pop_back();
}

bool ScratchCluster::has_promised(const NodeName& node, const Pod& pod) const {
  const auto found = promised_pods.find(node);
  return found != promised_pods.end() &&
         std::ranges::any_of(found->second, [&](const Shared<Pod>& other) { return other->uid == pod.uid; });
}

}  // namespace nodetide

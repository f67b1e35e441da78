#include "providers/simulated/world.hpp"

namespace nodetide::simulated {

World::World(Seed seed)
    : scheduler(virtual_clock, objects, seed),
      workloads(virtual_clock, objects, scheduler.cluster()),
      device_claims(virtual_clock, objects, scheduler.cluster()),
      budgets(virtual_clock, objects, workloads),
      cloud(virtual_clock, objects, scheduler.cluster(), budgets, history) {
  objects.listen([this](const Change& change) {
    const Node* node = change.is<Node>();
    if (node != nullptr && !node->marks.cordoned) upstream_cordons.erase(node->name);
    history.note(change);
  });
}

std::vector<Shared<Pod>> World::pods_on(const NodeName& node) const {
  const Cow<NodeState>* state = scheduler.cluster().nodes().find(node);
  return state != nullptr ? (*state)->pods : std::vector<Shared<Pod>>{};
}

void World::add_control_plane() {
  const std::string name = "control-plane";
  const std::string role = "node-role.kubernetes.io/control-plane";
  const Resources resources{.millicores = 2000, .memory_bytes = std::int64_t{4} << 30U, .pods = 110};
  objects.put_node({.name = NodeName(name),
                    .uid = objects.new_uid(),
                    .provider_id = "simulated:///" + name,
                    .labels = {{std::string(hostname_label), name}, {role, ""}},
                    .taints = {{.key = role}},
                    .capacity = resources,
                    .allocatable = resources,
                    .created = now() - 24h,
                    .ready = true,
                    .first_ready = now() - 24h});
}

void World::set_cordon(const NodeName& node, bool cordoned) {
  objects.edit_node(node, [&](Node& edited) { edited.marks.cordoned = cordoned; });
}

void World::set_ready(const NodeName& node, bool ready) {
  objects.edit_node(node, [&](Node& edited) {
    if (std::exchange(edited.ready, ready) != ready) edited.first_ready = ready ? std::optional(now()) : std::nullopt;
  });
}

void World::set_priorities(std::vector<PriorityTier> tiers) {
  objects.put(Source::Priorities, {"kube-system", "cluster-autoscaler-priority-expander"},
              share(Priorities{std::move(tiers)}));
}

void World::leave_upstream_marks(const NodeName& node) {
  objects.edit_node(node, [&](Node& edited) {
    if (!std::exchange(edited.marks.cordoned, true)) upstream_cordons.insert(node);
    edited.marks.deletion_taint = now();
  });
}

}  // namespace nodetide::simulated

#include <algorithm>
#include <utility>

#include "providers/simulated/cloud.hpp"
#include "support/call.hpp"

// The ways in which machines end, and lose their nodes.
namespace nodetide::simulated {
namespace {

// How often Cluster API tries again to evict a pod that a budget protects.
constexpr Duration drain_retry_pause = 20s;

}  // namespace

void Cloud::lose_node(const NodeName& node) {
  if (group_of(node).empty()) return;
  history_.remark("node " + node.value + " is lost");
  objects_.erase(Source::Nodes, {"", node.value});
}

void Cloud::preempt_deletion(const NodeName& node) {
  edit_machine_of(node, [&](Pool& pool, Instance& instance) {
    if (!std::exchange(instance.removed, false)) return;
    instance.machine.deleting = false;
    instance.machine.deletion_preempted = true;
    ++instance.deletions;
    set_target(pool.spec.id, pool.target + 1);
  });
}

void Cloud::watch_health(Pool& pool, Instance& instance) {
  const Shared<Node> node = objects_.node(instance.node);
  if (!pool.spec.health_check || (node && node->ready)) {
    instance.unhealthy_since.reset();
    return;
  }
  if (instance.unhealthy_since) return;
  instance.unhealthy_since = virtual_clock_.now();
  later(*pool.spec.health_check, pool, instance, [this, &pool, since = virtual_clock_.now()](Instance& sick) {
    if (sick.unhealthy_since != since || pool.spec.paused) return;
    history_.remark("machine " + sick.machine.id.value + " fails its health check");
    if (!sick.machine.joined && !pool.spec.deletes_directly)
      sick.machine.failure = Impediment("it failed its health check");
    // The failed health check shows first, but the deletion follows before anything can react.
    later(1ms, pool, sick, [this, &pool](Instance& condemned) { destroy(pool, condemned); });
  });
}

void Cloud::rebalance(Pool& pool) {
  const auto zones = pool.zones_by_size();
  if (zones.empty() || zones.rbegin()->first - zones.begin()->first <= 1) return;
  const auto victim = std::ranges::find_if(pool.instances, [&](const auto& entry) {
    return !entry.second.machine.deleting && entry.second.machine.zone == zones.rbegin()->second;
  });
  history_.remark("machine " + victim->first.value + " is terminated to rebalance zones");
  replace(pool.spec.id, victim->first);
}

void Cloud::destroy(Pool& pool, Instance& instance) {
  instance.machine.deleting = true;
  instance.machine.deletion_preempted = false;
  drain(pool, instance);
}

// Cluster API cordons and retries evictions for as long as it takes. A cloud's own group ignores PDBs.
void Cloud::drain(Pool& pool, Instance& instance) {
  objects_.edit_node(instance.node, [](Node& node) { node.marks.cordoned = true; });
  bool refused = false;
  const NodeState* state = cluster_.find(instance.node);
  for (const Shared<Pod>& pod : state != nullptr ? state->pods : std::vector<Shared<Pod>>{}) {
    if (pod->shape->daemon) continue;
    try {
      if (!pool.spec.deletes_directly) budgets_.require_evictable({{pod->id(), pod->uid}});
      objects_.delete_pod(pod->id(), virtual_clock_.now() + pod->shape->grace);
    } catch (const CallError&) {
      refused = true;
    }
  }
  if (refused) {
    while_deleting(drain_retry_pause, pool, instance, [this, &pool](Instance& held) { drain(pool, held); });
    return;
  }
  while_deleting(pool.spec.delete_time, pool, instance, [this, &pool](Instance& ended) {
    const NodeName name = ended.node;
    history_.remark((objects_.node(name) ? "node " : "machine ") + name.value + " is gone");
    objects_.erase(Source::Nodes, {"", name.value});
    owners_.erase(name);
    pool.instances.erase(MachineId(ended.machine.id));
    changed(pool);
  });
}

void Cloud::while_deleting(Duration delay, Pool& pool, const Instance& instance, std::function<void(Instance&)> step) {
  virtual_clock_.after(delay,
                       [&pool, id = instance.machine.id, deletions = instance.deletions, step = std::move(step)] {
                         const auto found = pool.instances.find(id);
                         if (found != pool.instances.end() && found->second.deletions == deletions) step(found->second);
                       });
}

}  // namespace nodetide::simulated

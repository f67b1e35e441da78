#include "test/simulation/storm/fault_injector.hpp"

#include <fmt/core.h>

#include "test/simulation/storm/generate.hpp"
#include "test/support/builders.hpp"

namespace nodetide::storm {

using simulated::Boot;
using simulated::Calls;
using simulated::GroupSpec;

namespace {

void cure(GroupSpec& spec) {
  spec.boot = Boot::Joins;
  spec.calls = Calls::Work;
  spec.discovered = true;
  spec.paused = false;
  spec.pinned.reset();
  spec.problem.clear();
}

std::string infect(Rng& rng, GroupSpec& spec, int target) {
  switch (rng.between(0, 9)) {
    case 0:
      spec.discovered = false;
      return "leaves discovery";
    case 1:
      spec.paused = true;
      return "is paused";
    case 2:
      spec.pinned = target;
      return "is pinned";
    case 3:
      spec.problem = "its bounds are malformed";
      return "is misconfigured";
    case 4:
    case 5:
      spec.calls = rng.one_of({Calls::Hang, Calls::Hang, Calls::Fail, Calls::Throttled, Calls::Ignored});
      return fmt::format("has calls that are: {}", name_of(spec.calls));
    default:
      spec.boot = rng.one_of(
          {Boot::Fails, Boot::NeverJoins, Boot::NeverReady, Boot::Never, Boot::OutOfStock, Boot::OutOfStock});
      return fmt::format("boots: {}", name_of(spec.boot));
  }
}

}  // namespace

FaultInjector::FaultInjector(Rng rng, simulated::World& world, simulated::Simulation& simulation)
    : rng_(rng),
      world_(world),
      simulation_(simulation),
      steps_clock_(rng_.percent(30)),
      reactivity_(rng_.one_of({0, 10, 30})) {
  for (const Deed deed : {&FaultInjector::resize_group,     &FaultInjector::change_bounds,
                          &FaultInjector::toggle_cordon,    &FaultInjector::bind_pod,
                          &FaultInjector::toggle_readiness, &FaultInjector::mark_machine,
                          &FaultInjector::replace_machine,  &FaultInjector::toggle_opt_out,
                          &FaultInjector::lift_taint,       &FaultInjector::leave_upstream_marks,
                          &FaultInjector::roll_group,       &FaultInjector::sicken_group,
                          &FaultInjector::sicken_group,     &FaultInjector::kill,
                          &FaultInjector::stop_cleanly,     &FaultInjector::pause,
                          &FaultInjector::crash_actor,      &FaultInjector::break_watch,
                          &FaultInjector::lose_node,        &FaultInjector::slow_deletions}) {
    if (rng_.percent(35)) deeds_.push_back(deed);
  }
  deeds_.insert(deeds_.end(), deeds_.size() / 2 + 1, &FaultInjector::change_demand);
  world.history.listen([this](const simulated::Happening& happening) {
    if (const auto* issued = std::get_if<simulated::Issued>(&happening)) react_to(*issued->command);
  });
}

void FaultInjector::start() {
  active_ = true;
  for (int left = rng_.between(1, 4) + static_cast<int>(world_.cloud.ids().size() / 4); left > 0; --left)
    add_workload();
  while (rng_.percent(40)) sicken_group();
  strike_again();
}

void FaultInjector::stop() {
  active_ = false;
  simulation_.crash_actor(nullptr);
}

void FaultInjector::strike_again() {
  world_.virtual_clock.after(rng_.between(1s, 60s), [this] {
    if (!active_) return;
    strike();
    strike_again();
  });
}

void FaultInjector::strike() {
  const Duration downtime = rng_.between(0s, rng_.percent(70) ? 5s : 90s);
  simulation_.plan_restart(downtime, steps_clock_ ? rng_.between(Duration(-45s), 45s) : 0s);
  (this->*rng_.one_of(deeds_))();
}

void FaultInjector::react_to(const Command& command) {
  NodeName node;
  GroupId group;
  std::visit(
      Overloaded{[&](const Resize& resize) { group = resize.group; },
                 [&](const BeginRemoval& begin) { node = begin.node; },
                 [&](const EvictPods& order) { node = order.node; }, [&](const SurgePod& order) { node = order.node; },
                 [&](const UndoRemoval& undo) { node = undo.node; },
                 [&](const RemoveMachines& removal) {
                   group = removal.group;
                   node = removal.departures.front().node;
                 },
                 [](const auto&) {}},
      command.action);
  if (!active_ || (node.empty() && group.empty()) || !rng_.percent(reactivity_)) return;
  world_.virtual_clock.after(rng_.between(0s, rng_.percent(70) ? 1s : 8s), [this, node, group] {
    if (!active_) return;
    aimed_node_ = node;
    aimed_group_ = group.empty() ? world_.cloud.group_of(node) : group;
    strike();
    aimed_node_ = {};
    aimed_group_ = {};
  });
}

GroupId FaultInjector::some_group() { return aimed_group_.empty() ? rng_.one_of(world_.cloud.ids()) : aimed_group_; }

NodeName FaultInjector::some_node() {
  if (world_.objects.node(aimed_node_)) return aimed_node_;
  std::vector<NodeName> nodes;
  for (const Shared<Node>& node : world_.objects.list<Node>(Source::Nodes)) {
    if (!world_.cloud.group_of(node->name).empty()) nodes.push_back(node->name);
  }
  return nodes.empty() ? NodeName{} : rng_.one_of(nodes);
}

void FaultInjector::add_workload() {
  const std::vector<ObjectName> added = generate_workload(rng_, world_, "w" + std::to_string(workloads_.size() + 1));
  workloads_.insert(workloads_.end(), added.begin(), added.end());
  on_workload(added);
}

void FaultInjector::change_demand() {
  const ObjectName id = rng_.one_of(workloads_);
  if (world_.workloads.find(id) == nullptr || rng_.percent(10)) {
    if (workloads_.size() < 10) add_workload();
  } else if (rng_.percent(10)) {
    say("delete " + id.name);
    world_.workloads.remove(id);
  } else {
    const int replicas = rng_.percent(50) ? rng_.between(0, 2) : rng_.between(0, 10);
    say(fmt::format("scale {} to {}", id.name, replicas));
    world_.workloads.scale(id, replicas);
  }
}

void FaultInjector::resize_group() {
  const GroupId id = some_group();
  const int size = std::max(0, world_.cloud.read(id).group.target + rng_.one_of({-2, -1, -1, 1, 1, 2}));
  say(fmt::format("a person resizes {} to {}", id.value, size));
  world_.cloud.set_target(id, size);
}

void FaultInjector::change_bounds() {
  world_.cloud.change(some_group(), [&](GroupSpec& spec) {
    spec.min_size = rng_.between(0, 2);
    spec.max_size = rng_.between(2, 7);
    say(fmt::format("a person bounds {} by {} and {}", spec.id.value, spec.min_size, spec.max_size));
  });
}

void FaultInjector::toggle_cordon() {
  const Shared<Node> node = world_.objects.node(some_node());
  if (!node) return;
  say((node->marks.cordoned ? "a person uncordons " : "a person cordons ") + node->name.value);
  world_.set_cordon(node->name, !node->marks.cordoned);
}

void FaultInjector::bind_pod() {
  const NodeName node = some_node();
  if (node.empty()) return;
  const ObjectName id{"default", "bound" + std::to_string(++bound_pods_)};
  simulated::Workload workload{.id = id, .shape = *test::a_shape(id.name).build(), .node = node, .binds_once = true};
  if (rng_.percent(50)) workload.shape.owner.kind = OwnerKind::None;
  say(fmt::format("a person binds {} to {}", id.name, node.value));
  world_.workloads.apply(std::move(workload));
  world_.virtual_clock.after(rng_.between(10s, 5min), [this, id] { world_.workloads.remove(id); });
}

void FaultInjector::toggle_readiness() {
  const Shared<Node> node = world_.objects.node(some_node());
  if (!node || !node->ready) return;
  say("node " + node->name.value + " turns unready");
  world_.set_ready(node->name, false);
  world_.virtual_clock.after(rng_.between(5s, 8min), [this, name = node->name] { world_.set_ready(name, true); });
}

void FaultInjector::mark_machine() {
  const Group group = world_.cloud.read(some_group()).group;
  if (group.machines.empty()) return;
  const Machine machine = rng_.one_of(group.machines);
  if (machine.mark == Mark::Ours) return;
  say((machine.mark == Mark::None ? "a person marks machine " : "a person unmarks machine ") + machine.id.value);
  world_.cloud.set_mark(group.id, machine.id, machine.mark == Mark::None ? Mark::Foreign : Mark::None);
}

void FaultInjector::replace_machine() {
  const Group group = world_.cloud.read(some_group()).group;
  if (group.machines.empty()) return;
  const MachineId machine = rng_.one_of(group.machines).id;
  say("a person deletes machine " + machine.value);
  world_.cloud.replace(group.id, machine);
}

void FaultInjector::lose_node() { world_.cloud.lose_node(some_node()); }

void FaultInjector::slow_deletions() {
  world_.cloud.change(some_group(), [&](GroupSpec& spec) {
    spec.delete_time = rng_.between(20s, 6min);
    say(fmt::format("group {} takes {} to delete a machine", spec.id.value, format_duration(spec.delete_time)));
  });
  if (rng_.percent(50)) replace_machine();
}

void FaultInjector::toggle_opt_out() {
  world_.objects.edit_node(some_node(), [&](Node& node) {
    node.scale_down_disabled = !node.scale_down_disabled;
    say(fmt::format("a person sets scale-down-disabled={} on {}", node.scale_down_disabled, node.name.value));
  });
}

void FaultInjector::lift_taint() {
  world_.objects.edit_node(some_node(), [&](Node& node) {
    // Without its taint, upstream's cordon could not be told from a person's.
    if (!node.marks.intent) return;
    node.marks.deletion_taint.reset();
    say("a person lifts the deletion taint of " + node.name.value);
  });
}

void FaultInjector::leave_upstream_marks() {
  const Shared<Node> node = world_.objects.node(some_node());
  if (!node || node->marks.intent) return;
  say("upstream leaves its marks on " + node->name.value);
  world_.leave_upstream_marks(node->name);
}

void FaultInjector::roll_group() {
  const GroupId id = some_group();
  if (!rng_.percent(30)) return;
  say("roll " + id.value);
  world_.cloud.roll(id);
}

void FaultInjector::sicken_group() {
  const GroupId id = some_group();
  const int target = world_.cloud.read(id).group.target;
  world_.cloud.change(id, [&](GroupSpec& spec) { say("group " + id.value + " " + infect(rng_, spec, target)); });
  if (rng_.percent(40)) return;
  world_.virtual_clock.after(rng_.between(2s, 6min), [this, id] {
    say("group " + id.value + " recovers");
    world_.cloud.change(id, cure);
  });
}

void FaultInjector::kill() {
  say("kill nodetide");
  simulation_.kill();
}

void FaultInjector::stop_cleanly() {
  say("stop nodetide");
  simulation_.stop();
}

void FaultInjector::pause() {
  const Duration length = rng_.between(1s, rng_.percent(50) ? 12s : 2min);
  const bool loses_lease = length > 15s && rng_.percent(60);
  say(fmt::format("pause nodetide for {}{}", format_duration(length), loses_lease ? ", past its lease" : ""));
  simulation_.pause(length, loses_lease);
}

void FaultInjector::crash_actor() {
  const Role role =
      rng_.one_of({Role::Cluster, Role::ScaleUp, Role::ScaleDown, Role::Group, Role::Actuator, Role::Reporter});
  simulation_.crash_actor([role](const Address& actor) { return actor.role == role; });
}

void FaultInjector::break_watch() {
  const Source source =
      rng_.one_of({Source::Pods, Source::Pods, Source::Nodes, Source::Nodes, Source::Groups, Source::Groups,
                   Source::Budgets, Source::ReplicaSets, Source::SavedState, Source::Claims, Source::Volumes});
  const Duration unnoticed = rng_.between(0s, rng_.percent(50) ? 1s : 40s);
  const Duration outage = rng_.between(1s, 90s);
  // Rotate through the three variants: another random draw would change the rest of every seed's run.
  const int way = broken_watches_++ % 3;
  if (way == 0) {
    say(fmt::format("the watch of {} breaks", name_of(source)));
    simulation_.break_watch(source, unnoticed, outage);
  } else if (way == 1) {
    say(fmt::format("the watch of {} is throttled", name_of(source)));
    simulation_.break_watch(source, unnoticed, outage, simulated::OutageKind::Throttled);
  } else {
    say(fmt::format("a load balancer drops the watch of {}", name_of(source)));
    simulation_.break_watch(source, unnoticed, 0s);
  }
}

void FaultInjector::heal() {
  say("everything is mended");
  for (const GroupId& id : world_.cloud.ids()) {
    world_.cloud.change(id, [](GroupSpec& spec) {
      cure(spec);
      spec.declared.reset();
    });
    const Group group = world_.cloud.read(id).group;
    for (const Machine& machine : group.machines) {
      if (machine.mark == Mark::Foreign) world_.cloud.set_mark(id, machine.id, Mark::None);
      // A rollout waits for ever for a machine that does not start, and nodetide removes nothing during one.
      if (group.rolling && !machine.joined) world_.cloud.replace(id, machine.id);
    }
  }
}

}  // namespace nodetide::storm

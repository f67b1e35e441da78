#include "test/simulation/storm/mischief.hpp"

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

std::string infect(Luck& luck, GroupSpec& spec, int target) {
  switch (luck.between(0, 9)) {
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
      spec.calls = luck.one_of({Calls::Hang, Calls::Hang, Calls::Fail, Calls::Throttled, Calls::Ignored});
      return fmt::format("has calls that are: {}", name_of(spec.calls));
    default:
      spec.boot = luck.one_of(
          {Boot::Fails, Boot::NeverJoins, Boot::NeverReady, Boot::Never, Boot::OutOfStock, Boot::OutOfStock});
      return fmt::format("boots: {}", name_of(spec.boot));
  }
}

}  // namespace

Mischief::Mischief(Luck luck, simulated::World& world, simulated::Simulation& simulation)
    : luck_(luck),
      world_(world),
      simulation_(simulation),
      steps_clock_(luck_.percent(30)),
      reactivity_(luck_.one_of({0, 10, 30})) {
  for (const Deed deed : {&Mischief::resize_group,     &Mischief::change_bounds,
                          &Mischief::toggle_cordon,    &Mischief::bind_pod,
                          &Mischief::toggle_readiness, &Mischief::mark_machine,
                          &Mischief::replace_machine,  &Mischief::toggle_opt_out,
                          &Mischief::lift_taint,       &Mischief::leave_upstream_marks,
                          &Mischief::roll_group,       &Mischief::sicken_group,
                          &Mischief::sicken_group,     &Mischief::kill,
                          &Mischief::stop_cleanly,     &Mischief::pause,
                          &Mischief::crash_actor,      &Mischief::break_watch,
                          &Mischief::lose_node,        &Mischief::slow_deletions}) {
    if (luck_.percent(35)) deeds_.push_back(deed);
  }
  deeds_.insert(deeds_.end(), deeds_.size() / 2 + 1, &Mischief::change_demand);
  world.history.listen([this](const simulated::Happening& happening) {
    if (const auto* issued = std::get_if<simulated::Issued>(&happening)) react_to(*issued->command);
  });
}

void Mischief::start() {
  active_ = true;
  for (int left = luck_.between(1, 4) + static_cast<int>(world_.cloud.ids().size() / 4); left > 0; --left)
    add_workload();
  while (luck_.percent(40)) sicken_group();
  strike_again();
}

void Mischief::stop() {
  active_ = false;
  simulation_.crash_actor(nullptr);
}

void Mischief::strike_again() {
  world_.agenda.after(luck_.between(1s, 60s), [this] {
    if (!active_) return;
    strike();
    strike_again();
  });
}

void Mischief::strike() {
  const Duration downtime = luck_.between(0s, luck_.percent(70) ? 5s : 90s);
  simulation_.plan_restart(downtime, steps_clock_ ? luck_.between(Duration(-45s), 45s) : 0s);
  (this->*luck_.one_of(deeds_))();
}

void Mischief::react_to(const Command& command) {
  NodeName node;
  GroupId group;
  std::visit(
      Overloaded{[&](const Resize& resize) { group = resize.group; },
                 [&](const BeginRemoval& begin) { node = begin.node; },
                 [&](const EvictPods& order) { node = order.node; }, [&](const UndoRemoval& undo) { node = undo.node; },
                 [&](const RemoveMachines& removal) {
                   group = removal.group;
                   node = removal.departures.front().node;
                 },
                 [](const auto&) {}},
      command.action);
  if (!active_ || (node.empty() && group.empty()) || !luck_.percent(reactivity_)) return;
  world_.agenda.after(luck_.between(0s, luck_.percent(70) ? 1s : 8s), [this, node, group] {
    if (!active_) return;
    aimed_node_ = node;
    aimed_group_ = group.empty() ? world_.cloud.group_of(node) : group;
    strike();
    aimed_node_ = {};
    aimed_group_ = {};
  });
}

GroupId Mischief::some_group() { return aimed_group_.empty() ? luck_.one_of(world_.cloud.ids()) : aimed_group_; }

NodeName Mischief::some_node() {
  if (world_.objects.node(aimed_node_)) return aimed_node_;
  std::vector<NodeName> nodes;
  for (const Shared<Node>& node : world_.objects.list<Node>(Source::Nodes)) {
    if (!world_.cloud.group_of(node->name).empty()) nodes.push_back(node->name);
  }
  return nodes.empty() ? NodeName{} : luck_.one_of(nodes);
}

void Mischief::add_workload() {
  const std::vector<ObjectName> added = generate_workload(luck_, world_, "w" + std::to_string(workloads_.size() + 1));
  workloads_.insert(workloads_.end(), added.begin(), added.end());
}

void Mischief::change_demand() {
  const ObjectName id = luck_.one_of(workloads_);
  if (world_.workloads.find(id) == nullptr || luck_.percent(10)) {
    if (workloads_.size() < 10) add_workload();
  } else if (luck_.percent(10)) {
    say("delete " + id.name);
    world_.workloads.remove(id);
  } else {
    const int replicas = luck_.percent(50) ? luck_.between(0, 2) : luck_.between(0, 10);
    say(fmt::format("scale {} to {}", id.name, replicas));
    world_.workloads.scale(id, replicas);
  }
}

void Mischief::resize_group() {
  const GroupId id = some_group();
  const int size = std::max(0, world_.cloud.read(id).group.target + luck_.one_of({-2, -1, -1, 1, 1, 2}));
  say(fmt::format("a person resizes {} to {}", id.value, size));
  world_.cloud.set_target(id, size);
}

void Mischief::change_bounds() {
  world_.cloud.change(some_group(), [&](GroupSpec& spec) {
    spec.min_size = luck_.between(0, 2);
    spec.max_size = luck_.between(2, 7);
    say(fmt::format("a person bounds {} by {} and {}", spec.id.value, spec.min_size, spec.max_size));
  });
}

void Mischief::toggle_cordon() {
  const Shared<Node> node = world_.objects.node(some_node());
  if (!node) return;
  say((node->marks.cordoned ? "a person uncordons " : "a person cordons ") + node->name.value);
  world_.set_cordon(node->name, !node->marks.cordoned);
}

void Mischief::bind_pod() {
  const NodeName node = some_node();
  if (node.empty()) return;
  const ObjectName id{"default", "bound" + std::to_string(++bound_pods_)};
  simulated::Workload workload{.id = id, .shape = *test::a_shape(id.name).build(), .node = node, .binds_once = true};
  if (luck_.percent(50)) workload.shape.owner.kind = OwnerKind::None;
  say(fmt::format("a person binds {} to {}", id.name, node.value));
  world_.workloads.apply(std::move(workload));
  world_.agenda.after(luck_.between(10s, 5min), [this, id] { world_.workloads.remove(id); });
}

void Mischief::toggle_readiness() {
  const Shared<Node> node = world_.objects.node(some_node());
  if (!node || !node->ready) return;
  say("node " + node->name.value + " turns unready");
  world_.set_ready(node->name, false);
  world_.agenda.after(luck_.between(5s, 8min), [this, name = node->name] { world_.set_ready(name, true); });
}

void Mischief::mark_machine() {
  const Group group = world_.cloud.read(some_group()).group;
  if (group.machines.empty()) return;
  const Machine machine = luck_.one_of(group.machines);
  if (machine.mark == Mark::Ours) return;
  say((machine.mark == Mark::None ? "a person marks machine " : "a person unmarks machine ") + machine.id.value);
  world_.cloud.set_mark(group.id, machine.id, machine.mark == Mark::None ? Mark::Foreign : Mark::None);
}

void Mischief::replace_machine() {
  const Group group = world_.cloud.read(some_group()).group;
  if (group.machines.empty()) return;
  const MachineId machine = luck_.one_of(group.machines).id;
  say("a person deletes machine " + machine.value);
  world_.cloud.replace(group.id, machine);
}

void Mischief::lose_node() { world_.cloud.lose_node(some_node()); }

void Mischief::slow_deletions() {
  world_.cloud.change(some_group(), [&](GroupSpec& spec) {
    spec.delete_time = luck_.between(20s, 6min);
    say(fmt::format("group {} takes {} to delete a machine", spec.id.value, format_duration(spec.delete_time)));
  });
  if (luck_.percent(50)) replace_machine();
}

void Mischief::toggle_opt_out() {
  world_.objects.edit_node(some_node(), [&](Node& node) {
    node.scale_down_disabled = !node.scale_down_disabled;
    say(fmt::format("a person sets scale-down-disabled={} on {}", node.scale_down_disabled, node.name.value));
  });
}

void Mischief::lift_taint() {
  world_.objects.edit_node(some_node(), [&](Node& node) {
    // Without its taint, upstream's cordon could not be told from a person's.
    if (!node.marks.intent) return;
    node.marks.deletion_taint.reset();
    say("a person lifts the deletion taint of " + node.name.value);
  });
}

void Mischief::leave_upstream_marks() {
  const Shared<Node> node = world_.objects.node(some_node());
  if (!node || node->marks.intent) return;
  say("upstream leaves its marks on " + node->name.value);
  world_.leave_upstream_marks(node->name);
}

void Mischief::roll_group() {
  const GroupId id = some_group();
  if (!luck_.percent(30)) return;
  say("roll " + id.value);
  world_.cloud.roll(id);
}

void Mischief::sicken_group() {
  const GroupId id = some_group();
  const int target = world_.cloud.read(id).group.target;
  world_.cloud.change(id, [&](GroupSpec& spec) { say("group " + id.value + " " + infect(luck_, spec, target)); });
  if (luck_.percent(40)) return;
  world_.agenda.after(luck_.between(2s, 6min), [this, id] {
    say("group " + id.value + " recovers");
    world_.cloud.change(id, cure);
  });
}

void Mischief::kill() {
  say("kill nodetide");
  simulation_.kill();
}

void Mischief::stop_cleanly() {
  say("stop nodetide");
  simulation_.stop();
}

void Mischief::pause() {
  const Duration length = luck_.between(1s, luck_.percent(50) ? 12s : 2min);
  const bool loses_lease = length > 15s && luck_.percent(60);
  say(fmt::format("pause nodetide for {}{}", format_duration(length), loses_lease ? ", past its lease" : ""));
  simulation_.pause(length, loses_lease);
}

void Mischief::crash_actor() {
  const Role role =
      luck_.one_of({Role::Cluster, Role::ScaleUp, Role::ScaleDown, Role::Group, Role::Actuator, Role::Reporter});
  simulation_.crash_actor([role](const Address& actor) { return actor.role == role; });
}

void Mischief::break_watch() {
  const Source source =
      luck_.one_of({Source::Pods, Source::Pods, Source::Nodes, Source::Nodes, Source::Groups, Source::Groups,
                    Source::Budgets, Source::ReplicaSets, Source::SavedState, Source::Claims, Source::Volumes});
  const Duration unnoticed = luck_.between(0s, luck_.percent(50) ? 1s : 40s);
  say(fmt::format("the watch of {} breaks", name_of(source)));
  simulation_.break_watch(source, unnoticed, luck_.between(1s, 90s));
}

void Mischief::heal() {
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
      if (!group.rolling.empty() && !machine.joined) world_.cloud.replace(id, machine.id);
    }
  }
}

}  // namespace nodetide::storm

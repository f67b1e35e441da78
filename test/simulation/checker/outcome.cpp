#include "test/simulation/checker/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "test/simulation/checker/device_counts.hpp"
#include "test/simulation/checker/measures.hpp"
#include "test/simulation/checker/node_budget_rules.hpp"
#include "test/simulation/checker/room_rules.hpp"

namespace nodetide::checking {
namespace {

bool has_started(const Node& node, const simulated::GroupSpec& spec) {
  const auto held = [&](const Taint& taint) { return std::ranges::find(node.taints, taint) != node.taints.end(); };
  return node.ready && std::ranges::none_of(spec.startup.taints, held);
}

bool answers(const Group& group, const simulated::GroupSpec& spec) {
  return spec.calls == simulated::Calls::Work && !spec.paused && !spec.pinned && spec.problem.empty() && !group.rolling;
}

// Nothing is wrong with the group, nor with any machine that it has.
bool is_healthy(const View& truth, const Group& group, const simulated::GroupSpec& spec) {
  return answers(group, spec) && spec.boot == simulated::Boot::Joins && is_honest(group, spec) &&
         std::ranges::all_of(group.machines, [&](const Machine& machine) {
           const Shared<Node>* node = truth.nodes.find(machine.node);
           return node != nullptr && has_started(**node, spec);
         });
}

bool limit_allows(const CheckContext& context, const View& truth, const GroupId& growing, const Measure& measure) {
  std::int64_t total = 0;
  for (const auto& [name, node] : truth.nodes) {
    if (context.world.cloud.group_of(name).empty()) total += measure.of(node->capacity, node->labels);
  }
  for (const GroupId& id : context.world.cloud.ids()) {
    const Group group = context.world.cloud.read(id).group;
    // Allowance: a machine may be counted by a declaration that overstates it.
    const std::int64_t each = measure.of(group, context.world.cloud.spec(id)).max;
    if (id == growing && each == 0) return true;
    // A machine that is being deleted counts, and so does the one that would take its place.
    const std::int64_t deleting = std::ssize(group.machines) - group.alive();
    total += each * (std::max(group.target, places_filled(group)) + deleting + (id == growing ? 1 : 0));
  }
  return total <= measure.range.max;
}

bool limits_allow(const CheckContext& context, const View& truth, const GroupId& growing) {
  return std::ranges::all_of(measures_of(context.limits, context.settings),
                             [&](const Measure& measure) { return limit_allows(context, truth, growing, measure); });
}

// A budget can hold up the provider's own drain for ever.
bool is_being_deleted(const CheckContext& context, const NodeName& node) {
  const GroupId id = context.world.cloud.group_of(node);
  return !id.empty() && std::ranges::any_of(context.world.cloud.read(id).group.machines, [&](const Machine& machine) {
    return machine.deleting && machine.node_key == node.value;
  });
}

// Allowance: a node that is being deleted may go at any moment, so it does not count towards a minimum.
bool minimums_allow(const CheckContext& context, const View& truth, const Node& leaving) {
  return std::ranges::all_of(measures_of(context.limits, context.settings), [&](const Measure& measure) {
    std::int64_t left = 0;
    for (const auto& [name, node] : truth.nodes) {
      if (name != leaving.name && !is_being_deleted(context, name)) left += measure.of(node->capacity, node->labels);
    }
    return left >= measure.range.min || measure.of(leaving.capacity, leaving.labels) == 0;
  });
}

// The Eviction API would refuse to take it now.
bool is_held_by_budgets(const CheckContext& context, const Pod& pod) {
  std::vector<Shared<DisruptionBudget>> budgets = context.world.objects.list<DisruptionBudget>(Source::Budgets);
  std::erase_if(budgets, [&](const Shared<DisruptionBudget>& budget) {
    return budget->id.namespace_name != pod.shape->namespace_name || !selects(budget->selector, pod.shape->labels);
  });
  return pod.started && !budgets.empty() && (budgets.size() > 1 || budgets.front()->allowed == 0);
}

bool is_underused(const Site& site, double threshold) {
  bool under = true;
  site.node.allocatable.for_each([&](std::string_view resource, std::int64_t offered) {
    std::int64_t used = 0;
    for (const Guest& guest : site.guests) used += guest.shape->requests.get(resource);
    under = under && static_cast<double>(used) < threshold * static_cast<double>(offered);
  });
  return under;
}

// Allowance: packing is a heuristic, so this holds only if one other node takes all the pods, in whatever order.
bool is_easy_to_empty(const CheckContext& context, const View& truth, Layout layout, const NodeName& node) {
  std::vector<Shared<PodShape>> moving;
  for (const Shared<Pod>& pod : truth.pods_on(node)) {
    const PodShape& shape = *pod->shape;
    if (!must_stay_or_move(*pod, context.settings)) continue;
    const bool plain = is_modelled(truth.storage, shape) && shape.spread.empty() && shape.affinity.empty() &&
                       shape.anti_affinity.empty() && shape.may_preempt;
    if (!plain || is_held_by_budgets(context, *pod) || must_stay(*pod, context.settings) ||
        shape.namespace_name == "kube-system")
      return false;
    moving.push_back(pod->shape);
  }
  if (moving.empty()) return true;
  if (context.settings.drain.min_replicas > 0) return false;
  for (Site& site : layout.sites) {
    // Allowance: no pod is moved to a node that a rollout is to replace, however long a budget holds that up.
    const auto [group, machine] = truth.owner_of(site.node.name);
    site.open = site.open && site.node.name != node && (machine == nullptr || !machine->outdated);
    // Allowance: nor to a group that is being emptied.
    site.open = site.open && (group == nullptr || !group->retired);
  }
  return std::ranges::any_of(layout.sites, [&](Site& site) {
    const std::vector<Guest> before = site.guests;
    const bool takes_all = std::ranges::all_of(moving, [&](const Shared<PodShape>& shape) {
      const bool fitted = fits(layout, site, *shape);
      site.guests.push_back({shape});
      return fitted;
    });
    site.guests = before;
    return takes_all;
  });
}

// Allowance: a node is kept for a pod that was waiting when it came, and may not preempt the expendable pods that took
// it.
bool is_awaited(const CheckContext& context, const View& truth, const Node& node) {
  const auto is_in_the_way = [&](const Pod& pod) {
    return pod.node == node.name && pod.shape->priority < context.settings.expendable_below;
  };
  const Layout freed =
      truth.layout([&](const Pod& pod) { return is_in_the_way(pod) ? Presence::Gone : Presence::Stays; });
  const Site& site = *std::ranges::find(freed.sites, node.name, [](const Site& one) { return one.node.name; });
  return std::ranges::any_of(context.world.objects.list<Pod>(Source::Pods), [&](const Shared<Pod>& pod) {
    return deserves_a_node(*pod, context.settings) && !pod->shape->may_preempt && pod->created <= node.created &&
           fits(freed, site, *pod->shape);
  });
}

// Allowance: room ahead of pods may keep any node, except an empty one while the others have ample places for it.
bool may_keep_room(const CheckContext& context, const View& truth, const Layout& layout, const Group& group,
                   const Node& node) {
  const Shapes foreseen = foreseen_pods(truth);
  if (foreseen.empty()) return false;
  const auto moves = [&](const Shared<Pod>& pod) { return must_stay_or_move(*pod, context.settings); };
  if (!headroom_pods(group).empty() || std::ranges::any_of(truth.pods_on(node.name), moves)) return true;
  PodShape largest = *foreseen.front();
  for (const Shared<PodShape>& shape : foreseen) {
    shape->requests.for_each([&](std::string_view resource, std::int64_t amount) {
      largest.requests.set(resource, std::max(amount, largest.requests.get(resource)));
    });
  }
  largest.tolerations.clear();
  std::int64_t places = 0;
  for (const Site& site : layout.sites) places += site.node.name != node.name ? places_on(site, largest) : 0;
  return places < 2 * std::ssize(foreseen);
}

// Allowance: nothing is removed from an unhealthy cluster.
bool has_too_many_unready(const View& truth, const HealthSettings& health) {
  int all = 0;
  int unready = 0;
  for (const auto& [name, node] : truth.nodes) {
    ++all;
    unready += node->ready ? 0 : 1;
  }
  return unready > health.tolerated_unready && unready * 100.0 > health.max_unready_percent * all;
}

bool is_free_to_shrink(const CheckContext& context, const Group& group) {
  const bool steady = group.alive() <= group.target && group.target <= places_filled(group);
  return steady && answers(group, context.world.cloud.spec(group.id)) && !context.barred.contains(group.id);
}

bool may_shrink(const CheckContext& context, const View& truth, const Group& group) {
  const auto working = std::ranges::count_if(
      group.machines, [&](const Machine& m) { return !m.deleting && truth.nodes.contains(NodeName(m.node_key)); });
  return is_free_to_shrink(context, group) && group.marked() == 0 && working > group.min_size;
}

bool has_room_to_grow(const View& truth, const Group& group, const simulated::GroupSpec& spec) {
  return is_healthy(truth, group, spec) && !group.retired &&
         std::max(group.target, places_filled(group)) < group.max_size;
}

Cause removal_cause(const CheckContext& context, const View& truth, const Node& node) {
  if (!node.ready) return Cause::Unready;
  const auto moves = [&](const Shared<Pod>& pod) { return must_stay_or_move(*pod, context.settings); };
  return std::ranges::any_of(truth.pods_on(node.name), moves) ? Cause::Underused : Cause::Empty;
}

bool is_exempt(const CheckContext& context, const Node& node) {
  return node.scale_down_disabled || node.unsupported || node.do_not_disrupt || is_being_deleted(context, node.name);
}

// Why the user wants the node replaced, if at all.
Cause mandate_for(const CheckContext& context, const Group& group, const Node& node) {
  if (group.retired) return Cause::Retired;
  const Duration age = group.options.max_node_age.value_or(context.settings.scale_down.max_node_age);
  // Allowance: so that nodes of one age do not go together, each may stay up to a twentieth longer.
  const bool old = age > 0s && context.world.now() > node.created + age + age / 20 + context.slack();
  return old ? Cause::Expired : Cause::None;
}

// Allowance: a node stays marked as unneeded while its group's budget is taken up by deletions that never end.
bool may_wait_for_budget(const View& truth, const NodeName& node) {
  const Group* group = truth.owner_of(node).first;
  const auto is_held = [&](Cause cause) { return is_out_of_budget(truth, *group, cause); };
  return group != nullptr && group->alive() < std::ssize(group->machines) &&
         std::ranges::any_of(std::array{Cause::Empty, Cause::Underused, Cause::Unready, Cause::Consolidated,
                                        Cause::Expired, Cause::Retired},
                             is_held);
}

// Allowance: this holds only if one new node would take all its pods, or for a retired group one present node. An old
// node is sure to be replaced only by its own group.
bool is_easy_to_replace(const CheckContext& context, const View& truth, const Group& own, const Node& node) {
  Layout layout = truth.layout();
  for (Site& site : layout.sites) site.open = site.open && own.retired;
  bool grows = false;
  for (const auto& [id, known] : truth.groups) {
    const simulated::GroupSpec& spec = context.world.cloud.spec(id);
    if ((!own.retired && id != own.id) || !has_room_to_grow(truth, *known.group, spec)) continue;
    if (!limits_allow(context, truth, id)) continue;
    layout.sites.push_back(truth.new_site(spec, "new-" + id.value));
    grows = true;
  }
  const bool keeps_minimums = own.retired ? minimums_allow(context, truth, node)
                                          : grows && own.target >= own.min_size && minimums_allow(context, truth, node);
  return keeps_minimums && is_easy_to_empty(context, truth, std::move(layout), node.name);
}

}  // namespace

std::vector<Shared<Pod>> helpable_pods(const CheckContext& context) {
  std::vector<Shared<Pod>> waiting = context.world.objects.list<Pod>(Source::Pods);
  std::erase_if(waiting, [&](const Shared<Pod>& pod) { return !deserves_a_node(*pod, context.settings); });
  if (waiting.empty() || context.settings.dry_run) return {};
  for (Shared<Pod>& pod : waiting) pod = counting_devices(pod);
  const View truth = View::truth_of(context.world);
  Layout layout = truth.layout();
  std::vector<Shared<Pod>> helpable;
  for (const auto& [id, known] : truth.groups) {
    const Group& group = *known.group;
    const simulated::GroupSpec& spec = context.world.cloud.spec(id);
    if (!has_room_to_grow(truth, group, spec)) continue;
    const Site& added = layout.sites.emplace_back(truth.new_site(spec, "new"));
    const auto helped = std::ranges::partition(waiting, [&](const Shared<Pod>& pod) {
      return !is_modelled(truth.storage, *pod->shape) || !fits(layout, added, *pod->shape);
    });
    layout.sites.pop_back();
    if (helped.empty() || !limits_allow(context, truth, id)) continue;
    helpable.insert(helpable.end(), helped.begin(), helped.end());
    waiting.erase(helped.begin(), helped.end());
  }
  return helpable;
}

// Allowance: each buffer or headroom is judged as if it had the free room to itself, and only while no pod waits, to
// which it might have to leave a limit.
std::string missing_room(const CheckContext& context) {
  const View truth = View::truth_of(context.world);
  const auto waits = [&](const auto& entry) { return deserves_a_node(*entry.second, context.settings); };
  if (context.settings.dry_run || std::ranges::any_of(truth.pods, waits)) return "";
  const Layout layout = truth.layout([&](const Pod& pod) {
    return pod.shape->daemon || must_stay_or_move(pod, context.settings) ? Presence::Stays : Presence::Gone;
  });
  const auto lacks = [&](const Shapes& pods, const Shared<PodShape>& shape, const Group* only) {
    std::int64_t places = 0;
    for (const Site& site : layout.sites) {
      if (only == nullptr || truth.owner_of(site.node.name).first == only) places += places_on(site, *shape);
    }
    return places < std::ranges::count(pods, shape);
  };
  const Shapes buffered = buffer_pods(truth);
  for (const auto& [id, known] : truth.groups) {
    const Group* group = known.group.get();
    const simulated::GroupSpec& spec = context.world.cloud.spec(id);
    if (!has_room_to_grow(truth, *group, spec) || !limits_allow(context, truth, id)) continue;
    const Site fresh = truth.new_site(spec, "new");
    const Shapes headroom = headroom_pods(*group);
    const auto is_helped = [&](const Shapes& pods, const Group* only) {
      return std::ranges::any_of(
          pods, [&](const auto& shape) { return places_on(fresh, *shape) > 0 && lacks(pods, shape, only); });
    };
    if (is_helped(buffered, nullptr)) return "a buffer lacks room that group " + id.value + " could add";
    if (is_helped(headroom, group)) return "group " + id.value + " lacks its headroom";
  }
  return "";
}

Duration longest_fair_wait(const CheckContext& context) {
  Duration wait = context.settings.health.max_backoff + context.settings.scale_up.new_pod_delay;
  for (const GroupId& id : context.world.cloud.ids()) {
    const GroupOptions& options = context.world.cloud.spec(id).options;
    wait += options.provision_time.value_or(context.settings.nodes.provision_time) +
            options.startup_time.value_or(context.settings.nodes.startup_time);
  }
  return wait;
}

std::string leftover(const CheckContext& context, const std::function<bool(const NodeName&)>& has_foreign_cordon) {
  const View truth = View::truth_of(context.world);
  for (const Shared<Node>& node : context.world.objects.list<Node>(Source::Nodes)) {
    const NodeMarks& marks = node->marks;
    if (is_being_deleted(context, node->name)) continue;
    const std::string name = "node " + node->name.value;
    if (marks.deletion_taint || marks.intent) return name + " is left with a removal's taint or intent";
    if ((marks.candidate_taint || marks.idle_since) && !may_wait_for_budget(truth, node->name))
      return name + " is left marked as unneeded";
    if (marks.cordoned && !has_foreign_cordon(node->name)) return name + " is left cordoned";
  }
  for (const Shared<Group>& group : context.world.objects.list<Group>(Source::Groups)) {
    const auto marked =
        std::ranges::find_if(group->machines, [](const Machine& m) { return m.mark == Mark::Ours && !m.deleting; });
    if (marked != group->machines.end()) return "machine " + marked->id.value + " is left marked for deletion";
  }
  return "";
}

std::string lost_machine(const CheckContext& context) {
  const View truth = View::truth_of(context.world);
  if (has_too_many_unready(truth, context.settings.health)) return "";
  for (const auto& [id, known] : truth.groups) {
    const Group& group = *known.group;
    const auto has_node = [&](const Machine& machine) { return truth.nodes.contains(machine.node); };
    // Allowance: with none of its nodes here, the group may be another cluster's.
    if (std::ranges::none_of(group.machines, has_node)) continue;
    if (!is_free_to_shrink(context, group) || group.alive() <= group.min_size) continue;
    for (const Machine& machine : group.machines) {
      if (machine.joined && !machine.deleting && machine.upkeep == Upkeep::None && !has_node(machine))
        return "machine " + machine.id.value + " has lost its node, and has not been removed";
    }
  }
  return "";
}

std::string replaceable_node(const CheckContext& context) {
  const Settings& settings = context.settings;
  const View truth = View::truth_of(context.world);
  if (!settings.scale_down.enabled || settings.dry_run || has_too_many_unready(truth, settings.health)) return "";
  for (const auto& [name, node] : truth.nodes) {
    const Group* group = truth.owner_of(name).first;
    const Cause cause = group != nullptr ? mandate_for(context, *group, *node) : Cause::None;
    if (cause == Cause::None || !node->ready || is_exempt(context, *node)) continue;
    if (!is_free_to_shrink(context, *group) || group->marked() > 0 || is_out_of_budget(truth, *group, cause)) continue;
    // Allowance: the room that is kept ahead of pods needs a place too.
    if (!foreseen_pods(truth).empty()) continue;
    if (!is_easy_to_replace(context, truth, *group, *node) || is_awaited(context, truth, *node)) continue;
    return fmt::format("node {} is {}, and has not been replaced", name.value,
                       group->retired ? "of a retired group" : "too old");
  }
  return "";
}

std::string removable_node(const CheckContext& context) {
  const Settings& settings = context.settings;
  const View truth = View::truth_of(context.world);
  const Layout layout = truth.layout();
  if (!settings.scale_down.enabled || settings.dry_run || has_too_many_unready(truth, settings.health)) return "";
  for (const Site& site : layout.sites) {
    const Node& node = site.node;
    const Group* group = truth.owner_of(node.name).first;
    if (group == nullptr || !may_shrink(context, truth, *group) || is_exempt(context, node)) continue;
    if (is_out_of_budget(truth, *group, removal_cause(context, truth, node))) continue;
    if ((!node.ready && !settings.scale_down.unready_enabled) || !minimums_allow(context, truth, node)) continue;
    const double threshold =
        std::min(group->options.utilization_threshold.value_or(settings.scale_down.utilization_threshold),
                 settings.scale_down.gpu_utilization_threshold);
    if (is_underused(site, threshold) && is_easy_to_empty(context, truth, layout, node.name) &&
        !is_awaited(context, truth, node) && !may_keep_room(context, truth, layout, *group, node)) {
      return "node " + node.name.value + " is not needed, and has not been removed";
    }
  }
  return "";
}

}  // namespace nodetide::checking

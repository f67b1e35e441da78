#include "test/simulation/checker/purchase_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "test/simulation/checker/need.hpp"
#include "test/simulation/checker/supply.hpp"

namespace nodetide::checking {

void PurchaseRules::witness(const simulated::Happening& happening) {
  std::visit(Overloaded{[&](const simulated::Taken& taken) { take_events(taken.events); },
                        [&](const simulated::Issued& issued) { take_command(*issued.command); },
                        // Allowance: what a process or an actor had not yet saved or reported dies with it.
                        [&](const simulated::Started&) { memory_ = {.failed = std::move(memory_.failed)}; },
                        [&](const simulated::Crashed& crashed) {
                          if (crashed.actor.role != Role::Cluster && crashed.actor.role != Role::Group) return;
                          memory_ = {.failed = std::move(memory_.failed), .busy = std::move(memory_.busy)};
                        },
                        [](const auto&) {}},
             happening);
}

void PurchaseRules::take_events(const std::vector<Event>& events) {
  const View& view = context_.view();
  for (const auto& [id, known] : view.groups) {
    const auto order = memory_.orders.find(id);
    const bool unseen = order != memory_.orders.end() && order->second.generation == known.group->generation;
    if (unseen || memory_.unanswered.contains(id) || known.group->marked() > 0) memory_.busy[id] = view.beats;
    for (const Machine& machine : known.group->machines) {
      if (!machine.failure || !memory_.failed.insert(machine.id).second) continue;
      // A machine that has a node is judged by that.
      if (machine.deleting || view.nodes.contains(NodeName(machine.node_key))) continue;
      // Allowance: a machine causes one backoff at most, and one that timed out before failing already has.
      const Time created = machine.created.value_or(context_.world.now());
      if (created <= memory_.last_backoff[id] && !is_awaited(context_, known, created)) continue;
      if (machine.mark == Mark::None) memory_.last_failure[id] = context_.world.now();
    }
  }
  for (const Event& event : events) {
    if (const auto* result = std::get_if<CommandResult>(&event)) take_result(*result);
  }
}

void PurchaseRules::take_result(const CommandResult& result) {
  std::erase_if(memory_.unanswered, [&](const auto& entry) { return entry.second == result.command; });
  const auto order =
      std::ranges::find(memory_.orders, result.command, [](const auto& entry) { return entry.second.command; });
  if (order == memory_.orders.end() || result.outcome == Outcome::Unknown) return;
  if (result.outcome != Outcome::Done) {
    memory_.orders.erase(order);
  } else if (!order->second.confirmed) {
    order->second.confirmed = context_.view().serial;
  }
}

void PurchaseRules::take_decision(const Decision& decision) {
  if (decision.act == Act::BackOff) memory_.last_backoff[decision.group] = context_.world.now();
  const View::Known* known = context_.view().groups.find(decision.group);
  if (known == nullptr || (decision.act != Act::Grow && decision.act != Act::DistrustPurchase)) return;
  const Time now = context_.world.now();
  for (const PodRef& helped : decision.pods) {
    const Shared<Pod>* pod = context_.view().pods.find(helped.id);
    if (pod == nullptr) continue;
    const std::pair key(decision.group, (*pod)->shape->digest);
    if (decision.act == Act::DistrustPurchase) {
      memory_.distrusted[key] = now;
      continue;
    }
    Time& first = memory_.purchases.try_emplace(key, now).first->second;
    // Start over if the group's definition has changed, or the last scale-up was declared not to have helped.
    const auto verdict = memory_.distrusted.find(key);
    if (first < known->defined || (verdict != memory_.distrusted.end() && first < verdict->second)) first = now;
  }
}

void PurchaseRules::take_command(const Command& command) {
  if (const auto* announce = std::get_if<Announce>(&command.action)) take_decision(announce->decision);
  const auto* resize = std::get_if<Resize>(&command.action);
  if (resize != nullptr && resize->to > resize->from) {
    check_increase(*resize);
    const Group* group = context_.view().group(resize->group);
    memory_.orders.erase(resize->group);
    if (group != nullptr && group->target == resize->from) {
      memory_.orders[resize->group] = {command.id, resize->to, group->generation, context_.world.now()};
    }
  }
  const bool changes_group = resize != nullptr || std::holds_alternative<RemoveMachines>(command.action) ||
                             std::holds_alternative<ReleaseMachine>(command.action);
  if (changes_group) memory_.unanswered[GroupId(command.id.issuer.name)] = command.id;
}

void PurchaseRules::check_increase(const Resize& resize) {
  const auto busy = memory_.busy.find(resize.group);
  const bool queued = busy != memory_.busy.end() && context_.view().beats - busy->second <= decision_beats;
  const std::int64_t beats = queued ? queued_beats : decision_beats;
  context_.judge(3, beats, [&](const View& view) { return limit_passed(view, resize); });
  context_.judge(5, beats, [&](const View& view) { return surplus_in(view, resize); });
  charge_moves(resize, beats);

  const auto failure = memory_.last_failure.find(resize.group);
  if (failure == memory_.last_failure.end()) return;
  const Duration since = context_.world.now() - failure->second;
  if (since > decision_beats * heartbeat_period && since < context_.settings.health.initial_backoff) {
    context_.violate(5, fmt::format("{} was grown again {} after a machine of it failed", resize.group.value,
                                    format_duration(since)));
  }
}

std::int64_t PurchaseRules::total_after(const View& view, const Resize& resize, const Measure& measure) const {
  // Allowance: an upcoming machine may be counted at its declared size, even if it is really larger.
  const auto least_of = [&](const Group& group) { return measure.of(group, context_.world.cloud.spec(group.id)).min; };
  std::int64_t total = 0;
  std::map<GroupId, int> joined;
  for (const auto& [name, node] : view.nodes) {
    const auto [group, machine] = view.owner_of(name);
    // Allowance: a node that is being deleted need not be counted.
    if (machine != nullptr && machine->deleting) continue;
    const bool promised = group != nullptr && is_still_promised(context_, view, *node);
    const std::int64_t shown = measure.of(node->capacity, node->labels);
    total += shown == 0 && promised ? least_of(*group) : shown;
    ++joined[group != nullptr ? group->id : context_.world.cloud.group_of(name)];
  }
  for (const auto& [id, known] : view.groups) {
    int target = known.group->target;
    const auto order = memory_.orders.find(id);
    if (order != memory_.orders.end() && order->second.generation == known.group->generation &&
        context_.world.now() < order->second.issued + write_lifetime) {
      target = order->second.to;
    }
    total += std::max(0, (id == resize.group ? resize.to : target) - joined[id]) * least_of(*known.group);
  }
  return total;
}

std::string PurchaseRules::limit_passed(const View& view, const Resize& resize) const {
  const Group* group = view.group(resize.group);
  // A view from before the nodes were listed would excuse anything.
  if (group == nullptr || view.sources.at(static_cast<std::size_t>(Source::Nodes)) == SourceState::Loading)
    return resize.group.value + " was grown before it and the cluster's nodes were known";
  if (group->retired) return resize.group.value + " was grown although it is retired";
  for (const Measure& measure : measures_of(context_.limits, context_.settings)) {
    if (measure.of(*group, context_.world.cloud.spec(group->id)).min == 0) continue;
    const std::int64_t total = total_after(view, resize, measure);
    if (total <= measure.range.max) continue;
    return fmt::format("growing {} to {} makes {}, past the limit of {}", resize.group.value, resize.to,
                       measure.spelled(total), measure.spelled(measure.range.max));
  }
  return "";
}

// Allowance: one increase may be for pods and for moves. Only what the pods cannot have needed counts as the moves'.
void PurchaseRules::charge_moves(const Resize& resize, std::int64_t beats) {
  const std::vector<const View*> views = context_.recent_views(beats);
  if (std::ranges::none_of(views, [&](const View* view) { return moves_.unbought(*view, resize.group) > 0; })) return;
  int for_pods = 0;
  for (const View* view : views) for_pods = std::max(for_pods, most_needed(*view, resize));
  moves_.note_bought(views, resize.group, resize.to - resize.from - for_pods);
}

// For pending pods and for the group's minimum.
int PurchaseRules::most_needed(const View& view, const Resize& resize) const {
  // Allowance: another group's increase is counted once it is known to be done, since one plan may hold several.
  std::map<GroupId, int> targets;
  for (const auto& [id, order] : memory_.orders) {
    const Group* group = view.group(id);
    if (group != nullptr && group->generation == order.generation && order.confirmed && *order.confirmed <= view.serial)
      targets[id] = order.to;
  }
  targets[resize.group] = resize.from;
  int allowed = most_nodes_needed(context_, view, resize.group, targets,
                                  [&](const PodShape& shape) { return has_disappointed(view, resize.group, shape); });
  const Group* group = view.group(resize.group);
  if (group != nullptr && context_.settings.scale_up.enforce_min_size)
    allowed += std::max(0, group->min_size - resize.from);
  // A machine that is being deleted still counts towards the target, so that part of the increase adds none.
  if (group != nullptr && places_filled(*group) > group->alive())
    allowed += std::max(0, places_filled(*group) - resize.from);
  return allowed;
}

std::string PurchaseRules::surplus_in(const View& view, const Resize& resize) const {
  const int allowed = most_needed(view, resize);
  const int replacements = moves_.unbought(view, resize.group);
  if (resize.to - resize.from <= allowed + replacements) return "";
  return fmt::format("{} was grown from {} to {}, but the pending pods need at most {} more, and moves {}",
                     resize.group.value, resize.from, resize.to, allowed, replacements);
}

// Whether a node provisioned for this shape recently proved unable to hold it, even when empty.
bool PurchaseRules::has_disappointed(const View& view, const GroupId& group, const PodShape& shape) const {
  const auto purchase = memory_.purchases.find({group, shape.digest});
  if (purchase == memory_.purchases.end()) return false;
  const View::Known& known = *view.groups.find(group);
  // Nodes from a later rollout were not provisioned for this shape.
  if (purchase->second < known.defined) return false;
  const Duration startup = known.group->options.startup_time.value_or(context_.settings.nodes.startup_time);
  // An unfulfilled increase is reverted, so a machine created later than this was requested by somebody else.
  const auto order = memory_.orders.find(group);
  const Duration provision = known.group->options.provision_time.value_or(context_.settings.nodes.provision_time);
  const Time last_bought =
      order != memory_.orders.end() ? order->second.issued + provision + write_lifetime : Time::max();
  const auto verdict = memory_.distrusted.find({group, shape.digest});
  const Time distrusted = verdict != memory_.distrusted.end() ? verdict->second : Time::min();
  return std::ranges::any_of(known.group->machines, [&](const Machine& machine) {
    if (machine.created > last_bought) return false;
    const Shared<Node>* found = view.nodes.find(machine.node);
    if (found == nullptr || machine.outdated || machine.deleting || machine.created < purchase->second) return false;
    const Node& node = **found;
    if (!node.ready || node.marks.cordoned || node.marks.deletion_taint) return false;
    // Allowance: a taint that a pod on the node does not tolerate seems to have come later, and not with the machine.
    const bool welcome = welcomes(node, shape) || view.intruded.contains(node.name);
    // Too little CPU shows at once. Allowance: anything else may still resolve while the node starts up.
    const bool too_small = node.allocatable.millicores < shape.requests.millicores;
    const Time shown = too_small ? node.first_ready.value_or(node.created) : node.created + startup;
    // Allowance: a node is checked only while a pod that it was provisioned for is pending.
    const auto was_waiting = [&](const auto& entry) {
      const Pod& pod = *entry.second;
      return pod.shape->digest == shape.digest && pod.node.empty() && pod.created < shown;
    };
    if (std::ranges::none_of(view.pods, was_waiting)) return false;
    // One scale-up has one backoff, which starts when the first of its nodes fails.
    const Duration known_for =
        context_.world.now() - (machine.created < distrusted ? std::min(shown, distrusted) : shown);
    return known_for > context_.slack() && known_for < context_.settings.health.initial_backoff - context_.slack() &&
           !(welcome && has_room({.node = node}, shape));
  });
}

}  // namespace nodetide::checking

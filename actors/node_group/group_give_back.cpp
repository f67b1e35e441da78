#include <fmt/core.h>

#include <algorithm>

#include "actors/node_group/group_actor.hpp"
#include "messages/model/text.hpp"
#include "messages/model/zone_sizes.hpp"
#include "messages/protocol/capabilities.hpp"

// Machines that have no node and places that have no machine: blaming the group for them, and giving them back.
namespace nodetide {
namespace {

bool is_written_off(const Member& member) {
  return member.standing == MachineState::Failed || member.standing == MachineState::Overdue ||
         member.standing == MachineState::Lost;
}

bool is_forced(const Member& member, const HealthSettings& health) {
  return member.standing == MachineState::Failed ? health.force_delete_failed : health.force_delete_unregistered;
}

std::string kept_for_minimum(const Member& member, const Group& group, const HealthSettings& health) {
  if (group.target > group.min_size || is_forced(member, health)) return "";
  return fmt::format("; it is kept for the group's minimum size, unless --force-delete-{}-nodes is given",
                     member.standing == MachineState::Failed ? "failed" : "unregistered");
}

Reason unmatched_node(const Member& member) {
  return {
      Cause::UnmatchedNode,
      fmt::format("machine {} has no node, but is kept: node {} has an empty or foreign provider id, and may be its",
                  member.machine.value, member.unmatched.value)};
}

// Why the group should back off for this machine, if it should.
std::optional<Reason> fault_of(const Member& member, const Machine& machine, const Group& group, const Step& step) {
  const std::string& name = machine.id.value;
  if (member.standing == MachineState::Missing && machine.upkeep == Upkeep::Repairing && machine.failure) {
    return Reason{group.shortage ? Cause::OutOfCapacity : Cause::MachineFailed,
                  fmt::format("machine {} cannot be made anew: {}", name, machine.failure.why())};
  }
  const std::string kept = is_written_off(member) ? kept_for_minimum(member, group, step.settings.health) : "";
  if (member.standing == MachineState::Failed) {
    return Reason{group.shortage ? Cause::OutOfCapacity : Cause::MachineFailed,
                  fmt::format("machine {} failed: {}{}", name, machine.failure.why(), kept)};
  }
  if (member.standing != MachineState::Overdue) return std::nullopt;
  if (!member.unmatched.empty()) return unmatched_node(member);
  const Duration allowed = GroupPolicy(step.settings, group.options).provision_time;
  const bool replacement = member.due < member.since + allowed;
  return Reason{Cause::NeverJoined,
                fmt::format("machine {}{} did not join within {}{}", name,
                            replacement ? " and the one that it replaced" : "", format_duration(allowed), kept)};
}

Reason give_back_reason(MachineState standing) {
  if (standing == MachineState::Failed) return {Cause::MachineFailed, "they failed"};
  if (standing == MachineState::Lost) return {Cause::NodeLost, "their nodes have gone"};
  return {Cause::NeverJoined, "they never joined"};
}

}  // namespace

void GroupActor::blame_failures(Step& step) {
  if (view->home == Home::Elsewhere) return;
  const Group& group = *view->group;
  // A machine stays blamed while it is listed, even if it is leaving for a while and then does not.
  std::erase_if(blamed, [&](const MachineId& machine) {
    const Member* member = view->find(machine);
    return member == nullptr || member->standing == MachineState::Running;
  });
  std::optional<Reason> why;
  const int nodeless = view->counts.failed + view->counts.overdue + view->counts.missing;
  for (std::size_t index = 0; index < view->members.size() && nodeless > 0; ++index) {
    const Member& member = view->members[index];
    if (!member.node.empty() || blamed.contains(member.machine)) continue;
    // A lost node is no fault of the group's: spot machines end that way.
    if (member.standing == MachineState::Lost && blamed.insert(member.machine).second) report_kept(member, step);
    if (std::optional<Reason> fault = fault_of(member, group.machines[index], group, step)) {
      blamed.insert(member.machine);
      if (!why) why = std::move(fault);
    }
  }
  const bool was_short = std::exchange(blamed_shortfall, view->unfillable > 0);
  const bool backed_off = status.memory.backoff && status.memory.backoff->active(step.now);
  if (why) {
    back_off_for(std::move(*why), step);
  } else if ((view->unfillable > 0 && !was_short) || (view->abandoned > 0 && !backed_off)) {
    blame_vacancies(step);
  }
}

void GroupActor::blame_vacancies(Step& step) {
  const Group& group = *view->group;
  const std::string allowed = format_duration(GroupPolicy(step.settings, group.options).provision_time);
  const std::string machines = counted(std::max(view->unfillable, view->abandoned), "machine");
  if (group.shortage) {
    back_off_for(
        {Cause::OutOfCapacity, fmt::format("its provider cannot create {}: {}", machines, group.shortage.why())}, step);
  } else if (view->unfillable > 0) {
    back_off_for({Cause::TargetUnfilled, fmt::format("its provider did not create {} within {}", machines, allowed)},
                 step);
  } else {
    back_off_for({Cause::NeverJoined, fmt::format("{} had to be deleted without ever joining", machines)}, step);
  }
}

void GroupActor::report_kept(const Member& member, Step& step) const {
  const std::string kept = kept_for_minimum(member, *view->group, step.settings.health);
  if (member.unmatched.empty() && kept.empty()) return;
  step.decide({.act = Act::Warn,
               .group = view->group->id,
               .reason = member.unmatched.empty()
                             ? Reason{Cause::NodeLost,
                                      fmt::format("machine {} has lost its node{}", member.machine.value, kept)}
                             : unmatched_node(member)});
}

bool GroupActor::may_give_back(const Member& member, const EdgeCapabilities& edge) const {
  if (!is_written_off(member) || !member.unmatched.empty()) return false;
  if (member.standing == MachineState::Lost && !knows(edge, RemoveMachines{.departures = {{.lost = true}}}))
    return false;
  // A machine with no node here may be at work in another cluster.
  const bool vouched = !view->group->cluster.empty() || view->counts.registered() > 0 || member.node_gone ||
                       member.standing == MachineState::Failed;
  if (view->home == Home::Here && vouched) return true;
  return member.standing != MachineState::Lost &&
         std::ranges::any_of(status.memory.purchases,
                             [&](const Purchase& bought) { return bought.first <= member.since; });
}

void GroupActor::choose_machines(Call& next, Step& step) const {
  const Group& group = *view->group;
  // Marked ones first, or an earlier attempt's mark would stand in the way.
  std::vector<const Member*> left;
  for (const Member& member : view->members) {
    if (may_give_back(member, step.settings.edge))
      left.insert(member.mark == Mark::None ? left.end() : left.begin(), &member);
  }
  const auto choose = [&](const Member* member) {
    if (next.to <= group.min_size && !is_forced(*member, step.settings.health)) return false;
    --next.to;
    next.departures.push_back({.machine = member->machine, .lost = member->standing == MachineState::Lost});
    next.give_back = give_back_reason(member->standing);
    return true;
  };
  ZoneSizes zones(group);
  const auto choose_if_level = [&](const Member* member) {
    const Machine& machine = *group.find(member->machine);
    if (!zones.is_fullest(machine.zone) || !choose(member)) return false;
    zones.remove(machine.zone);
    return true;
  };
  while (std::erase_if(left, choose_if_level) > 0) continue;
  // The cloud replaces the others. Where machines never join, doing that each time would keep the group backed off.
  if (left.empty() || !next.departures.empty()) return;
  const auto lost = std::ranges::find(left, MachineState::Lost, &Member::standing);
  if (lost != left.end()) {
    choose(*lost);
  } else if (step.reached(next_replacement)) {
    next.replaces = choose(left.front());
  }
}

std::optional<GroupActor::Call> GroupActor::plan_give_back(Step& step) const {
  const Group& group = *view->group;
  // With no node to prove whose group this is, only machines that nodetide asked for are its to give back.
  if (view->home != Home::Here && status.memory.purchases.empty()) return std::nullopt;
  Call next{.from = group.target, .to = group.target};
  const auto cancel = [&](int places, Reason why) {
    next.to = std::max({group.target - places, view->staying, std::min(group.min_size, group.target)});
    next.give_back = std::move(why);
  };
  const std::optional<Spare>& spare = status.memory.spare;
  const auto is_to_go = [&](const Member& member) { return may_give_back(member, step.settings.edge); };
  if (view->unfillable > 0) {
    cancel(view->unfillable, !group.shortage ? Reason{Cause::TargetUnfilled, "its provider never created them"}
                                             : Reason{Cause::OutOfCapacity, "its provider cannot create them"});
  } else if (view->abandoned > 0) {
    cancel(view->abandoned, give_back_reason(MachineState::Overdue));
  } else if (spare && view->staying + view->lingering >= group.target) {
    // The new machines exist, so this takes only the places of the deleted ones, and no replacement is ever made.
    cancel(std::min(spare->places, view->lingering),
           {Cause::SpareMachine, "it had grown past machines that are slow to be deleted"});
  } else if (view->staying + view->lingering >= group.target && view->staying > group.min_size &&
             (!leavers.empty() || std::ranges::any_of(view->members, is_to_go))) {
    // Until these places are given up, a lower size would take them instead of the chosen machine.
    cancel(view->lingering, {Cause::SpareMachine, "it is shrinking, so machines being deleted need no replacement"});
  }
  if (view->staying == group.target) choose_machines(next, step);
  return next.to < next.from ? std::optional(std::move(next)) : std::nullopt;
}

bool GroupActor::give_back(Step& step) {
  std::optional<Call> next = plan_give_back(step);
  if (!next) return false;
  // The edge would refuse for as long as another machine is marked, so that mark has to be cleared first.
  const auto is_in_the_way = [&](const Member& member) {
    return member.mark == Mark::Ours && member.standing != MachineState::Leaving &&
           std::ranges::count(next->departures, member.machine, &Departure::machine) == 0;
  };
  if (!next->departures.empty() && std::ranges::any_of(view->members, is_in_the_way)) return false;
  const GroupId& id = view->group->id;
  step.decide({.act = Act::GiveBack,
               .group = id,
               .from = next->from,
               .to = next->to,
               .reason = next->give_back.value_or(Reason{})});
  if (next->departures.empty()) {
    next->command = step.command(Resize{id, next->from, next->to});
    call = std::move(next);
  } else {
    send_removal(*next, step);
  }
  return true;
}

void GroupActor::advise_give_back(Step& step) {
  const std::optional<Call> next = plan_give_back(step);
  const std::optional<int> size = next ? std::optional(next->to) : std::nullopt;
  if (std::exchange(advised_size, size) == size || !next) return;
  step.decide({.act = Act::GiveBack,
               .group = view->group->id,
               .from = next->from,
               .to = next->to,
               .reason = next->give_back.value_or(Reason{}),
               .advice = true});
}

}  // namespace nodetide

#include <fmt/core.h>

#include <algorithm>

#include "actors/node_group/group_actor.hpp"
#include "actors/node_group/nodeless_machines.hpp"
#include "messages/model/text.hpp"

// Backs the group off when its machines fail, never join or are never created.
namespace nodetide {
namespace {

std::string kept_for_minimum(const Member& member, const Group& group, const HealthSettings& health) {
  if (group.target > group.min_size || is_forced(member, health)) return "";
  return fmt::format("; it is kept for the group's minimum size, unless --force-delete-{}-nodes is given",
                     member.machine_state == MachineState::Failed ? "failed" : "unregistered");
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
  if (member.machine_state == MachineState::Missing && machine.upkeep == Upkeep::Repairing && machine.failure) {
    return Reason{group.shortage ? Cause::OutOfCapacity : Cause::MachineFailed,
                  fmt::format("machine {} cannot be made anew: {}", name, machine.failure.why())};
  }
  const std::string kept = is_written_off(member) ? kept_for_minimum(member, group, step.settings.health) : "";
  if (member.machine_state == MachineState::Failed) {
    return Reason{group.shortage ? Cause::OutOfCapacity : Cause::MachineFailed,
                  fmt::format("machine {} failed: {}{}", name, machine.failure.why(), kept)};
  }
  if (member.machine_state != MachineState::Overdue) return std::nullopt;
  if (!member.unmatched.empty()) return unmatched_node(member);
  const Duration allowed = GroupPolicy(step.settings, group.options).provision_time;
  const bool replacement = member.due < member.since + allowed;
  return Reason{Cause::NeverJoined,
                fmt::format("machine {}{} did not join within {}{}", name,
                            replacement ? " and the one that it replaced" : "", format_duration(allowed), kept)};
}

}  // namespace

void GroupActor::back_off_for_failures(Step& step) {
  if (view->home == Home::Elsewhere) return;
  const Group& group = *view->group;
  // A failure counts once for as long as its machine is listed, even if a deletion starts and is called off.
  std::erase_if(handled_failures, [&](const MachineId& machine) {
    const Member* member = view->find(machine);
    return member == nullptr || member->machine_state == MachineState::Running;
  });
  std::optional<Reason> why;
  const int nodeless = view->counts.failed + view->counts.overdue + view->counts.missing;
  for (std::size_t index = 0; index < view->members.size() && nodeless > 0; ++index) {
    const Member& member = view->members[index];
    if (!member.node.empty() || handled_failures.contains(member.machine)) continue;
    // A lost node is no fault of the group's: spot machines end that way.
    if (member.machine_state == MachineState::Lost && handled_failures.insert(member.machine).second)
      report_kept(member, step);
    if (std::optional<Reason> fault = fault_of(member, group.machines[index], group, step)) {
      handled_failures.insert(member.machine);
      if (!why) why = std::move(fault);
    }
  }
  const bool was_short = std::exchange(handled_shortfall, view->unfillable > 0);
  const bool backed_off = status.memory.backoff && status.memory.backoff->active(step.now);
  if (why) {
    back_off_for(std::move(*why), step);
  } else if ((view->unfillable > 0 && !was_short) || (view->abandoned > 0 && !backed_off)) {
    back_off_for_vacancies(step);
  }
}

// A health check may start to delete a failed machine so soon that no view shows it as only failed.
void GroupActor::back_off_for_deleted_failures(const GroupView* before, Step& step) {
  if (view->home == Home::Elsewhere || view->staying == std::ssize(view->members)) return;
  // With no earlier view of a machine, its failure is news if the machine is young and no backoff has begun since.
  Time news_since = step.now - GroupPolicy(step.settings, view->group->options).provision_time;
  if (status.memory.backoff) news_since = std::max(news_since, status.memory.backoff->failed);
  std::optional<Reason> why;
  for (const Machine& machine : view->group->machines) {
    if (!machine.deleting || !machine.failure || machine.joined || machine.mark != Mark::None) continue;
    const Machine* earlier = before != nullptr ? before->group->find(machine.id) : nullptr;
    const bool is_news = earlier != nullptr ? !earlier->deleting : machine.created > news_since;
    if (!is_news || !view->find(machine.id)->node.empty()) continue;
    if (handled_failures.insert(machine.id).second && !why)
      why = Reason{Cause::MachineFailed, fmt::format("machine {} failed: {}", machine.id.value, machine.failure.why())};
  }
  if (why) back_off_for(std::move(*why), step);
}

void GroupActor::back_off_for_vacancies(Step& step) {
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

}  // namespace nodetide

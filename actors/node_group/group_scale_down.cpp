#include <fmt/core.h>

#include <algorithm>

#include "actors/node_group/group_actor.hpp"

namespace nodetide {
namespace {

constexpr Duration shrink_retry_pause = 2s;
constexpr int most_shrink_attempts = 3;
// How long a drained node waits for its group to hold still.
constexpr Duration steadiness_patience = 3min;
// How long a provider may take to act on a lower target before somebody is told.
constexpr Duration departure_patience = 30s;

// How long a provider may take to show which machine a lower target cost.
constexpr Duration lowering_window = 1h;
// How long after a removal a larger size is taken for its undoing.
constexpr Duration decrease_window = 1min;

std::string with_hint(std::string text, const Group& group) {
  return group.revert_hint.empty() ? text : text + "; " + group.revert_hint;
}

bool is_passing(Cause cause) {
  return cause == Cause::Unexpected || cause == Cause::GroupChanging || cause == Cause::WriteUnsettled ||
         cause == Cause::DeadlinePassed;
}

bool includes(const std::vector<Departure>& departures, const MachineId& machine) {
  return std::ranges::find(departures, machine, &Departure::machine) != departures.end();
}

}  // namespace

void GroupActor::take(const DeleteRequest& request, Step& step) {
  const Leaver leaver{.departure = request.departure, .requested = step.now};
  if (!started) {
    if (!crashed) answer(leaver, Reason{Cause::GroupGone, "its group is no longer managed"}, step);
    return;
  }
  Leaver& known = leavers.try_emplace(request.departure.machine, leaver).first->second;
  if (known.departure != request.departure) known = leaver;
}

// Always true, for the caller that erases the leaver.
bool GroupActor::answer(const Leaver& leaver, std::optional<Reason> failure, Step& step) {
  if (!failure) {
    status.memory.shrunk = step.now;
    decrease = Decrease{leaver.size.value_or(view->group->target), leaver.departure.node, step.now + decrease_window};
  }
  step.send(address_of(leaver.departure.node), DeleteAnswer{leaver.departure.removal, std::move(failure)});
  return true;
}

// Returns whether it has now failed too often, and has been answered.
bool GroupActor::note_failure(Leaver& leaver, const Reason& why, Step& step) {
  leaver.accepted.reset();
  next_shrink = std::max(next_shrink, step.now + shrink_retry_pause);
  if (++leaver.failures < most_shrink_attempts) return false;
  note_failed_removal(step);
  return answer(leaver, why, step);
}

void GroupActor::note_failed_removal(const Step& step) {
  GroupMemory& memory = status.memory;
  const Duration rest = GroupPolicy(step.settings, view ? view->group->options : GroupOptions()).delay_after_failure;
  // Removals that were under way together fail as one.
  if (!memory.shrink_failed || step.now > *memory.shrink_failed + rest) ++memory.shrink_failures;
  memory.shrink_failed = step.now;
}

void GroupActor::follow_leavers(Step& step) {
  for (auto entry = leavers.begin(); entry != leavers.end();) {
    entry = follow(entry->second, step) ? leavers.erase(entry) : std::next(entry);
  }
}

// Returns whether the leaver has been answered.
bool GroupActor::follow(Leaver& leaver, Step& step) {
  const MachineId& id = leaver.departure.machine;
  if (call && includes(call->departures, id)) return false;
  if (!view) return answer(leaver, Reason{Cause::GroupGone, "its group is no longer managed"}, step);
  const Group& group = *view->group;
  const Machine* machine = group.find(id);
  if (machine == nullptr || machine->deleting) return answer(leaver, std::nullopt, step);

  if (!leaver.accepted && group.is_leaving(*machine)) leaver.accepted = step.now;
  if (leaver.accepted && group.alive() <= group.target) {
    if (status.memory.wrong_machine) return answer(leaver, status.memory.wrong_machine, step);
    return note_failure(
        leaver,
        {Cause::ShrinkDidNotStick,
         with_hint(fmt::format("the size of {} keeps going back to {}", group.id.value, group.target), group)},
        step);
  }
  if (leaver.accepted) {
    if (leaver.warned || !step.reached(*leaver.accepted + departure_patience)) return false;
    leaver.warned = true;
    step.decide(
        {.act = Act::Warn,
         .group = group.id,
         .node = leaver.departure.node,
         .reason = {Cause::ShrinkDidNotStick, fmt::format("its size was lowered, but machine {} is not being deleted; "
                                                          "the cluster may be paused, or its controllers down",
                                                          id.value)}});
    return false;
  }
  if (std::optional<Reason> bar = shrink_bar(*view, status.memory)) return answer(leaver, std::move(bar), step);
  if (removal_hold && removal_hold->cause != Cause::StaleView) return answer(leaver, removal_hold, step);
  if (!step.reached(leaver.requested + steadiness_patience)) return false;
  return answer(leaver,
                removal_hold.value_or(Reason{
                    Cause::DeleteFailed, "its group did not hold still long enough to remove exactly this machine"}),
                step);
}

// The machine went, but whoever owns the size may simply order another.
void GroupActor::watch_decrease(Step& step) {
  if (!decrease || call || status.possible > 0) return;
  const Group& group = *view->group;
  if (group.target > decrease->size && std::ranges::any_of(group.machines, &Machine::deletion_preempted)) {
    decrease.reset();
  } else if (group.target > decrease->size) {
    ++status.memory.shrink_failures;
    status.memory.shrink_failed = step.now;
    step.decide(
        {.act = Act::Warn,
         .group = group.id,
         .node = decrease->node,
         .reason = {Cause::ShrinkDidNotStick,
                    with_hint(fmt::format("somebody changed its size from {} back to {}", decrease->size, group.target),
                              group)}});
    decrease.reset();
  } else if (step.reached(decrease->watched_until)) {
    status.memory.shrink_failures = 0;
    decrease.reset();
  }
}

// Lowering the size again would cost one more busy machine each time.
void GroupActor::watch_lowering(Step& step) {
  if (!lowering) return;
  const Group& group = *view->group;
  const auto stays = [&](const MachineId& id) { return group.find(id) != nullptr && !group.find(id)->deleting; };
  lowering->shown = lowering->shown || group.target == lowering->size;
  const bool resized = lowering->shown && group.target != lowering->size;
  // After another change of size, or in a rollout, what goes is somebody else's doing.
  if (resized || group.rolling || step.now >= lowering->watched_until ||
      std::ranges::none_of(lowering->chosen, stays)) {
    lowering.reset();
    return;
  }
  if (!lowering->shown || group.alive() > group.target) return;
  const Lowering done = std::move(*lowering);
  lowering.reset();
  const auto spared = std::ranges::find_if(
      done.chosen, [&](const MachineId& id) { return stays(id) && group.find(id)->mark != Mark::None; });
  if (spared == done.chosen.end()) return;
  const auto victim = std::ranges::find_if(done.before->members, [&](const Member& member) {
    const Machine* machine = group.find(member.machine);
    // In Cluster API, an unhealthy Machine that a health check deletes at that moment takes the marked one's turn.
    const bool excused = group.deleting_fills_target && member.standing != MachineState::Running;
    return member.standing != MachineState::Leaving && !excused && !stays(member.machine) &&
           (machine != nullptr ? machine->mark : member.mark) == Mark::None &&
           std::ranges::count(done.chosen, member.machine) == 0;
  });
  if (victim == done.before->members.end()) return;
  status.memory.wrong_machine =
      Reason{Cause::WrongMachineRemoved,
             fmt::format("when its size was lowered for machine {}, its provider deleted {} instead", spared->value,
                         victim->machine.value)};
}

void GroupActor::send_removal(Call& next, Step& step) {
  const Group& group = *view->group;
  if (!lowering || !lowering->shown) lowering = Lowering{.before = view};
  for (const Departure& departure : next.departures) {
    if (std::ranges::count(lowering->chosen, departure.machine) == 0) lowering->chosen.push_back(departure.machine);
  }
  lowering->size = next.to;
  lowering->shown = false;
  lowering->watched_until = step.now + lowering_window;
  next.command = step.command(RemoveMachines{group.id, next.departures, next.from, next.to, next.to < group.min_size});
  call = std::move(next);
}

void GroupActor::shrink(Step& step) {
  const NodeCounts& counts = view->counts;
  const bool wanted = !leavers.empty() || status.memory.spare || advised_size || view->group->marked() > 0 ||
                      counts.failed + counts.overdue + counts.missing + view->unfillable + view->abandoned > 0;
  if (!wanted || step.settings.grow_only || !step.reached(next_shrink)) return;
  const bool allowed = !removal_hold && !shrink_bar(*view, status.memory) && !queued;
  if (step.settings.dry_run) {
    if (allowed) advise_give_back(step);
    return;
  }
  // The edge removes no drained machine while another is marked, so that mark has to go first.
  if (!leavers.empty()) release_stray_mark(step);
  if (call || (allowed && (remove_leavers(step) || give_back(step)))) return;
  release_stray_mark(step);
}

bool GroupActor::remove_leavers(Step& step) {
  const Group& group = *view->group;
  if (view->staying != group.target) return false;
  std::vector<Departure> departures;
  for (auto entry = leavers.begin(); entry != leavers.end();) {
    const Leaver& leaver = entry->second;
    if (!leaver.accepted && group.target - std::ssize(departures) <= group.min_size) {
      answer(leaver, Reason{Cause::GroupAtMinimum, "its group is at its minimum size"}, step);
      entry = leavers.erase(entry);
      continue;
    }
    if (!leaver.accepted) departures.push_back(leaver.departure);
    ++entry;
  }
  if (departures.empty()) return false;
  const int size = group.target - static_cast<int>(departures.size());
  Call next{.from = group.target, .to = size, .departures = std::move(departures)};
  send_removal(next, step);
  return true;
}

// A mark left on a machine that is staying would make it the victim of the next shrink, whoever asks for that.
void GroupActor::release_stray_mark(Step& step) {
  const auto stray = std::ranges::find_if(view->members, [&](const Member& member) {
    return member.mark == Mark::Ours && member.standing != MachineState::Leaving && !member.tainted &&
           !leavers.contains(member.machine);
  });
  if (stray == view->members.end() || view->home == Home::Elsewhere || view->staying > view->group->target) return;
  const int size = view->group->target;
  call = Call{.command = step.command(ReleaseMachine{view->group->id, stray->machine}), .from = size, .to = size};
}

void GroupActor::shrink_done(const Call& done, Step& step) {
  if (increase) increase->size -= done.from - done.to;
  if (done.replaces) next_replacement = step.now + step.settings.health.backoff_reset;
  if (std::optional<Spare>& spare = status.memory.spare) {
    spare->size -= done.from - done.to;
    if (done.give_back && done.give_back->cause == Cause::SpareMachine) spare.reset();
  }
  // The machines' own changes may come later than the group's, and must not be asked for twice.
  if (done.give_back || done.departures.empty()) next_shrink = step.now + shrink_retry_pause;
  if (done.give_back && done.to < done.from) {
    step.decide({.act = Act::GivenBack,
                 .group = status.memory.group,
                 .from = done.from,
                 .to = done.to,
                 .reason = *done.give_back});
  }
  for (const Departure& departure : done.departures) {
    if (const auto leaver = leavers.find(departure.machine); leaver != leavers.end()) {
      leaver->second.accepted = step.now;
      leaver->second.size = done.to;
    }
  }
}

void GroupActor::shrink_failed(const Call& failed, const CommandResult& result, Step& step) {
  const Reason& reason = result.reason;
  if (result.outcome == Outcome::Unknown) increase.reset();
  const bool for_leavers = !failed.give_back && !failed.departures.empty();
  const Duration pause = for_leavers || is_passing(reason.cause) ? shrink_retry_pause : 15s;
  next_shrink = std::clamp(reason.until.value_or(Time{}), step.now + pause, step.now + write_lifetime);
  if (failed.give_back) {
    step.decide({.act = Act::Warn,
                 .group = status.memory.group,
                 .reason = {Cause::DeleteFailed, "its machines could not be given back: " + reason.detail}});
    return;
  }
  // A check can also stop a command after it has deleted some of its machines.
  const bool refused =
      result.outcome == Outcome::Refused ||
      (reason.cause != Cause::CallFailed && reason.cause != Cause::NoAccess && reason.cause != Cause::NotApplied);
  if (refused && result.machine.empty() && is_passing(reason.cause)) return;

  for (const Departure& departure : failed.departures) {
    const auto entry = leavers.find(departure.machine);
    if (entry == leavers.end() || (!result.machine.empty() && result.machine != departure.machine)) continue;
    Reason why{Cause::DeleteFailed, "its machine could not be deleted: " + reason.detail};
    if (reason.cause == Cause::NotApplied && view)
      why = {Cause::ShrinkDidNotStick, with_hint(reason.detail, *view->group)};
    const bool over = refused ? answer(entry->second, reason, step) : note_failure(entry->second, why, step);
    if (over) leavers.erase(entry);
  }
}

}  // namespace nodetide

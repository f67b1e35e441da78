#include <fmt/core.h>

#include <algorithm>

#include "actors/group_actor.hpp"

namespace nodetide {
namespace {

constexpr Duration shrink_retry_pause = 2s;
constexpr int most_shrink_attempts = 3;
// How long a drained node waits for its group to hold still.
constexpr Duration steadiness_patience = 3min;
// How long a provider may take to act on a lower target before somebody is told.
constexpr Duration departure_patience = 30s;

// How long after a removal a larger size is taken for its undoing.
constexpr Duration decrease_window = 1min;

std::string with_hint(std::string text, const Group& group) {
  return group.revert_hint.empty() ? text : text + "; " + group.revert_hint;
}

bool is_passing(Cause cause) {
  return cause == Cause::Unexpected || cause == Cause::GroupChanging || cause == Cause::WriteUnsettled ||
         cause == Cause::DeadlinePassed;
}

bool never_had_a_node(const Member& member) {
  return member.standing == Standing::Failed || member.standing == Standing::Overdue;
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
  if (status.memory.shrink_failed != step.now) ++status.memory.shrink_failures;
  status.memory.shrink_failed = step.now;
  return answer(leaver, why, step);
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
  if (std::optional<Reason> bar = shrink_bar(*view)) return answer(leaver, std::move(bar), step);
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
  if (group.target > decrease->size) {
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

void GroupActor::shrink(Step& step) {
  const bool wanted = !leavers.empty() || view->counts.failed + view->counts.overdue + view->unfillable > 0 ||
                      view->group->marked() > 0;
  if (!wanted || step.settings.dry_run || step.settings.grow_only || !step.reached(next_shrink)) return;
  const bool allowed = !removal_hold && !shrink_bar(*view) && !queued;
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
  call = Call{.command = step.command(RemoveMachines{group.id, departures, group.target, size}),
              .from = group.target,
              .to = size,
              .departures = departures};
  return true;
}

void GroupActor::choose_failed(Call& next, const HealthSettings& health) const {
  // A cloud does not say whether a machine has joined, so an older one may be at work in another cluster.
  const auto is_ours = [&](const Member& member) {
    const auto earlier = [&](const Purchase& purchase) { return purchase.first <= member.since; };
    const bool vouched =
        !view->group->cluster.empty() || view->counts.registered() > 0 || member.standing == Standing::Failed;
    return (view->home == Home::Here && vouched) || std::ranges::any_of(status.memory.purchases, earlier);
  };
  // Marked ones first, or an earlier attempt's mark would stand in the way.
  std::vector<const Member*> failed;
  for (const Member& member : view->members) {
    if (never_had_a_node(member) && is_ours(member))
      failed.insert(member.mark == Mark::None ? failed.end() : failed.begin(), &member);
  }
  for (const Member* member : failed) {
    const bool broken = member->standing == Standing::Failed;
    const bool forced = broken ? health.force_delete_failed : health.force_delete_unregistered;
    if (next.to <= view->group->min_size && !forced) continue;
    --next.to;
    next.departures.push_back({.machine = member->machine});
    next.give_back =
        broken ? Reason{Cause::MachineFailed, "they failed"} : Reason{Cause::NeverJoined, "they never joined"};
  }
}

bool GroupActor::give_back(Step& step) {
  const Group& group = *view->group;
  // With no node to prove whose group this is, only machines that nodetide asked for are its to give back.
  if (view->home != Home::Here && status.memory.purchases.empty()) return false;
  Call next{.from = group.target, .to = group.target};
  if (view->unfillable > 0) {
    next.to = std::max(view->staying, std::min(group.min_size, group.target));
    next.give_back = group.shortage.empty() ? Reason{Cause::TargetUnfilled, "its provider never created them"}
                                            : Reason{Cause::OutOfCapacity, "its provider cannot create them"};
  } else if (view->staying == group.target) {
    choose_failed(next, step.settings.health);
  }
  if (next.to == next.from || !next.give_back) return false;
  // The edge would refuse for as long as another machine is marked, so that mark has to be cleared first.
  const auto is_in_the_way = [&](const Member& member) {
    return member.mark == Mark::Ours && member.standing != Standing::Leaving &&
           !includes(next.departures, member.machine);
  };
  if (!next.departures.empty() && std::ranges::any_of(view->members, is_in_the_way)) return false;
  step.decide({.act = Act::GiveBack, .group = group.id, .from = next.from, .to = next.to, .reason = *next.give_back});
  next.command =
      next.departures.empty()
          ? step.command(Resize{group.id, next.from, next.to})
          : step.command(RemoveMachines{group.id, next.departures, next.from, next.to, next.to < group.min_size});
  call = std::move(next);
  return true;
}

// A mark left on a machine that is staying would make it the victim of the next shrink, whoever asks for that.
void GroupActor::release_stray_mark(Step& step) {
  const auto stray = std::ranges::find_if(view->members, [&](const Member& member) {
    return member.mark == Mark::Ours && member.standing != Standing::Leaving && !member.tainted &&
           !leavers.contains(member.machine);
  });
  if (stray == view->members.end() || view->home == Home::Elsewhere || view->staying > view->group->target) return;
  const int size = view->group->target;
  call = Call{.command = step.command(ReleaseMachine{view->group->id, stray->machine}), .from = size, .to = size};
}

void GroupActor::shrink_done(const Call& done, Step& step) {
  if (increase) increase->size -= done.from - done.to;
  // The machines' own changes may come later than the group's, and must not be asked for twice.
  if (done.give_back || done.departures.empty()) next_shrink = step.now + shrink_retry_pause;
  if (done.give_back) {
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
      result.outcome == Outcome::Refused || (reason.cause != Cause::CallFailed && reason.cause != Cause::NotApplied);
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

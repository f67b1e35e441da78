#include "actors/node_group/group_actor.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide {
namespace {

// Stored times come from another process, whose clock may have been ahead.
void clamp_times(GroupMemory& memory, Time now) {
  for (std::optional<Time>* time : {&memory.grown, &memory.shrunk, &memory.scale_down_failed}) {
    if (*time > now) *time = now;
  }
  const auto limit = [&](Backoff& backoff) {
    backoff.failed = std::min(backoff.failed, now);
    backoff.length = std::clamp<Duration>(backoff.length, 0s, 24h * 365);
    backoff.reason.until = backoff.failed + backoff.length;
  };
  if (memory.backoff) limit(*memory.backoff);
  for (ShapeBackoff& entry : memory.shape_backoffs) limit(entry.backoff);
  for (Purchase& record : memory.purchases) {
    // Machines found at a restart are dated by their provider, to the second.
    record.first = std::chrono::floor<std::chrono::seconds>(std::min(record.first, now));
    record.last = std::min(record.last, now);
  }
}

}  // namespace

void GroupActor::handle(GroupMessage message, Step& step) {
  message.visit([](const Wake&) {}, [&](const GroupFacts& facts) { take(facts, step); },
                [&](const Proposal& proposal) { take(proposal, step); },
                [&](const FailedPurchase& failure) { take(failure, step); },
                [&](const DeleteRequest& request) { take(request, step); },
                [&](const CommandResult& result) { take(result, step); },
                [&](const ScaleDownFailed&) { note_failed_removal(step); },
                [&](const Restarted&) {
                  removal_hold = Reason{Cause::StaleView, "the view of the cluster is being loaded again"};
                });
  if (started) {
    advance(step);
    publish(step);
  }
  // After a crash it stays, because the cluster actor will send its facts again.
  step.outputs.finished = !view && !call && status.possible == 0 && (started || !crashed);
}

void GroupActor::take(const GroupFacts& facts, Step& step) {
  if (!started) resume(facts, step);
  if (facts.wants_report) reported = {};
  const bool was_here = static_cast<bool>(view);
  if (view && facts.view && view->group->target != facts.view->group->target) unsettled_until = {};
  const Shared<GroupView> earlier = std::exchange(view, facts.view);
  removal_hold = facts.removal_hold;
  if (!view) {
    if (was_here)
      step.decide({.act = Act::LeaveGroup,
                   .group = status.memory.group,
                   .reason = {Cause::GroupGone, "it no longer matches discovery"}});
    announced_hold.reset();
    return;
  }
  const Group& group = *view->group;
  if (!was_here && !scale_down_blocker(*view, status.memory)) {
    step.decide({.act = Act::TakeUpGroup,
                 .group = group.id,
                 .from = group.target,
                 .to = group.target,
                 .reason = {Cause::None,
                            fmt::format("size {}, bounds {} to {}", group.target, group.min_size, group.max_size)}});
  }
  // Failures with the old machine template say nothing about the new one.
  const Definition before = std::exchange(status.memory.definition, view->definition);
  if (!before.digest.empty() && before.digest != view->definition.digest) {
    status.memory.shape_backoffs.clear();
    status.memory.purchases.clear();
    status.memory.wrong_machine.reset();
  }
  back_off_for_deleted_failures(earlier.get(), step);
  check_victims(step);
  announce_hold(step);
}

void GroupActor::resume(const GroupFacts& facts, Step& step) {
  started = true;
  if (facts.resume) status = *facts.resume;
  status.memory.group = GroupId(step.self.address.name);
  clamp_times(status.memory, step.now);
  status.possible = std::max(status.possible, std::exchange(status.asked, 0));
  // Whatever a crashed actor had sent may still be carried out.
  possible_until = step.now + (status.possible > 0 ? command_lifetime + write_lifetime : 0s);
  if (!facts.view || step.settings.dry_run) return;
  // Arriving machines mean a recent scale-up, even if the last leader had no time to record it.
  const GroupView& first = *facts.view;
  // Machines with no creation time all seem new after a restart, and must not be credited to an earlier scale-up.
  const auto is_undated = [](const Machine& machine) { return !machine.created; };
  if (first.counts.registered() == 0 && std::ranges::any_of(first.group->machines, is_undated)) {
    for (Purchase& record : status.memory.purchases) record.first = step.now + 1ms;
  }
  const bool arriving = first.counts.booting + first.counts.starting > 0 || first.staying < first.group->target;
  const Duration provision_time = GroupPolicy(step.settings, first.group->options).provision_time;
  if (arriving && status.memory.grown < step.now - provision_time) status.memory.grown = step.now;
}

void GroupActor::announce_hold(Step& step) {
  std::optional<Reason> hold = scale_down_blocker(*view, status.memory);
  if (hold == announced_hold) return;
  const GroupId& id = view->group->id;
  if (hold) {
    const bool may_scale_up = hold->cause == Cause::GroupRolling || hold->cause == Cause::GroupCannotShrink ||
                              hold->cause == Cause::WrongMachineRemoved;
    step.decide({.act = may_scale_up ? Act::HoldRemovals : Act::LeaveGroup, .group = id, .reason = *hold});
  } else if (announced_hold) {
    step.decide({.act = Act::ResumeRemovals, .group = id, .reason = {announced_hold->cause, "it is back to normal"}});
  }
  announced_hold = std::move(hold);
}

void GroupActor::take(const CommandResult& result, Step& step) {
  if (!call || call->generation || result.command != call->command) return;
  if (result.outcome == Outcome::Done) {
    call->generation = result.generation;
    // Somebody else may have deleted the machines, so that the size was lowered by less, or not at all.
    if (result.target) call->to = std::clamp(*result.target, call->to, call->from);
    if (call->scale_up) scale_up_done(*call, step);
    return;
  }
  const Call failed = std::move(*call);
  call.reset();
  if (failed.scale_up) {
    scale_up_call_failed(failed, result, step);
  } else {
    scale_down_call_failed(failed, result, step);
  }
}

void GroupActor::follow_call(Step& step) {
  if (!call) return;
  if (!call->generation) {
    // The effect may be seen before the answer, or instead of it.
    const bool seen = call->scale_up && view && view->group->target >= call->to;
    if (seen) {
      take(CommandResult{.command = call->command, .generation = view->group->generation}, step);
    } else if (step.reached(call->command.issued + result_timeout)) {
      take(unanswered(call->command), step);
    }
  }
  if (!call || !call->generation) return;
  // A group that was made anew, or restored from a backup, may never show that generation.
  const Duration timeout = removal_hold && removal_hold->cause == Cause::StaleView ? 30min : 2min;
  const bool caught_up =
      !view || view->group->generation >= *call->generation || step.reached(call->command.issued + timeout);
  if (!caught_up) return;
  const Call done = std::move(*call);
  call.reset();
  if (done.scale_up) {
    increase = Increase{.size = done.to};
    // A shortage that the view shows from now on counts as a new failure.
    handled_shortfall = false;
  } else {
    scale_down_done(done, step);
  }
}

void GroupActor::advance(Step& step) {
  follow_call(step);
  if (status.possible > 0 && step.reached(possible_until)) status.possible = 0;
  follow_removals(step);
  if (!view) {
    queued.reset();
    increase.reset();
    decrease.reset();
    return;
  }
  watch_increase(step);
  watch_decrease(step);
  back_off_for_failures(step);
  forget_old(step);
  start_scale_up(step);
  if (!call) start_scale_down(step);
  if (call && !call->generation) step.wake_at(call->command.issued + result_timeout);
}

void GroupActor::forget_old(Step& step) {
  GroupMemory& memory = status.memory;
  const GroupPolicy policy(step.settings, view->group->options);
  const Duration reset = step.settings.health.backoff_reset;
  const auto is_old = [&](const Backoff& backoff) {
    return !backoff.active(step.now) && step.now - backoff.failed >= reset;
  };

  if (memory.backoff && is_old(*memory.backoff)) memory.backoff.reset();
  const Group& group = *view->group;
  if (memory.spare && !call && (group.target != memory.spare->size || group.alive() == std::ssize(group.machines)))
    memory.spare.reset();
  std::erase_if(memory.shape_backoffs, [&](const ShapeBackoff& entry) { return is_old(entry.backoff); });
  // By then every machine of the scale-up has started or failed, and the planner has seen the outcome.
  std::erase_if(memory.purchases, [&](const Purchase& record) {
    return step.reached(record.last + policy.provision_time + policy.startup_time + 1min);
  });
}

void GroupActor::publish(Step& step) {
  status.busy.reset();
  const bool overdue = call && !call->generation && step.reached(call->command.issued + unresponsive_after);
  if (overdue) {
    status.busy =
        Reason{Cause::GroupUnresponsive, "its provider has not answered for " + format_duration(unresponsive_after)};
  } else if (removal_stuck) {
    status.busy = Reason{Cause::GroupUnresponsive, "a machine that it was told to remove has not started to go"};
  } else if (!step.reached(unsettled_until)) {
    status.busy =
        Reason{Cause::GroupUnresponsive, "a change of its size got no answer and may still land", unsettled_until};
  }
  if (overdue && call->scale_up) {
    status.possible = std::max(status.possible, call->to);
    possible_until = call->command.issued + command_lifetime + write_lifetime;
  }
  status.asked = view ? asked_size(step.now) : 0;
  if (reported && *reported == status) return;
  reported = share(status);
  step.send(cluster_address(), GroupReport{reported});
}

}  // namespace nodetide

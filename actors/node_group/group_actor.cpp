#include "actors/node_group/group_actor.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace nodetide {
namespace {

// Stored times come from another process, whose clock may have been ahead.
void bring_back(GroupMemory& memory, Time now) {
  for (std::optional<Time>* time : {&memory.grown, &memory.shrunk, &memory.shrink_failed}) {
    if (*time > now) *time = now;
  }
  const auto limit = [&](Backoff& backoff) {
    backoff.failed = std::min(backoff.failed, now);
    backoff.length = std::clamp<Duration>(backoff.length, 0s, 24h * 365);
    backoff.reason.until = backoff.failed + backoff.length;
  };
  if (memory.backoff) limit(*memory.backoff);
  for (ShapeBackoff& lesson : memory.lessons) limit(lesson.backoff);
  for (Purchase& purchase : memory.purchases) {
    // Machines found at a restart are dated by their provider, to the second.
    purchase.first = std::chrono::floor<std::chrono::seconds>(std::min(purchase.first, now));
    purchase.last = std::min(purchase.last, now);
  }
}

}  // namespace

void GroupActor::handle(GroupMessage message, Step& step) {
  message.visit([](const Wake&) {}, [&](const GroupFacts& facts) { take(facts, step); },
                [&](const Proposal& proposal) { take(proposal, step); },
                [&](const FailedPurchase& failure) { take(failure, step); },
                [&](const DeleteRequest& request) { take(request, step); },
                [&](const CommandResult& result) { take(result, step); },
                [&](const ShrinkFailed&) { note_failed_removal(step); });
  if (started) {
    advance(step);
    publish(step);
  }
  // After a crash, its facts are on their way.
  step.outputs.finished = !view && !call && status.possible == 0 && (started || !crashed);
}

void GroupActor::take(const GroupFacts& facts, Step& step) {
  if (!started) resume(facts, step);
  if (facts.greet) reported = {};
  const bool was_here = static_cast<bool>(view);
  if (view && facts.view && view->group->target != facts.view->group->target) unsettled_until = {};
  view = facts.view;
  removal_hold = facts.removal_hold;
  if (!view) {
    if (was_here)
      step.decide({.act = Act::LeaveGroup,
                   .group = status.memory.group,
                   .reason = {Cause::GroupGone, "it no longer matches discovery"}});
    announced_bar.reset();
    return;
  }
  const Group& group = *view->group;
  if (!was_here && !shrink_bar(*view, status.memory)) {
    step.decide({.act = Act::TakeUpGroup,
                 .group = group.id,
                 .from = group.target,
                 .to = group.target,
                 .reason = {Cause::None,
                            fmt::format("size {}, bounds {} to {}", group.target, group.min_size, group.max_size)}});
  }
  // What was learnt about the old definition says nothing about the new one.
  const Definition before = std::exchange(status.memory.definition, view->definition);
  if (!before.digest.empty() && before.digest != view->definition.digest) {
    status.memory.lessons.clear();
    status.memory.purchases.clear();
    status.memory.wrong_machine.reset();
  }
  watch_lowering(step);
  announce_bar(step);
}

void GroupActor::resume(const GroupFacts& facts, Step& step) {
  started = true;
  if (facts.resume) status = *facts.resume;
  status.memory.group = GroupId(step.self.address.name);
  bring_back(status.memory, step.now);
  status.possible = std::max(status.possible, std::exchange(status.asked, 0));
  // Whatever a crashed actor had sent may still be carried out.
  possible_until = step.now + (status.possible > 0 ? command_lifetime + write_lifetime : 0s);
  if (!facts.view || step.settings.dry_run) return;
  // Machines on their way mean growth, even if there was no time to record it.
  const GroupView& first = *facts.view;
  // Undated machines all seem new after a restart, and must not pass for those of an earlier purchase.
  const auto is_undated = [](const Machine& machine) { return !machine.created; };
  if (first.counts.registered() == 0 && std::ranges::any_of(first.group->machines, is_undated)) {
    for (Purchase& purchase : status.memory.purchases) purchase.first = step.now + 1ms;
  }
  const bool arriving = first.counts.booting + first.counts.starting > 0 || first.staying < first.group->target;
  const Duration provision_time = GroupPolicy(step.settings, first.group->options).provision_time;
  if (arriving && status.memory.grown < step.now - provision_time) status.memory.grown = step.now;
}

void GroupActor::announce_bar(Step& step) {
  std::optional<Reason> bar = shrink_bar(*view, status.memory);
  if (bar == announced_bar) return;
  const GroupId& id = view->group->id;
  if (bar) {
    const bool grows = bar->cause == Cause::GroupRolling || bar->cause == Cause::GroupCannotShrink ||
                       bar->cause == Cause::WrongMachineRemoved;
    step.decide({.act = grows ? Act::HoldRemovals : Act::LeaveGroup, .group = id, .reason = *bar});
  } else if (announced_bar) {
    step.decide({.act = Act::ResumeRemovals, .group = id, .reason = {announced_bar->cause, "it is back to normal"}});
  }
  announced_bar = std::move(bar);
}

void GroupActor::take(const CommandResult& result, Step& step) {
  if (!call || call->generation || result.command != call->command) return;
  if (result.outcome == Outcome::Done) {
    call->generation = result.generation;
    // The machines may have gone by other hands, and the size not been lowered at all.
    if (result.target) call->to = std::clamp(*result.target, call->to, call->from);
    if (call->growth) growth_done(*call, step);
    return;
  }
  const Call failed = std::move(*call);
  call.reset();
  if (failed.growth) {
    growth_failed(failed, result, step);
  } else {
    shrink_failed(failed, result, step);
  }
}

void GroupActor::follow_call(Step& step) {
  if (!call) return;
  if (!call->generation) {
    // The effect may be seen before the answer, or instead of it.
    const bool seen = call->growth && view && view->group->target >= call->to;
    if (seen) {
      take(CommandResult{.command = call->command, .generation = view->group->generation}, step);
    } else if (step.reached(call->command.issued + result_patience)) {
      take(unanswered(call->command), step);
    }
  }
  if (!call || !call->generation) return;
  // A group that was made anew, or restored from a backup, may never show that generation.
  const Duration patience = removal_hold && removal_hold->cause == Cause::StaleView ? 30min : 2min;
  const bool caught_up =
      !view || view->group->generation >= *call->generation || step.reached(call->command.issued + patience);
  if (!caught_up) return;
  const Call done = std::move(*call);
  call.reset();
  if (done.growth) {
    increase = Increase{.size = done.to};
    // A shortage that the view shows from here on is this attempt's.
    blamed_shortfall = false;
  } else {
    shrink_done(done, step);
  }
}

void GroupActor::advance(Step& step) {
  follow_call(step);
  if (status.possible > 0 && step.reached(possible_until)) status.possible = 0;
  follow_leavers(step);
  if (!view) {
    queued.reset();
    increase.reset();
    decrease.reset();
    return;
  }
  watch_increase(step);
  watch_decrease(step);
  blame_failures(step);
  forget_old(step);
  grow(step);
  if (!call) shrink(step);
  if (call && !call->generation) step.wake_at(call->command.issued + result_patience);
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
  std::erase_if(memory.lessons, [&](const ShapeBackoff& lesson) { return is_old(lesson.backoff); });
  // By then every machine of the purchase has started or failed, and the planner has seen how.
  std::erase_if(memory.purchases, [&](const Purchase& purchase) {
    return step.reached(purchase.last + policy.provision_time + policy.startup_time + 1min);
  });
}

void GroupActor::publish(Step& step) {
  status.busy.reset();
  const bool overdue = call && !call->generation && step.reached(call->command.issued + answer_patience);
  if (overdue) {
    status.busy =
        Reason{Cause::GroupUnresponsive, "its provider has not answered for " + format_duration(answer_patience)};
  } else if (removal_stuck) {
    status.busy = Reason{Cause::GroupUnresponsive, "a machine that it was told to remove has not started to go"};
  } else if (!step.reached(unsettled_until)) {
    status.busy =
        Reason{Cause::GroupUnresponsive, "a change of its size got no answer and may still land", unsettled_until};
  }
  if (overdue && call->growth) {
    status.possible = std::max(status.possible, call->to);
    possible_until = call->command.issued + command_lifetime + write_lifetime;
  }
  status.asked = view ? asked_size(step.now) : 0;
  if (reported && *reported == status) return;
  reported = share(status);
  step.send(cluster_address(), GroupReport{reported});
}

}  // namespace nodetide

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "actors/node_group/group_actor.hpp"
#include "messages/model/backoff.hpp"
#include "messages/model/text.hpp"

namespace nodetide {
namespace {

// These bound the size of the status ConfigMap. What new nodes teach the template covers the shapes beyond them.
constexpr std::size_t most_purchases = 64;
constexpr std::size_t most_lessons = 64;
// Counted apart, since a busy batch scheduler holds back many queues and that says nothing about the group.
constexpr std::size_t most_scheduler_lessons = 128;
constexpr std::size_t longest_detail = 500;
// That a group's nodes lack some local storage seldom changes, and costs a node to find out.
constexpr Duration storage_lesson_lifetime = 24h;
// A single failed call is more often a passing fault than a broken group.
constexpr Duration first_stumble_pause = 5s;
// How long after its machines have started an increase can still be called reverted.
constexpr Duration revert_window = 2min;

void remember_purchases(GroupMemory& memory, const std::vector<Digest>& shapes, Time now) {
  for (std::size_t index = 0; index < std::min(shapes.size(), most_purchases); ++index) {
    const auto known = std::ranges::find(memory.purchases, shapes[index], &Purchase::shape);
    if (known != memory.purchases.end()) {
      known->last = now;
      continue;
    }
    if (memory.purchases.size() == most_purchases)
      memory.purchases.erase(std::ranges::min_element(memory.purchases, {}, &Purchase::last));
    memory.purchases.push_back({shapes[index], now, now});
  }
}

// False if the failure is no news. Later machines that are still starting stay on record, to be judged in their turn.
bool close_purchase(GroupMemory& memory, const FailedPurchase& failure, const GroupView& view) {
  const auto purchase = std::ranges::find(memory.purchases, failure.shape, &Purchase::shape);
  const auto failed = std::ranges::find(view.members, failure.node, &Member::node);
  if (purchase == memory.purchases.end()) return false;
  const Time since = failed != view.members.end() ? failed->since : Time::max();
  if (since < purchase->first) return false;
  std::optional<Time> next;
  for (const Member& member : view.members) {
    if (member.since > since && member.is_arriving()) keep_earliest(next, member.since);
  }
  if (next) {
    purchase->first = *next;
  } else {
    memory.purchases.erase(purchase);
  }
  return true;
}

bool blames_scheduler(const ShapeBackoff& lesson) { return lesson.backoff.reason.cause == Cause::NeverScheduled; }

Reason shortened(Reason reason) {
  if (reason.detail.size() > longest_detail) reason.detail = reason.detail.substr(0, longest_detail) + "...";
  return reason;
}

}  // namespace

int GroupActor::asked_size(Time now) const {
  const bool growing = call && call->growth && (call->generation || now < call->command.issued + answer_patience);
  if (!growing && !queued) return 0;
  return (growing ? call->to : view->scale_up_base()) + (queued ? queued->to - queued->from : 0);
}

// Growing now would make the provider keep a machine that has been drained.
bool GroupActor::removal_pending() const {
  return std::ranges::any_of(leavers, [](const auto& entry) { return entry.second.accepted.has_value(); }) ||
         (view->group->marked() > 0 && view->group->alive() > view->group->target);
}

void GroupActor::take(const Proposal& proposal, Step& step) {
  status.answered = proposal.serial;
  if (!view || growth_hold(*view, status, step.now)) return;
  const GroupScaleUp& growth = proposal.scale_up;
  // A plan made for another size is void; the planner sees the answer and plans again.
  if (growth.from != std::max(view->scale_up_base(), asked_size(step.now)) || growth.to > view->group->max_size) return;
  remember_purchases(status.memory, growth.shapes, step.now);
  if (queued) {
    queued->to += growth.to - growth.from;
    queued->pods.insert(queued->pods.end(), growth.pods.begin(), growth.pods.end());
    return;
  }
  queued = growth;
  queued_at = step.now;
}

void GroupActor::learn(ShapeBackoff lesson, Step& step) {
  GroupMemory& memory = status.memory;
  std::erase_if(memory.lessons, [&](const ShapeBackoff& known) { return known.shape == lesson.shape; });
  const bool of_scheduler = blames_scheduler(lesson);
  const auto same_kind = [&](const ShapeBackoff& known) { return blames_scheduler(known) == of_scheduler; };
  if (std::cmp_greater_equal(std::ranges::count_if(memory.lessons, same_kind),
                             of_scheduler ? most_scheduler_lessons : most_lessons)) {
    auto forgotten = std::ranges::find_if(
        memory.lessons, [&](const ShapeBackoff& known) { return same_kind(known) && !known.backoff.active(step.now); });
    if (forgotten == memory.lessons.end()) {
      forgotten = std::ranges::find_if(memory.lessons, same_kind);
      // The forgotten shape would be bought for again at once.
      if (!of_scheduler && !(memory.backoff && memory.backoff->active(step.now)))
        back_off_for(lesson.backoff.reason, step);
    }
    memory.lessons.erase(forgotten);
  }
  memory.lessons.push_back(std::move(lesson));
}

void GroupActor::take(const FailedPurchase& failure, Step& step) {
  GroupMemory& memory = status.memory;
  if (failure.withdrawn) {
    std::erase_if(memory.lessons, [&](const ShapeBackoff& lesson) { return lesson.shape == failure.shape; });
    return;
  }
  const bool unused = failure.reason.cause == Cause::NeverScheduled;
  if (!view || (!unused && !close_purchase(memory, failure, *view))) return;
  const auto pause = [&](Duration length) {
    return back_off(std::nullopt, shortened(failure.reason), {.initial_backoff = length}, step.now);
  };
  const ShapeBackoff* earlier = memory.lesson(failure.shape);
  const std::optional<Backoff> last = earlier != nullptr ? std::optional(earlier->backoff) : std::nullopt;
  const Backoff backoff =
      unused ? pause(failure.pause) : back_off(last, shortened(failure.reason), step.settings.health, step.now);
  learn({failure.shape, backoff, failure.running}, step);
  if (!failure.storage.empty()) learn({failure.storage, pause(storage_lesson_lifetime)}, step);
  step.decide({.act = Act::DistrustPurchase,
               .group = failure.group,
               .node = failure.node,
               .pods = {failure.pod},
               .reason = backoff.reason});
}

void GroupActor::grow(Step& step) {
  removal_stuck = removal_stuck && removal_pending();
  if (!queued) return;
  const Group& group = *view->group;
  const int size = view->scale_up_base() + queued->to - queued->from;
  // Somebody else's increase may already serve these pods, so the planner has to look again.
  if (growth_hold(*view, status, step.now) || (!call && group.target > queued->from)) {
    queued.reset();
    return;
  }
  if (!call && size > group.max_size) {
    queued.reset();
    return;
  }
  if (call || removal_pending()) {
    if (!step.reached(queued_at + answer_patience)) return;
    queued.reset();
    removal_stuck = !call;
    return;
  }
  if (!step.reached(next_growth)) return;
  GroupScaleUp growth = std::move(*queued);
  queued.reset();
  step.decide({.act = Act::Grow,
               .group = group.id,
               .pods = growth.pods,
               .from = group.target,
               .to = size,
               .reason = growth.reason,
               .reaction = growth.demanded ? std::optional(step.now - *growth.demanded) : std::nullopt});
  note_spare(size);
  call = Call{.command = step.command(Resize{group.id, group.target, size}),
              .from = group.target,
              .to = size,
              .growth = std::move(growth)};
}

void GroupActor::note_spare(int size) {
  std::optional<Spare>& spare = status.memory.spare;
  const int wanted_before = view->group->target - (spare ? spare->places : 0);
  const int places = std::min(view->lingering, size - wanted_before);
  spare = places > 0 ? std::optional(Spare{size, places}) : std::nullopt;
}

void GroupActor::growth_done(const Call& done, Step& step) {
  stumbles = 0;
  decrease.reset();
  status.memory.grown = step.now;
  // Earlier writes were conditional on a size that has now been replaced.
  status.possible = 0;
  const GroupScaleUp growth = done.growth.value_or(GroupScaleUp{});
  step.decide({.act = Act::Grown,
               .group = status.memory.group,
               .pods = growth.pods,
               .from = done.from,
               .to = done.to,
               .reason = growth.reason});
}

void GroupActor::growth_failed(const Call& failed, const CommandResult& result, Step& step) {
  queued.reset();
  if (result.reason.cause == Cause::WriteUnsettled) {
    unsettled_until = std::clamp(result.reason.until.value_or(Time{}), step.now + 1s, step.now + write_lifetime);
    return;
  }
  ++stumbles;
  if (result.outcome == Outcome::Unknown) {
    status.possible = std::max(status.possible, failed.to);
    possible_until = step.now + write_lifetime;
  }
  const std::string what = fmt::format("growing to {}", failed.to);
  if (result.reason.cause == Cause::NotApplied) {
    const std::string hint = view && !view->group->revert_hint.empty() ? "; " + view->group->revert_hint : "";
    back_off_for({Cause::IncreaseReverted, result.reason.detail + hint}, step);
    return;
  }
  if (result.reason.cause == Cause::OutOfCapacity) {
    back_off_for({Cause::OutOfCapacity, what + " failed: " + result.reason.detail}, step);
    return;
  }
  if (result.outcome == Outcome::Refused && stumbles < 5) {
    // The view is behind the edge's fresh read. The next proposal waits for it to catch up.
    step.decide({.act = Act::Warn,
                 .group = status.memory.group,
                 .reason = {result.reason.cause, what + " was refused: " + result.reason.detail}});
    next_growth = step.now + stumbles * 200ms;
    return;
  }
  Reason why = shortened({Cause::ResizeFailed, what + " failed: " + result.reason.detail});
  if (result.reason.cause == Cause::NoAccess) {
    pause_briefly(std::move(why), step);
    return;
  }
  if (stumbles > 1) {
    back_off_for(std::move(why), step);
    return;
  }
  HealthSettings brief = step.settings.health;
  brief.initial_backoff = std::min(brief.initial_backoff, first_stumble_pause);
  status.memory.backoff = back_off(status.memory.backoff, std::move(why), brief, step.now);
  step.decide({.act = Act::BackOff, .group = status.memory.group, .reason = status.memory.backoff->reason});
}

// A call that could not be made has done the group no harm, and trying again costs one more call.
void GroupActor::pause_briefly(Reason why, Step& step) {
  const Duration longest = std::max<Duration>(step.settings.health.initial_backoff, 1s);
  const Duration pause = ExponentialBackoff{first_stumble_pause, longest}.delay(stumbles - 1);
  std::optional<Backoff>& backoff = status.memory.backoff;
  // The length of an earlier backoff is kept, for the next real failure to double.
  const Duration length = std::max(pause, backoff ? backoff->length : 0s);
  const Time until = std::max(step.now + pause, backoff ? backoff->reason.until.value_or(Time{}) : Time{});
  why.until = until;
  backoff = Backoff{std::move(why), until - length, length};
  step.decide({.act = Act::BackOff, .group = status.memory.group, .reason = backoff->reason});
}

void GroupActor::back_off_for(Reason why, Step& step) {
  status.memory.backoff = back_off(status.memory.backoff, shortened(std::move(why)), step.settings.health, step.now);
  step.decide({.act = Act::BackOff,
               .group = status.memory.group,
               .reason = status.memory.backoff->reason,
               .advice = step.settings.dry_run});
}

void GroupActor::watch_increase(Step& step) {
  if (!increase || call) return;
  const Group& group = *view->group;
  if (group.target < increase->size) {
    back_off_for(
        {Cause::IncreaseReverted, fmt::format("somebody changed its size from {} back to {}{}{}", increase->size,
                                              group.target, group.revert_hint.empty() ? "" : "; ", group.revert_hint)},
        step);
    increase.reset();
    return;
  }
  const bool arriving = view->counts.booting + view->counts.starting > 0 || view->staying < group.target;
  if (!arriving && !increase->watched_until) increase->watched_until = step.now + revert_window;
  if (increase->watched_until && step.reached(*increase->watched_until)) increase.reset();
}

}  // namespace nodetide

#include <algorithm>
#include <utility>

#include "actors/node_group/group_actor.hpp"
#include "messages/model/backoff.hpp"

// Pauses scale-up after a failure: for the whole group, or for the pod shapes that its new nodes did not help.
namespace nodetide {
namespace {

// These bound the size of the status ConfigMap. For further shapes, the node template that is
// learned from the new nodes prevents a repeat.
constexpr std::size_t most_scale_up_records = 64;
constexpr std::size_t most_shape_backoffs = 64;
// Counted apart, since a busy batch scheduler holds back many queues and that says nothing about the group.
constexpr std::size_t most_scheduler_backoffs = 128;
constexpr std::size_t longest_detail = 500;
// Long, because a group's local storage seldom changes, and each retry provisions a node.
constexpr Duration storage_backoff_length = 24h;
// A single failed call is more often a transient fault than a broken group.
constexpr Duration first_failure_pause = 5s;

// False if the failure has been counted already. The record stays for later machines that are still starting.
bool close_record(GroupMemory& memory, const FailedPurchase& failure, const GroupView& view) {
  const auto record = std::ranges::find(memory.purchases, failure.shape, &Purchase::shape);
  const auto failed = std::ranges::find(view.members, failure.node, &Member::node);
  if (record == memory.purchases.end()) return false;
  const Time since = failed != view.members.end() ? failed->since : Time::max();
  if (since < record->first) return false;
  std::optional<Time> next;
  for (const Member& member : view.members) {
    if (member.since > since && member.is_arriving()) keep_earliest(next, member.since);
  }
  if (next) {
    record->first = *next;
  } else {
    memory.purchases.erase(record);
  }
  return true;
}

bool blames_scheduler(const ShapeBackoff& entry) { return entry.backoff.reason.cause == Cause::NeverScheduled; }

Reason shortened(Reason reason) {
  if (reason.detail.size() > longest_detail) reason.detail = reason.detail.substr(0, longest_detail) + "...";
  return reason;
}

}  // namespace

void GroupActor::back_off_for(Reason why, Step& step) {
  status.memory.backoff = back_off(status.memory.backoff, shortened(std::move(why)), step.settings.health, step.now);
  step.decide({.act = Act::BackOff,
               .group = status.memory.group,
               .reason = status.memory.backoff->reason,
               .advice = step.settings.dry_run});
}

void GroupActor::back_off_briefly(Reason why, Step& step) {
  HealthSettings brief = step.settings.health;
  brief.initial_backoff = std::min(brief.initial_backoff, first_failure_pause);
  status.memory.backoff = back_off(status.memory.backoff, shortened(std::move(why)), brief, step.now);
  step.decide({.act = Act::BackOff, .group = status.memory.group, .reason = status.memory.backoff->reason});
}

// For a call that could not be made at all. That says nothing against the group, and a retry is cheap.
void GroupActor::pause_briefly(Reason why, Step& step) {
  const Duration longest = std::max<Duration>(step.settings.health.initial_backoff, 1s);
  const Duration pause = ExponentialBackoff{first_failure_pause, longest}.delay(failed_resizes - 1);
  std::optional<Backoff>& backoff = status.memory.backoff;
  // The length of an earlier backoff is kept, for the next real failure to double.
  const Duration length = std::max(pause, backoff ? backoff->length : 0s);
  const Time until = std::max(step.now + pause, backoff ? backoff->reason.until.value_or(Time{}) : Time{});
  why.until = until;
  backoff = Backoff{shortened(std::move(why)), until - length, length};
  step.decide({.act = Act::BackOff, .group = status.memory.group, .reason = backoff->reason});
}

void GroupActor::record_scale_up(const std::vector<Digest>& shapes, Time now) {
  GroupMemory& memory = status.memory;
  for (std::size_t index = 0; index < std::min(shapes.size(), most_scale_up_records); ++index) {
    const auto known = std::ranges::find(memory.purchases, shapes[index], &Purchase::shape);
    if (known != memory.purchases.end()) {
      known->last = now;
      continue;
    }
    if (memory.purchases.size() == most_scale_up_records)
      memory.purchases.erase(std::ranges::min_element(memory.purchases, {}, &Purchase::last));
    memory.purchases.push_back({shapes[index], now, now});
  }
}

void GroupActor::back_off_shape(ShapeBackoff entry, Step& step) {
  GroupMemory& memory = status.memory;
  std::erase_if(memory.shape_backoffs, [&](const ShapeBackoff& known) { return known.shape == entry.shape; });
  const bool of_scheduler = blames_scheduler(entry);
  const auto same_kind = [&](const ShapeBackoff& known) { return blames_scheduler(known) == of_scheduler; };
  if (std::cmp_greater_equal(std::ranges::count_if(memory.shape_backoffs, same_kind),
                             of_scheduler ? most_scheduler_backoffs : most_shape_backoffs)) {
    auto forgotten = std::ranges::find_if(memory.shape_backoffs, [&](const ShapeBackoff& known) {
      return same_kind(known) && !known.backoff.active(step.now);
    });
    if (forgotten == memory.shape_backoffs.end()) {
      forgotten = std::ranges::find_if(memory.shape_backoffs, same_kind);
      // Otherwise the forgotten shape would trigger another scale-up at once.
      if (!of_scheduler && !(memory.backoff && memory.backoff->active(step.now)))
        back_off_for(entry.backoff.reason, step);
    }
    memory.shape_backoffs.erase(forgotten);
  }
  memory.shape_backoffs.push_back(std::move(entry));
}

void GroupActor::take(const FailedPurchase& failure, Step& step) {
  GroupMemory& memory = status.memory;
  if (failure.withdrawn) {
    std::erase_if(memory.shape_backoffs, [&](const ShapeBackoff& entry) { return entry.shape == failure.shape; });
    return;
  }
  const bool unused = failure.reason.cause == Cause::NeverScheduled;
  if (!view || (!unused && !close_record(memory, failure, *view))) return;
  const auto pause = [&](Duration length) {
    return back_off(std::nullopt, shortened(failure.reason), {.initial_backoff = length}, step.now);
  };
  const ShapeBackoff* earlier = memory.shape_backoff(failure.shape);
  const std::optional<Backoff> last = earlier != nullptr ? std::optional(earlier->backoff) : std::nullopt;
  const Backoff backoff =
      unused ? pause(failure.pause) : back_off(last, shortened(failure.reason), step.settings.health, step.now);
  back_off_shape({failure.shape, backoff, failure.running}, step);
  if (!failure.storage.empty()) back_off_shape({failure.storage, pause(storage_backoff_length)}, step);
  step.decide({.act = Act::DistrustPurchase,
               .group = failure.group,
               .node = failure.node,
               .pods = {failure.pod},
               .reason = backoff.reason});
}

}  // namespace nodetide

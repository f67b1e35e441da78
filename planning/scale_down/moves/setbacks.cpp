#include "planning/scale_down/moves/setbacks.hpp"

#include <algorithm>
#include "messages/model/backoff.hpp"

namespace nodetide {
namespace {

void add_setback(Backoff& backoff, const Reason& why, Duration first, Time began, Time now) {
  // The nodes of one move fail as one.
  if (backoff.failed >= began) return;
  backoff.length = ExponentialBackoff{std::clamp<Duration>(first, 10s, 24h), 24h}.after(backoff.length);
  backoff.failed = now;
  backoff.reason = {Cause::RecentlyFailed, "an earlier move was undone: " + why.detail, now + backoff.length};
}

}  // namespace

void note_move_undone(ScaleDownMemory& memory, const Removal& removal, const Reason& why, const Snapshot* snapshot,
                      const Settings& settings, Time now) {
  const auto move =
      std::ranges::find_if(memory.moves, [&](const Move& each) { return removal.is_part_of(each.intent.id); });
  if (move == memory.moves.end()) return;
  if (!move->draining && !move->cancelled)
    move->cancelled = Reason{why.cause, "node " + removal.node.value + " has to stay: " + why.detail};

  // That says nothing against the move, and the next one can use the nodes that this one has bought.
  if (why.cause == Cause::Interrupted || why.cause == Cause::StaleView) return;
  const GroupView* view = snapshot != nullptr ? snapshot->view(removal.group) : nullptr;
  const Duration first =
      rest_after_move(GroupPolicy(settings, view != nullptr ? view->group->options : GroupOptions()));
  if (why.cause != Cause::ReplacementFailed || snapshot == nullptr) {
    add_setback(memory.move_memory.node_setbacks[removal.node], why, first, removal.began, now);
    return;
  }
  // A group's own backoff already paces the next try.
  const auto is_backed_off = [&](const GroupNodes& added) {
    const std::optional<Backoff>& backoff = snapshot->status(added.group).memory.backoff;
    return backoff && backoff->failed >= move->intent.began;
  };
  if (std::ranges::any_of(move->intent.additions, is_backed_off)) return;
  for (const GroupNodes& added : move->intent.additions)
    add_setback(memory.move_memory.group_setbacks[added.group], why, first, removal.began, now);
}

void note_moved_pods(ScaleDownMemory& memory, Time now) {
  MoveMemory& remembered = memory.move_memory;
  for (const Removal& removal : memory.removals) {
    for (const Reservation& reservation : removal.reservations) {
      const Time* released = removal.released.find(reservation.pod->uid);
      if (released == nullptr) continue;
      Time& latest = remembered.moved[mover_id(*reservation.pod->shape)];
      latest = std::max(latest, *released);
    }
  }
  std::erase_if(remembered.moved, [&](const auto& entry) { return now >= entry.second + 24h; });
  const auto is_old = [&](const auto& entry) {
    return now >= entry.second.failed + std::max<Duration>(4 * entry.second.length, 3h);
  };
  std::erase_if(remembered.node_setbacks, is_old);
  std::erase_if(remembered.group_setbacks, is_old);
}

}  // namespace nodetide

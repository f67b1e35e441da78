#include "actors/executor/group_gate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "providers/refusal.hpp"

namespace nodetide {
namespace {

void require_target(const Group& group, int expected) {
  if (group.target == expected) return;
  throw Refusal(Cause::Unexpected, fmt::format("its size is {}, not {} as expected", group.target, expected));
}

void require_may_shrink(const Group& group) {
  if (!group.rolling.empty()) throw Refusal(Cause::GroupRolling, group.rolling);
  if (!group.cannot_shrink.empty()) throw Refusal(Cause::GroupCannotShrink, group.cannot_shrink);
}

void require_minimum(const Group& group, int size) {
  if (size >= group.min_size) return;
  throw Refusal(Cause::OutOfBounds, fmt::format("{} is below its minimum of {}", size, group.min_size));
}

void check_resize(const Group& group, const Resize& resize) {
  require_target(group, resize.from);
  if (resize.to < resize.from) {
    require_may_shrink(group);
    require_minimum(group, resize.to);
    if (group.alive() > resize.to) throw Refusal(Cause::Unexpected, "the missing machines have appeared");
  } else if (!group.cannot_grow.empty()) {
    throw Refusal(Cause::GroupPaused, group.cannot_grow);
  } else if (resize.to > group.max_size) {
    throw Refusal(Cause::OutOfBounds, fmt::format("{} is above its maximum of {}", resize.to, group.max_size));
  } else if (group.alive() > group.target && group.marked() > 0) {
    throw Refusal(Cause::MachineLeaving, "growing now would cancel a removal that is under way");
  }
}

bool departs(const RemoveMachines& removal, const Machine& machine) {
  return std::ranges::any_of(removal.departures, [&](const Departure& d) { return d.machine == machine.id; });
}

// After the write, the machines above the target must be exactly the marked ones.
void require_no_other_victim(const Group& group, const RemoveMachines& removal) {
  int others = 0;
  const Machine* other = nullptr;
  for (const Machine& machine : group.machines) {
    if (machine.deleting || machine.mark == Mark::None || departs(removal, machine)) continue;
    ++others;
    other = &machine;
  }
  const int surplus = group.alive() - group.target;
  if (surplus == others) return;
  if (other != nullptr && surplus < others) {
    throw Refusal(Cause::GroupChanging, fmt::format("machine {} is marked for deletion and might go instead; remove "
                                                    "its mark if it should stay",
                                                    other->id.value));
  }
  throw Refusal(Cause::GroupChanging, fmt::format("it has {} machines for a size of {}", group.alive(), group.target));
}

bool already_done(const Group& group, const RemoveMachines& removal) {
  return std::ranges::all_of(removal.departures, [&](const Departure& departure) {
    const Machine* machine = group.find(departure.machine);
    return machine == nullptr || group.is_leaving(*machine);
  });
}

void check_removal(const Group& group, const RemoveMachines& removal) {
  require_may_shrink(group);
  require_target(group, removal.from);
  std::set<MachineId> distinct;
  for (const Departure& departure : removal.departures) {
    const Machine* machine = group.find(departure.machine);
    if (machine != nullptr && !machine->deleting) distinct.insert(machine->id);
  }
  if (distinct.size() != removal.departures.size() || removal.from - removal.to != std::ssize(distinct)) {
    throw Refusal(Cause::Unexpected, "the machines do not add up to the change of size");
  }
  if (!removal.forced) require_minimum(group, removal.to);
  require_no_other_victim(group, removal);
}

// The machines that have yet to go. Each that has gone must have lowered the target.
std::vector<const Departure*> remaining_departures(const Group& group, const RemoveMachines& removal) {
  require_may_shrink(group);
  std::set<MachineId> distinct;
  std::vector<const Departure*> left;
  for (const Departure& departure : removal.departures) {
    distinct.insert(departure.machine);
    const Machine* machine = group.find(departure.machine);
    if (machine != nullptr && !machine->deleting) left.push_back(&departure);
  }
  if (distinct.size() != removal.departures.size() || removal.from - removal.to != std::ssize(distinct)) {
    throw Refusal(Cause::Unexpected, "the machines do not add up to the change of size");
  }
  require_target(group, removal.to + static_cast<int>(left.size()));
  if (!removal.forced) require_minimum(group, removal.to);
  // The cloud is about to pick a machine itself, and it may be this one.
  if (group.alive() > group.target) require_no_other_victim(group, removal);
  return left;
}

GroupReading require_managed(std::optional<GroupReading> reading) {
  if (!reading || !reading->managed) throw Refusal(Cause::GroupGone, "the group is no longer managed");
  if (!reading->group.problem.empty()) throw Refusal(Cause::GroupMisconfigured, reading->group.problem);
  if (!reading->group.paused.empty()) throw Refusal(Cause::GroupPaused, reading->group.paused);
  return std::move(*reading);
}

// Something has been written, so what stops the rest must not read as "nothing changed".
[[noreturn]] void rethrow_as_partial() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    const CommandResult& result = refusal.result();
    throw Refusal(result.reason.cause, result.reason.detail, Outcome::Unknown).about(result.machine);
  } catch (const CallError& error) {
    throw Refusal(Cause::CallFailed, error.what(), Outcome::Unknown);
  }
}

}  // namespace

GroupReading GroupGate::read_managed(Freshness freshness, const CallGuard& call_guard) {
  try {
    return require_managed(provider_.read_group(id_, freshness, call_guard));
  } catch (const CallError& error) {
    if (error.failure() == CallFailure::Conflict) throw;
    throw Refusal(Cause::NoAccess, error.what(), Outcome::Failed);
  }
}

void GroupGate::require_shrinkable(const CallGuard& call_guard) {
  require_may_shrink(read_managed(Freshness::Size, call_guard).group);
}

GroupReading GroupGate::write_target(const GroupReading& reading, int target, const CallGuard& call_guard) {
  const auto unknown = [&](const std::string& why) {
    target_unsettled_until_ = clock_.now() + write_lifetime;
    unsettled_generation_ = reading.group.generation;
    if (reading.deletes_directly) open_.resize_unanswered(target, clock_.now());
    return Refusal(Cause::CallFailed, why, Outcome::Unknown);
  };
  call_guard.check();
  try {
    provider_.set_target(reading, target, call_guard);
  } catch (const CallError& error) {
    if (error.failure() == CallFailure::Uncertain) throw unknown(error.what());
    if (error.failure() == CallFailure::Denied || error.failure() == CallFailure::Unreachable)
      throw Refusal(Cause::NoAccess, error.what(), Outcome::Failed);
    throw;
  }
  // An accepted write is not an effect. From here on no error may read as "nothing changed".
  std::optional<GroupReading> after;
  try {
    const Freshness freshness = reading.deletes_directly ? Freshness::Everything : Freshness::Size;
    after = provider_.read_group(id_, freshness, CallGuard{.lane = call_guard.lane});
  } catch (const std::exception& error) {
    throw unknown(std::string("the new size could not be read back: ") + error.what());
  }
  if (!after) throw Refusal(Cause::GroupGone, "the group no longer exists");
  if (after->group.target == reading.group.target) {
    // A cloud may act on it yet.
    if (reading.deletes_directly) open_.resize_unanswered(target, clock_.now());
    throw Refusal(Cause::NotApplied,
                  fmt::format("size {} was accepted, but the size is {} again", target, after->group.target),
                  Outcome::Failed);
  }
  return std::move(*after);
}

void GroupGate::write_mark(const MachineId& machine, bool marked, const CallGuard& call_guard) {
  call_guard.check();
  try {
    provider_.set_mark(id_, machine, marked, call_guard);
  } catch (const CallError& error) {
    if (error.failure() == CallFailure::Uncertain) marks_unsettled_until_ = clock_.now() + write_lifetime;
    throw;
  }
}

bool GroupGate::has_inherited_mark(const Machine& machine) const {
  return machine.mark == Mark::Ours && !marked_here_.contains(machine.id) && !renewed_.contains(machine.id);
}

void GroupGate::require_marks_settled() const {
  if (clock_.now() >= marks_unsettled_until_) return;
  throw Refusal(Cause::WriteUnsettled, "a write to one of its machines got no answer and may still land")
      .until(marks_unsettled_until_);
}

std::int64_t GroupGate::resize(const Resize& resize, const CallGuard& call_guard) {
  const std::lock_guard lock(mutex_);
  std::int64_t generation = 0;
  until_uncontested([&] {
    const GroupReading reading =
        read_managed(resize.to > resize.from ? Freshness::Size : Freshness::Everything, call_guard);
    generation = reading.group.generation;
    if (reading.deletes_directly) note(reading.group);
    if (reading.group.target == resize.to) return true;
    check_resize(reading.group, resize);
    generation = reading.deletes_directly ? resize_directly(reading, resize, call_guard)
                                          : write_target(reading, resize.to, call_guard).group.generation;
    return true;
  });
  return generation;
}

void GroupGate::note(const Group& group) {
  open_.settle(group, clock_.now());
  if (found_) return;
  std::set<MachineId>& found = found_.emplace();
  for (const Machine& machine : group.machines) found.insert(machine.id);
}

std::int64_t GroupGate::resize_directly(const GroupReading& reading, const Resize& resize,
                                        const CallGuard& call_guard) {
  if (resize.to > resize.from) {
    open_.admit_growth(resize.to);
    return write_target(reading, resize.to, call_guard).group.generation;
  }
  open_.require_none(reading.group);
  if (reading.launching) throw Refusal(Cause::GroupChanging, "its cloud is still trying to make a machine");
  const GroupReading after = write_target(reading, resize.to, call_guard);
  const Group& group = after.group;
  if (group.target != resize.to || group.alive() <= group.target) return group.generation;
  // A machine came between the reading and the write. It gets its place back before the cloud picks one to delete.
  try {
    const int restored = std::min({group.alive(), resize.from, group.max_size});
    if (restored > group.target) write_target(require_managed(after), restored, call_guard);
    throw Refusal(Cause::Unexpected, "the missing machines have appeared");
  } catch (const std::runtime_error&) {
    rethrow_as_partial();
  }
}

void GroupGate::require_no_inherited_delete(Time in_charge_since) const {
  const Time settled = in_charge_since + write_lifetime;
  if (clock_.now() >= settled) return;
  throw Refusal(Cause::WriteUnsettled, "the last leader may have asked to delete its machine").until(settled);
}

// Deletes the next machine, or all where the provider needs that. Returns the reading that shows them going.
GroupReading GroupGate::delete_next(const GroupReading& reading, const RemoveMachines& removal, Time in_charge_since,
                                    const CallGuard& call_guard, const LastLook& last_look) {
  std::vector<const Departure*> departures = remaining_departures(reading.group, removal);
  if (!reading.deletes_together) departures.resize(1);
  open_.require_none(reading.group);
  std::vector<MachineId> ids;
  for (const Departure* departure : departures) {
    const MachineId& id = ids.emplace_back(departure->machine);
    const bool begun_here = last_look(*departure, *reading.group.find(id));
    if (!begun_here && (!found_ || found_->contains(id))) require_no_inherited_delete(in_charge_since);
  }
  call_guard.check();

  const auto note_sent = [&] {
    for (const MachineId& id : ids) open_.delete_sent(id, clock_.now());
  };
  const auto unknown = [&](Cause cause, const std::string& why) {
    note_sent();
    return Refusal(cause, why, Outcome::Unknown).about(ids.size() == 1 ? ids.front() : MachineId());
  };
  try {
    provider_.delete_machines(reading, ids, call_guard);
  } catch (const CallError& error) {
    if (error.failure() == CallFailure::Uncertain) throw unknown(Cause::CallFailed, error.what());
    throw;
  }
  note_sent();
  std::optional<GroupReading> after;
  try {
    after = provider_.read_group(id_, Freshness::Everything, CallGuard{.lane = call_guard.lane});
  } catch (const std::exception& error) {
    throw unknown(Cause::CallFailed, std::string("the deletion could not be read back: ") + error.what());
  }
  if (!after) throw unknown(Cause::GroupGone, "the group no longer exists");
  for (const MachineId& id : ids) {
    if (const Machine* machine = after->group.find(id); machine != nullptr && !machine->deleting)
      throw unknown(Cause::NotApplied, "the deletion of machine " + id.value + " was accepted, but has not begun");
  }
  return std::move(*after);
}

// False if the group has to be read again.
bool GroupGate::mark_and_lower(const GroupReading& reading, const RemoveMachines& removal, const CallGuard& call_guard,
                               const LastLook& last_look, Shown& shown) {
  const Group& group = reading.group;
  check_removal(group, removal);
  require_marks_settled();

  std::vector<MachineId> unmarked;
  std::vector<MachineId> inherited;
  for (const Departure& departure : removal.departures) {
    const Machine& machine = *group.find(departure.machine);
    last_look(departure, machine);
    if (machine.mark == Mark::None) unmarked.push_back(machine.id);
    if (has_inherited_mark(machine)) inherited.push_back(machine.id);
  }
  for (const MachineId& machine : unmarked) {
    marked_here_.insert(machine);
    write_mark(machine, true, call_guard);
  }
  // A predecessor's request to clear the mark may still be on its way, and must not land after the target falls.
  for (const MachineId& machine : inherited) {
    write_mark(machine, true, call_guard);
    renewed_.insert(machine);
  }
  // The target is lowered only on a reading that shows every mark.
  if (!unmarked.empty() || !inherited.empty()) return false;
  shown = {write_target(reading, removal.to, call_guard).group.generation, removal.to};
  return true;
}

GroupGate::Shown GroupGate::remove(const RemoveMachines& removal, Time in_charge_since, const CallGuard& call_guard,
                                   const LastLook& last_look) {
  const std::lock_guard lock(mutex_);
  Shown shown;
  // The reading that confirmed one machine's deletion is the fresh one for the next.
  std::optional<GroupReading> after;
  bool deleted_some = false;
  const auto step = [&] {
    const GroupReading reading =
        after ? require_managed(std::exchange(after, std::nullopt)) : read_managed(Freshness::Everything, call_guard);
    const Group& group = reading.group;
    shown = {group.generation, group.target};
    const auto is_gone = [&](const MachineId& id) { return group.find(id) == nullptr; };
    std::erase_if(marked_here_, is_gone);
    std::erase_if(renewed_, is_gone);
    if (already_done(group, removal)) return true;
    if (!reading.deletes_directly) return mark_and_lower(reading, removal, call_guard, last_look, shown);
    note(group);
    GroupReading next = delete_next(reading, removal, in_charge_since, call_guard, last_look);
    deleted_some = true;
    shown = {next.group.generation, next.group.target};
    if (!already_done(next.group, removal)) after = std::move(next);
    return true;
  };
  try {
    until_uncontested(step);
    while (after) until_uncontested(step);
  } catch (const std::runtime_error&) {
    if (deleted_some) rethrow_as_partial();
    throw;
  }
  return shown;
}

void GroupGate::require_staying(const Group& group, const Machine& machine, Time in_charge_since) {
  if (group.is_leaving(machine)) throw Refusal(Cause::MachineLeaving, "its machine is already on its way out");
  if (machine.mark == Mark::None) return;
  if (group.alive() > group.target) throw Refusal(Cause::GroupChanging, "its machine may be the next to go");
  Time settled = group.generation == unsettled_generation_ ? target_unsettled_until_ : Time{};
  if (!marked_here_.contains(machine.id)) {
    settled = std::max(settled, in_charge_since + write_lifetime);
  }
  if (clock_.now() < settled) {
    throw Refusal(Cause::WriteUnsettled, "a change of the group's size got no answer and may still land")
        .until(settled);
  }
}

void GroupGate::release(const MachineId& machine, bool begun_here, Time in_charge_since, const CallGuard& call_guard,
                        const std::function<void()>& then) {
  const std::lock_guard lock(mutex_);
  until_uncontested([&] {
    const std::optional<GroupReading> reading = provider_.read_group(id_, Freshness::Everything, call_guard);
    const Machine* found = reading ? reading->group.find(machine) : nullptr;
    if (found != nullptr) require_staying(reading->group, *found, in_charge_since);
    if (reading && reading->deletes_directly) {
      note(reading->group);
      open_.require_no_delete(machine);
      if (!begun_here) require_no_inherited_delete(in_charge_since);
    }
    if (found == nullptr || found->mark != Mark::Ours) return true;
    write_mark(machine, false, call_guard);
    return false;
  });
  marked_here_.erase(machine);
  then();
}

}  // namespace nodetide

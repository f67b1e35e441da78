#include "planning/cluster/vacancies.hpp"

#include <algorithm>

namespace nodetide {
namespace {

// How long a rolling group's controller may take to add the machines of an increase.
constexpr Duration surge_patience = 1min;
// How long pods wait for a deleted machine to make way for its replacement.
constexpr Duration deletion_patience = 30s;
// A machine that appears this long after its predecessor's deadline counts as a new attempt.
constexpr Duration vacancy_memory = 5min;

void note_vacated(GroupHistory& history, const GroupView& previous, Time now) {
  const NodeCounts& counts = previous.counts;
  if (counts.booting + counts.starting + counts.unready + counts.overdue + counts.failed == 0) return;
  for (const Member& member : previous.members) {
    const bool never_ready =
        member.due && (member.machine_state == MachineState::Starting || member.machine_state == MachineState::Unready);
    // The provider may have seen it join while the node cache was behind.
    const bool unjoined =
        member.machine_state == MachineState::Booting && !previous.group->find(member.machine)->joined;
    const bool booting = unjoined || never_ready;
    // A cloud may replace a machine that nodetide removed, and removing each replacement at once would loop for ever.
    const bool given_up = history.group->deleting_fills_target && (member.machine_state == MachineState::Overdue ||
                                                                   member.machine_state == MachineState::Failed);
    if (member.outdated || (!booting && !given_up)) continue;
    const Machine* machine = history.group->find(member.machine);
    if (machine == nullptr || machine->deleting)
      history.vacated.push_back(booting ? std::max(member.due.value_or(now), now) : now);
  }
}

// Returns how many machines that are being deleted still count towards the target.
int count_deleting(GroupView& view, GroupHistory& history, Time now) {
  if (!view.group->deleting_fills_target) return 0;
  int deleting = 0;
  for (const Member& member : view.members) {
    if (!member.deleting_since) continue;
    ++deleting;
    if (!history.is_before(*member.deleting_since + deletion_patience, now)) ++view.lingering;
  }
  return deleting;
}

void note_shortfall(GroupView& view, int missing, GroupHistory& history, Duration provision_time, Time now) {
  if (missing == 0 || view.group->paused) {
    history.short_since.reset();
  } else if (!history.short_since || missing > history.short_by) {
    history.short_since = now;
  }
  history.short_by = missing;
  if (!history.short_since) return;
  if (view.group->shortage || !history.is_before(*history.short_since + provision_time, now)) view.unfillable = missing;
}

void note_surge(GroupView& view, GroupHistory& history, const GroupView& previous, Time now) {
  const int raised = view.group->target - previous.group->target;
  if (raised > 0) history.owed_until = now + surge_patience;
  const auto is_new = [&](const Member& member) { return previous.find(member.machine) == nullptr; };
  const int owed = previous.owed + raised - static_cast<int>(std::ranges::count_if(view.members, is_new));
  if (owed > 0 && history.is_before(history.owed_until, now)) view.owed = owed;
}

}  // namespace

std::map<MachineId, Time> inherit_deadlines(GroupHistory& history, const GroupView* previous, Time now) {
  std::vector<Time>& vacated = history.vacated;
  std::map<MachineId, Time> deadlines;
  if (previous == nullptr || previous->definition != history.definition) {
    vacated.clear();
    return deadlines;
  }
  note_vacated(history, *previous, now);
  std::erase_if(vacated, [&](Time due) { return !history.is_before(due + vacancy_memory, now); });
  if (vacated.empty()) return deadlines;

  const Group& group = *history.group;
  const auto vacancies = static_cast<std::size_t>(std::max(0, group.target - group.alive()));
  for (const Machine& machine : group.machines) {
    if (vacated.size() <= vacancies) break;
    if (previous->find(machine.id) != nullptr) continue;
    deadlines[machine.id] = vacated.back();
    vacated.pop_back();
  }
  // The others went when the target was lowered, unless a rollout's surge hides the vacancies.
  if (!group.rolling) vacated.resize(std::min(vacated.size(), vacancies));
  return deadlines;
}

void judge_vacancies(GroupView& view, GroupHistory& history, const GroupView* previous, Duration provision_time,
                     Time now) {
  const int vacancies = std::max(0, view.group->target - view.staying);
  note_shortfall(view, std::max(0, vacancies - count_deleting(view, history, now)), history, provision_time, now);
  const auto overdue = std::ranges::count_if(history.vacated, [&](Time due) { return !history.is_before(due, now); });
  view.abandoned = std::min(vacancies, static_cast<int>(overdue));
  if (previous != nullptr && view.group->rolling) note_surge(view, history, *previous, now);
}

}  // namespace nodetide

#pragma once

#include <map>

#include "planning/cluster/build_group_view.hpp"

// Vacancies: slots in a group's target size with no machine, or a leaving one, and whether they will be filled.
namespace nodetide {

// A health check or a cloud may replace a machine that never joins, again and again. So its replacement gets only the
// provision time that was left. Returns when each new machine that is such a replacement is due.
std::map<MachineId, Time> inherit_deadlines(GroupHistory& history, const GroupView* previous, Time now);

// Sets the view's `lingering`, `unfillable`, `abandoned` and `owed`.
void judge_vacancies(GroupView& view, GroupHistory& history, const GroupView* previous, Duration provision_time,
                     Time now);

}  // namespace nodetide

#pragma once

#include "messages/model/settings.hpp"
#include "planning/cluster/group_view.hpp"

namespace nodetide {

// It has no node, and none is expected any more.
inline bool is_written_off(const Member& member) {
  return member.machine_state == MachineState::Failed || member.machine_state == MachineState::Overdue ||
         member.machine_state == MachineState::Lost;
}

// A --force-delete flag lets it go even below the group's minimum size.
inline bool is_forced(const Member& member, const HealthSettings& health) {
  return member.machine_state == MachineState::Failed ? health.force_delete_failed : health.force_delete_unregistered;
}

}  // namespace nodetide

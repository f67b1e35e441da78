#include <fmt/core.h>

#include <algorithm>

#include "planning/scale_down/gates/gates.hpp"

namespace nodetide::gates {

// While the group is changing, a lower size might take another machine than this one.
std::optional<Reason> steady_group(const Disruption& disruption, const GateInput& input) {
  const Candidate& candidate = *disruption.candidate;
  const GroupView& view = candidate.view;
  if (auto changing = size_change_hold(view, input.snapshot.status(view.group->id))) return changing;
  if (candidate.member.mark == Mark::Foreign) return std::nullopt;
  const auto marked = std::ranges::find_if(view.members, [](const Member& member) {
    return member.mark == Mark::Foreign && member.machine_state != MachineState::Leaving;
  });
  if (marked == view.members.end()) return std::nullopt;
  return Reason{Cause::GroupChanging, fmt::format("somebody has marked machine {} for deletion, so it would go instead",
                                                  marked->machine.value)};
}

}  // namespace nodetide::gates

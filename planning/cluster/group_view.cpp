#include "planning/cluster/group_view.hpp"

#include <algorithm>

namespace nodetide {

const Member* GroupView::find(const MachineId& machine) const {
  const auto at = std::ranges::lower_bound(members, machine, {}, &Member::machine);
  return at != members.end() && at->machine == machine ? &*at : nullptr;
}

int GroupView::scale_up_base() const {
  // A rollout's surge is allowed on top of the target, so there the count of machines says nothing.
  return lingering > 0 && !group->rolling ? std::max(group->target, staying + lingering) : group->target;
}

}  // namespace nodetide

#include "planning/group_view.hpp"

#include <algorithm>

namespace nodetide {

const Member* GroupView::find(const MachineId& machine) const {
  const auto at = std::ranges::lower_bound(members, machine, {}, &Member::machine);
  return at != members.end() && at->machine == machine ? &*at : nullptr;
}

}  // namespace nodetide

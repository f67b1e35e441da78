#pragma once

#include <map>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// The present and arriving nodes that the core must count on, given a view. `targets` overrides the view's.
// Allowance: whatever the core may reasonably have given up on is closed or left out.
Layout supply_in(const CheckContext& context, const View& view, const std::map<GroupId, int>& targets);

// Whether a machine of the group that was requested at `since` is certainly still within its provision time.
bool is_awaited(const CheckContext& context, const View::Known& known, Time since);

// The node is still starting up, so it may yet match its group's node template, and nobody has taken it out of use.
bool is_still_promised(const CheckContext& context, const View& view, const Node& node);

}  // namespace nodetide::checking

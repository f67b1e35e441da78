#pragma once

#include <map>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// The most nodes of a group that the pending pods in a view could be said to need, however badly they were packed onto
// the present and arriving nodes. `targets` overrides the view's. Pods of a `futile` shape need none of this group.
int most_nodes_needed(const CheckContext& context, const View& view, const GroupId& group,
                      const std::map<GroupId, int>& targets, const std::function<bool(const PodShape&)>& futile);

}  // namespace nodetide::checking

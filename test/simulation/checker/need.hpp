#pragma once

#include <map>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// An upper bound on the new nodes of a group that a view's pending pods need, however badly they are packed onto
// existing and upcoming nodes. `targets` overrides the view's. Pods of a `futile` shape need none of this group.
int most_nodes_needed(const CheckContext& context, const View& view, const GroupId& group,
                      const std::map<GroupId, int>& targets, const std::function<bool(const PodShape&)>& futile);

}  // namespace nodetide::checking

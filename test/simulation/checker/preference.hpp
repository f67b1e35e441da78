#pragma once

#include <map>

#include "test/simulation/checker/check_context.hpp"

namespace nodetide::checking {

// Whether the user's priorities and prices, as the view shows them, rank the cluster strictly higher with this many
// nodes fewer of each group. A group that grows has a negative count.
bool is_better_without(const CheckContext& context, const View& view, const std::map<GroupId, int>& removed);

}  // namespace nodetide::checking

#pragma once

#include "test/simulation/checker/check_context.hpp"

// Checks the true simulated state, not nodetide's view. Functions that return text return "" if nothing is wrong.
namespace nodetide::checking {

// The pending pods for which some healthy group could add a node, within its bounds and the cluster's limits.
std::vector<Shared<Pod>> helpable_pods(const CheckContext& context);
// The longest that such a pod may wait: every other group may be tried first, and fail slowly.
Duration longest_fair_wait(const CheckContext& context);
// A buffer or headroom that a healthy group could fill. Empty if there is none.
std::string missing_room(const CheckContext& context);

// A taint, removal intent, cordon or deletion mark left behind by nodetide, or by Cluster Autoscaler before it.
std::string leftover(const CheckContext& context, const std::function<bool(const NodeName&)>& has_foreign_cordon);
// A machine whose node has gone, and which its group could do without.
std::string lost_machine(const CheckContext& context);
// A node that clearly should have been scaled down.
std::string removable_node(const CheckContext& context);
// A node that is too old or of a retired group, and clearly could have been replaced.
std::string replaceable_node(const CheckContext& context);

}  // namespace nodetide::checking

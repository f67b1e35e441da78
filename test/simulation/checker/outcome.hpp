#pragma once

#include "test/simulation/checker/check_context.hpp"

// Judges the world as it truly is. Each answer that is a text is empty if nothing is amiss.
namespace nodetide::checking {

// The pending pods for which some healthy group could add a node, within its bounds and the cluster's limits.
std::vector<Shared<Pod>> helpable_pods(const CheckContext& context);
// The longest that such a pod may wait: every other group may first have a turn, and fail slowly.
Duration longest_fair_wait(const CheckContext& context);

// A taint, an intent, a cordon or a mark that nodetide, or upstream before it, has left behind.
std::string leftover(const CheckContext& context, const std::function<bool(const NodeName&)>& has_foreign_cordon);
// A machine whose node has gone, and which its group could do without.
std::string lost_machine(const CheckContext& context);
// A node that plainly could go.
std::string removable_node(const CheckContext& context);

}  // namespace nodetide::checking

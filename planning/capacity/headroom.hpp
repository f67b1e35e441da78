#pragma once

#include <optional>
#include <vector>

#include "planning/cluster/snapshot.hpp"

namespace nodetide {

// The pods that stand for the headroom which the group should have now.
std::vector<UnboundPod> headroom_pods(const GroupView& view, const Snapshot& snapshot, const Settings& settings,
                                      Time now);

// When a window of some group's headroom next opens or closes.
std::optional<Time> next_headroom_change(const Snapshot& snapshot, Time now);

}  // namespace nodetide

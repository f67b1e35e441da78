#pragma once

#include "tools/nodetide/explain/explain.hpp"

// Answers about device claims, CapacityBuffers, headroom and ProvisioningRequests.
namespace nodetide::explain {

Explanation about_claim(const Overview& overview, const ObjectName& id, Time now);
Explanation about_room(const Overview& overview, RoomKind kind, const ObjectName& id, Time now);

// "CapacityBuffer shop/web", or "The headroom of group pool".
std::string title_of(const RoomSummary& room, const Overview& overview);
// "wants room for 5 pods: 3 on ready nodes, 2 on the way"
std::string describe_room(const RoomSummary& room);

}  // namespace nodetide::explain

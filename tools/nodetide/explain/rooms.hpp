#pragma once

#include "tools/nodetide/explain/explain.hpp"

// Answers about device claims, CapacityBuffers, headroom and ProvisioningRequests.
namespace nodetide::explain {

Explanation about_claim(const Overview& overview, const ObjectName& id, Time now);
Explanation about_room(const Overview& overview, RoomKind kind, const ObjectName& id, Time now);

// What needs attention comes first.
enum class Standing : std::uint8_t { Lacking, Arriving, Ready, Idle };
Standing standing_of(const RoomSummary& room);
// The pods for which no room is there or on its way.
int missing_pods(const RoomSummary& room);

// "buffer", "headroom" or "request".
std::string kind_word(RoomKind kind);
// "CapacityBuffer shop/web", or "The headroom of group pool".
std::string title_of(const RoomSummary& room, const Overview& overview);
// "wants room for 5 pods: 3 on ready nodes, 2 on the way"
std::string describe_room(const RoomSummary& room);

}  // namespace nodetide::explain

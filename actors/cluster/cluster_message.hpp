#pragma once

#include <vector>

#include "actors/runtime/common_messages.hpp"
#include "messages/protocol/events.hpp"
#include "planning/cluster/group_status.hpp"

namespace nodetide {

// From the bus.
struct EventBatch {
  std::vector<Event> events;
  NODETIDE_RECORD(EventBatch, events);
};

// From a planner or the reporter: it is ready for the next snapshot.
struct SnapshotTaken {
  NODETIDE_RECORD(SnapshotTaken);
};

// From a group.
struct GroupReport {
  Shared<GroupStatus> status;
  NODETIDE_RECORD(GroupReport, status);
};

using ClusterMessage = MessageFor<Role::Cluster, Wake, Restarted, EventBatch, SnapshotTaken, GroupReport>;

inline AddressOf<ClusterMessage> cluster_address() { return {}; }

}  // namespace nodetide

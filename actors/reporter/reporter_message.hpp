#pragma once

#include <vector>

#include "actors/runtime/common_messages.hpp"
#include "messages/protocol/events.hpp"

namespace nodetide {

// From the scale-up planner.
struct ScaleUpReport {
  Shared<std::vector<PodVerdict>> verdicts;
  // In a dry run: the size that each group should have.
  FlatMap<GroupId, int> advised;
  std::vector<RoomSummary> rooms;
  NODETIDE_RECORD(ScaleUpReport, verdicts, advised, rooms);
};

// From the scale-down planner.
struct ScaleDownReport {
  Shared<std::vector<NodeVerdict>> verdicts;
  std::vector<MoveSummary> moves;
  bool searching = false;
  NODETIDE_RECORD(ScaleDownReport, verdicts, moves, searching);
};

using ReporterMessage = MessageFor<Role::Reporter, Wake, Restarted, CommandResult, SnapshotOffer, ScaleUpReport,
                                   ScaleDownReport, Decision, Notice>;

inline AddressOf<ReporterMessage> reporter_address() { return {}; }

}  // namespace nodetide

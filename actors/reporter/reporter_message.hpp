#pragma once

#include <vector>

#include "actors/runtime/common_messages.hpp"
#include "messages/protocol/events.hpp"

namespace nodetide {

// From the scale-up planner.
struct GrowthReport {
  Shared<std::vector<PodVerdict>> verdicts;
  // In a dry run: the size that each group should have.
  FlatMap<GroupId, int> advised;
  NODETIDE_RECORD(GrowthReport, verdicts, advised);
};

// From the scale-down planner.
struct ShrinkReport {
  Shared<std::vector<NodeVerdict>> verdicts;
  NODETIDE_RECORD(ShrinkReport, verdicts);
};

using ReporterMessage = MessageFor<Role::Reporter, Wake, Restarted, CommandResult, SnapshotOffer, GrowthReport,
                                   ShrinkReport, Decision, Notice>;

inline AddressOf<ReporterMessage> reporter_address() { return {}; }

}  // namespace nodetide

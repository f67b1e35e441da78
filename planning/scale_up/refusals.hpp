#pragma once

#include <span>
#include <vector>

#include "planning/scale_up/candidate_group.hpp"

namespace nodetide {

// The state of a pass once it can place no more pods.
struct PassOutcome {
  const Snapshot& snapshot;
  const Settings& settings;
  Time now;
  const ProjectedCluster& projected;
  std::span<const CandidateGroup> candidates;
  const LimitUsage& usage;
  const ScaleUpReview& review;
};

// For every group, why it does not scale up for the demand's waiting pods.
std::vector<GroupRefusal> find_refusals(const Demand& demand, const PassOutcome& outcome);

}  // namespace nodetide

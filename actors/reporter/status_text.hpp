#pragma once

#include <map>
#include <string>

#include "messages/protocol/overview.hpp"

namespace nodetide {

// Upstream's words. `None` is for a condition that has not been written yet.
NODETIDE_ENUM(ConditionStatus, None, Healthy, Unhealthy, InProgress, Backoff, NoActivity, CandidatesPresent,
              NoCandidates);

// The `status` key of upstream's ConfigMap, in upstream's shape.
struct StatusText {
  struct Condition {
    ConditionStatus status = ConditionStatus::None;
    // Its lastTransitionTime.
    Time since;
    NODETIDE_RECORD(Condition, status, since);
  };
  struct Conditions {
    Condition health;
    Condition scale_up;
    Condition scale_down;
    NODETIDE_RECORD(Conditions, health, scale_up, scale_down);
  };

  std::string render(const Overview& overview, Time now);

  Conditions cluster;
  std::map<GroupId, Conditions> groups;
  NODETIDE_RECORD(StatusText, cluster, groups);
};

// As Go prints a time: "2026-01-02 03:04:05.5 +0000 UTC".
std::string go_time(Time time);

}  // namespace nodetide

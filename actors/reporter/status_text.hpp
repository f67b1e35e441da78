#pragma once

#include <map>
#include <string>

#include "messages/protocol/overview.hpp"

namespace nodetide {

// The `status` key of upstream's ConfigMap, in upstream's shape.
struct StatusText {
  struct Condition {
    std::string status;
    Time since;
    NODETIDE_RECORD(Condition, status, since);
  };

  std::string render(const Overview& overview, Time now);

  // By group and section, for lastTransitionTime.
  std::map<std::string, Condition> conditions;
  NODETIDE_RECORD(StatusText, conditions);
};

// As Go prints a time: "2026-01-02 03:04:05.5 +0000 UTC".
std::string go_time(Time time);

}  // namespace nodetide

#pragma once

#include <map>

#include "actors/runtime/step.hpp"

namespace nodetide {

// Keeps the idle times and soft taints on nodes in step with the planner's timers.
struct IdleMarks {
  struct Write {
    CommandId command;
    bool answered = false;
    // The node is not written again before then, so that the view can show the first write.
    Time until;
    NODETIDE_RECORD(Write, command, answered, until);
  };

  // Finds the nodes whose marks are wrong.
  void compare(const std::map<NodeName, Time>& idle_since, const Snapshot& snapshot, const Settings& settings);
  void take(const CommandResult& result, Time now);
  // Sends as many corrections as may be in flight.
  void flush(Step& step);

  std::vector<MarkIdle> wanted;
  std::map<NodeName, Write> writes;
  NODETIDE_RECORD(IdleMarks, wanted, writes);
};

}  // namespace nodetide

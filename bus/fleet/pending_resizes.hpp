#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "bus/local/event_mirror.hpp"

namespace nodetide::fleet {

// The changes of a group's size that were passed to the edge, and that its events may not show yet.
class PendingResizes {
 public:
  void take(const Command& command, Time now);
  void take(const CommandResult& result);

  // Forgets the resizes that the mirror shows. If any remain, returns when the wait for them times out.
  std::optional<Time> unsettled_until(const EventMirror& mirror, Time now);

 private:
  struct Write {
    GroupId group;
    Time until;
    // Known once it is done.
    std::optional<std::int64_t> generation;
  };

  std::map<CommandId, Write> writes_;
};

}  // namespace nodetide::fleet

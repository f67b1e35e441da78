#pragma once

#include <memory>

#include "tools/nodetide/server/board.hpp"
#include "tools/nodetide/server/gauges.hpp"

namespace nodetide::server {

// The metrics that accumulate. Not safe for two threads at once.
class Counters {
 public:
  Counters();
  ~Counters();

  // `group` is the one that the decision is about, or null.
  void count(const Decision& decision, const GroupSummary* group);
  void count(const LaneReport& report);
  void count_heartbeat(Duration round_trip);

  [[nodiscard]] Families collect() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Updates the board and the counters from one of the core's commands.
void take_note(const Command& command, Time now, Board& board, Counters& counters);

}  // namespace nodetide::server

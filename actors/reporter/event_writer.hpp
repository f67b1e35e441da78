#pragma once

#include <map>
#include <vector>

#include "actors/runtime/step.hpp"

namespace nodetide {

// How long an Event is not repeated for.
inline constexpr Duration event_silence = 5min;

// Sends Kubernetes Events to the edge, without repeats, and only while this process leads.
struct EventWriter {
  void write(WriteEvent event, Step& step);
  // Tries again those that were held.
  void flush(Step& step);
  void forget_expired(Time now);

  // Events that are not repeated before these times, by a digest of what makes them alike.
  std::map<Digest, Time> muted;
  // Events that a standby can write only once it leads.
  std::vector<WriteEvent> held;
  NODETIDE_RECORD(EventWriter, muted, held);
};

}  // namespace nodetide

#pragma once

#include <optional>
#include <string>

#include "messages/commands.hpp"
#include "tools/flags/options.hpp"

namespace nodetide::server {

struct RecordingState {
  bool active = false;
  std::uint64_t bytes = 0;
};

// What the heartbeat has shown of the core.
struct Vitals {
  Time started;
  // Empty on a standby.
  std::optional<Time> leading_since;
  std::optional<Time> last_pulse;
  // The last pulse that found the whole view loaded and live.
  std::optional<Time> last_success;
  std::optional<Time> stale_since;

  void take(const Pulse& pulse, Time now);
  // For how long the view has not been current; zero while it is.
  [[nodiscard]] Duration staleness(Time now) const;
  // Why the process should be restarted, if it should.
  [[nodiscard]] std::optional<std::string> ailment(const ServerOptions& options, Time now) const;
};

}  // namespace nodetide::server

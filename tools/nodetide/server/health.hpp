#pragma once

#include <optional>
#include <string>

#include "messages/protocol/commands.hpp"
#include "providers/kubernetes/lease.hpp"
#include "tools/nodetide/flags/options.hpp"

namespace nodetide::server {

struct RecordingState {
  bool active = false;
  std::uint64_t bytes = 0;
};

// What the heartbeat has shown of the core, and the election of the Lease.
struct Health {
  Time started;
  // Empty on a standby.
  std::optional<Time> leading_since;
  std::optional<Time> last_pulse;
  // The last pulse that found the whole view loaded and live.
  std::optional<Time> last_success;
  std::optional<Time> stale_since;
  // Nothing but a refusal keeps the view from being current, and when that was last so.
  bool forbidden = false;
  std::optional<Time> last_forbidden;
  std::optional<kubernetes::LeaseTrouble> lease_trouble;
  // Since when calls for the Lease have failed, other than by being forbidden.
  std::optional<Time> lease_failing_since;

  void take(const Pulse& pulse, Time now);
  void take(const std::optional<kubernetes::LeaseTrouble>& trouble, Time now);
  // For how long the view has not been current; zero while it is.
  [[nodiscard]] Duration staleness(Time now) const;
  // Why the process should be restarted, if it should. A refusal is no reason, since no restart cures it.
  [[nodiscard]] std::optional<std::string> ailment(const ServerOptions& options, Time now) const;
  // Why the process is not ready: an ailment, or anything else that keeps it from its work.
  [[nodiscard]] std::optional<std::string> hindrance(const ServerOptions& options, Time now) const;
};

}  // namespace nodetide::server

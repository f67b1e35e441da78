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

// The state of the core, from its heartbeats, and of leader election.
struct Health {
  Time started;
  // Empty on a standby.
  std::optional<Time> leading_since;
  std::optional<Time> last_pulse;
  // The last pulse that found the whole cluster cache loaded and live.
  std::optional<Time> last_success;
  std::optional<Time> stale_since;
  // Whether only a missing permission keeps the cluster cache from being current, and when that was last so.
  bool forbidden = false;
  std::optional<Time> last_forbidden;
  std::optional<kubernetes::LeaseTrouble> lease_trouble;
  // Since when calls for the Lease have failed, other than by being forbidden.
  std::optional<Time> lease_failing_since;

  void take(const Pulse& pulse, Time now);
  void take(const std::optional<kubernetes::LeaseTrouble>& trouble, Time now);
  // For how long the cluster cache has been stale; zero while it is current.
  [[nodiscard]] Duration staleness(Time now) const;
  // Why liveness fails, if it does. A missing permission does not count, since no restart fixes it.
  [[nodiscard]] std::optional<std::string> ailment(const ServerOptions& options, Time now) const;
  // Why readiness fails: a liveness failure, or anything else that keeps the process from working.
  [[nodiscard]] std::optional<std::string> hindrance(const ServerOptions& options, Time now) const;
};

}  // namespace nodetide::server

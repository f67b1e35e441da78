#include "tools/nodetide/server/health.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/protocol/events.hpp"

namespace nodetide::server {

void Health::take(const Pulse& pulse, Time now) {
  last_pulse = now;
  const bool current = pulse.loaded && !pulse.stale_since;
  forbidden = pulse.forbidden && !current;
  if (forbidden) last_forbidden = now;
  if (current) {
    last_success = now;
    stale_since.reset();
  } else if (!stale_since) {
    stale_since = pulse.stale_since.value_or(last_success.value_or(started));
  }
}

void Health::take(const std::optional<kubernetes::LeaseTrouble>& trouble, Time now) {
  lease_trouble = trouble;
  const bool failing = trouble && !trouble->forbidden;
  lease_failing_since = failing ? std::optional(lease_failing_since.value_or(now)) : std::nullopt;
}

Duration Health::staleness(Time now) const {
  if (stale_since) return now - *stale_since;
  if (!last_pulse) return now - started;
  return now - *last_pulse > heartbeat_patience ? now - *last_pulse : Duration{};
}

std::optional<std::string> Health::ailment(const ServerOptions& options, Time now) const {
  if (!leading_since && !lease_failing_since) return std::nullopt;
  const Time led = leading_since.value_or(started);
  const auto overdue = [&](std::optional<Time> last, Duration limit, std::string_view what,
                           std::string_view flag) -> std::optional<std::string> {
    // A limit shorter than the heartbeat period must not fail a healthy core.
    if (now - std::max(last.value_or(led), led) <= std::max(limit, 2 * heartbeat_period)) return std::nullopt;
    return fmt::format("{} for more than {} ({})", what, format_duration(limit), flag);
  };
  if (!leading_since)
    return overdue(lease_failing_since, options.max_failing_time, "calls for the Lease have failed",
                   "--max-failing-time");
  if (!last_success)
    return overdue(last_forbidden, options.max_startup_time, "the cluster has been loading", "--max-startup-time");
  if (auto silent = overdue(last_pulse, options.max_inactivity, "the core has been silent", "--max-inactivity"))
    return silent;
  return overdue(std::max(last_success, last_forbidden), options.max_failing_time, "the view has been stale",
                 "--max-failing-time");
}

// The probe is unauthenticated, so the details are left to the log and to `status`.
std::optional<std::string> Health::hindrance(const ServerOptions& options, Time now) const {
  if (lease_trouble && !leading_since) return "the Lease cannot be read or written; the log says why";
  if (forbidden) return "the API server refuses to show part of the cluster; the log names the missing permission";
  return ailment(options, now);
}

}  // namespace nodetide::server

#include "tools/server/vitals.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/events.hpp"

namespace nodetide::server {

void Vitals::take(const Pulse& pulse, Time now) {
  last_pulse = now;
  if (pulse.loaded && !pulse.stale_since) {
    last_success = now;
    stale_since.reset();
  } else if (!stale_since) {
    stale_since = pulse.stale_since.value_or(last_success.value_or(started));
  }
}

Duration Vitals::staleness(Time now) const {
  if (stale_since) return now - *stale_since;
  if (!last_pulse) return now - started;
  return now - *last_pulse > heartbeat_patience ? now - *last_pulse : Duration{};
}

std::optional<std::string> Vitals::ailment(const ServerOptions& options, Time now) const {
  if (!leading_since) return std::nullopt;
  const Time led = *leading_since;
  const auto overdue = [&](std::optional<Time> last, Duration limit, std::string_view what,
                           std::string_view flag) -> std::optional<std::string> {
    // A limit shorter than the heartbeat must not fail a core that is well.
    if (now - std::max(last.value_or(led), led) <= std::max(limit, 2 * heartbeat_period)) return std::nullopt;
    return fmt::format("{} for more than {} ({})", what, format_duration(limit), flag);
  };
  if (!last_success) return overdue({}, options.max_startup_time, "the cluster has been loading", "--max-startup-time");
  if (auto silent = overdue(last_pulse, options.max_inactivity, "the core has been silent", "--max-inactivity"))
    return silent;
  return overdue(last_success, options.max_failing_time, "the view has been stale", "--max-failing-time");
}

}  // namespace nodetide::server

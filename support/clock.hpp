#pragma once

#include <stop_token>

#include "support/call.hpp"

namespace nodetide {

// Never steps, and keeps counting while the machine is suspended.
Duration uptime();

// The wall time at construction plus the time elapsed since.
class LiveClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return boot_ + uptime(); }

 private:
  Time boot_ = std::chrono::system_clock::now() - uptime();
};

// False if a stop was requested before or during the pause.
bool pause_for(Duration duration, const std::stop_token& stop);

// A random duration between the two, so that processes do not act in step.
Duration random_between(Duration least, Duration most);

}  // namespace nodetide

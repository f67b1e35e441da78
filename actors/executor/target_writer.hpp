#pragma once

#include <cstdint>
#include <functional>

#include "providers/provider.hpp"

namespace nodetide {

// Writes one group's target size, reads it back, and remembers a write whose outcome is unknown.
class TargetWriter {
 public:
  TargetWriter(const GroupId& id, Provider& provider, const Clock& clock)
      : id_(id), provider_(provider), clock_(clock) {}

  // Returns the reading after the write. Calls `not_shown` before it throws for a write that was sent and has not been
  // seen to take effect.
  GroupReading write(const GroupReading& reading, int target, Freshness read_back, const CallGuard& call_guard,
                     const std::function<void()>& not_shown);

  // Until then, a conditional write that got no answer may land. A newer generation of the group rules it out.
  [[nodiscard]] Time unsettled_until(const Group& group) const {
    return group.generation == unsettled_generation_ ? unsettled_until_ : Time{};
  }

 private:
  const GroupId& id_;
  Provider& provider_;
  const Clock& clock_;
  Time unsettled_until_;
  std::int64_t unsettled_generation_ = 0;
};

}  // namespace nodetide

#pragma once

#include <vector>

#include "providers/simulated/history.hpp"

namespace nodetide::simulated {

// The process dies in the middle of a call. It is no std::exception, so that no handler of the executor catches it.
struct Killed {};

// What becomes of one call.
struct Fate {
  enum class Kind : std::uint8_t {
    Works,
    Fails,        // With `failure`; nothing changes.
    Hangs,        // No answer comes, and nothing changes.
    LandsLate,    // No answer comes, but the write lands after `delay`.
    Ignored,      // The write is accepted and changes nothing.
    KillsBefore,  // The process dies before the request leaves.
    KillsAfter,   // The process dies, and the write lands after `delay`.
  };
  Kind kind = Kind::Works;
  CallFailure failure = CallFailure::Unreachable;
  Duration delay{};
  // The world and the other lanes run on for this long before the call is made.
  Duration latency{};
};

// How the API server treats a watch's requests during an outage.
enum class OutageKind : std::uint8_t {
  Unreachable,  // The watch lists again afterwards.
  Throttled,    // With 429. The watch resumes afterwards, unless its version is too old by then.
};

// Injects faults between nodetide and the simulated world. The base class injects none.
class Faults {
 public:
  virtual ~Faults() = default;
  // For a read, `call` does not hold the result yet.
  virtual Fate fate_of(const Call& /*call*/) { return {}; }
  // One delay per delivery: none if the message is lost, two if it is duplicated.
  virtual std::vector<Duration> deliveries_of(const Command& /*command*/) { return {5ms}; }
  virtual std::vector<Duration> deliveries_of(const CommandResult& /*result*/) { return {5ms}; }
  // A watch keeps its order, so a late event holds up those behind it.
  virtual Duration lag_of(Source /*source*/) { return 5ms; }
};

}  // namespace nodetide::simulated

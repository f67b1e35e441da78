#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "messages/codec/record.hpp"
#include "messages/model/time.hpp"

namespace nodetide {

class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Time now() const = 0;
};

// clang-format off
NODETIDE_ENUM(CallFailure,
  NotFound,
  Conflict,     // The object changed since it was read.
  Denied,       // 401 or 403.
  Throttled,    // 429, a spent disruption budget included.
  Rejected,     // Any other answer that proves that nothing changed.
  Unreachable,  // The request was never sent.
  Uncertain);   // No answer, or one (5xx) after which a write may still land.
// clang-format on

// A call to the outside world failed. The message holds no secret.
class CallError : public std::runtime_error {
 public:
  CallError(CallFailure failure, const std::string& message) : std::runtime_error(message), failure_(failure) {}
  [[nodiscard]] CallFailure failure() const { return failure_; }

 private:
  CallFailure failure_;
};

// Decides whether a command may still make calls, and which other calls they queue behind.
struct CallGuard {
  // Calls with the same lane may be made to wait for each other, and for no others. Empty for reports.
  std::string lane;
  // Throws once the command's deadline has passed or its epoch has ended. Call it last before each request leaves,
  // and let the exception through.
  std::function<void()> check = [] {};
};

}  // namespace nodetide

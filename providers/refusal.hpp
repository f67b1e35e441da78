#pragma once

#include <stdexcept>
#include <string>

#include "messages/protocol/commands.hpp"
#include "support/call.hpp"

namespace nodetide {

// Ends a command early, with the result to send.
class Refusal : public std::runtime_error {
 public:
  Refusal(Cause cause, const std::string& detail, Outcome outcome = Outcome::Refused)
      : std::runtime_error(detail), result_{.outcome = outcome, .reason = {cause, detail}} {}

  Refusal&& about(const MachineId& machine) && {
    result_.machine = machine;
    return std::move(*this);
  }
  Refusal&& until(Time time) && {
    result_.reason.until = time;
    return std::move(*this);
  }
  [[nodiscard]] const CommandResult& result() const { return result_; }

 private:
  CommandResult result_;
};

// Runs a read-check-write step until it returns true, starting over when the object changed under it.
template <class Step>
void until_uncontested(const Step& step) {
  constexpr int most_attempts = 10;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    try {
      if (step()) return;
    } catch (const CallError& error) {
      if (error.failure() != CallFailure::Conflict) throw;
    }
  }
  throw Refusal(Cause::NotApplied, "the object keeps changing, or writes to it have no effect", Outcome::Failed);
}

}  // namespace nodetide

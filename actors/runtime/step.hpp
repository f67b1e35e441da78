#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "actors/runtime/batching.hpp"
#include "actors/runtime/envelope.hpp"
#include "messages/model/random.hpp"

namespace nodetide {

// What every actor has, whatever its role. It outlives a crash, so that no id is ever used twice.
struct Identity {
  Address address;
  Epoch epoch;
  Random random;
  std::uint64_t messages_sent = 0;
  std::uint64_t commands_sent = 0;
  NODETIDE_RECORD(Identity, address, epoch, random, messages_sent, commands_sent);
};

struct Outputs {
  std::vector<Envelope> messages;
  std::vector<Command> commands;
  // Each step names its next deadline afresh.
  std::optional<Time> wake;
  // The actor has nothing left to do, and its state may be dropped.
  bool finished = false;
};

// All that an actor can see and do while it handles one message: the time, the settings, and its outputs.
class Step {
 public:
  Step(Identity& identity, const Settings& all_settings, const Batching& batch_limits, Address from, Time time)
      : settings(all_settings), batching(batch_limits), sender(std::move(from)), now(time), self(identity) {}

  template <class Accepted, class Kind>
    requires(Accepted::template includes<Kind>)
  void send(AddressOf<Accepted> receiver, Kind message) {
    post({Accepted::role, std::move(receiver.name)}, std::move(message));
  }
  CommandId command(Action action);
  // Stamps the decision and sends it to the reporter.
  void decide(Decision decision);
  void wake_at(std::optional<Time> time) { keep_earliest(outputs.wake, time); }
  // True once the time has come; until then, asks to be woken for it.
  bool reached(Time time);

  const Settings& settings;
  const Batching& batching;
  const Address sender;
  const Time now;
  Identity& self;
  Outputs outputs;

 private:
  void post(Address receiver, AnyMessage message);
};

// No result can come for a command after this long: its deadline, and then one call's timeout.
inline constexpr Duration result_timeout = command_lifetime + 40s;

// Stands in for the result that never came.
inline CommandResult unanswered(const CommandId& command) {
  return {.command = command, .outcome = Outcome::Unknown, .reason = {Cause::CallFailed, "there was no answer"}};
}

}  // namespace nodetide

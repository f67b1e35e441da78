#pragma once

#include "actors/runtime/actor_state.hpp"
#include "bus/recording/entries.hpp"

namespace nodetide {

struct SavedActor {
  Identity identity;
  ActorState state;
  std::optional<Time> wake;
  NODETIDE_RECORD(SavedActor, identity, state, wake);
};

// An envelope that has been sent and not yet handled.
struct Undelivered {
  Address sender;
  Address receiver;
  std::uint64_t sequence = 0;
  Epoch epoch;
  AnyMessage message;

  static Undelivered of(const Envelope& e) { return {e.sender, e.receiver, e.sequence, e.epoch, e.message}; }
  [[nodiscard]] Envelope envelope() const { return {sender, receiver, sequence, epoch, message}; }
  NODETIDE_RECORD(Undelivered, sender, receiver, sequence, epoch, message);
};

// The state of a whole core, at a moment when no step was running.
struct CoreState {
  std::vector<SavedActor> actors;
  // In the order in which each receiver would take them.
  std::vector<Undelivered> mail;
  NODETIDE_RECORD(CoreState, actors, mail);
};

recording::Checkpoint make_checkpoint(CoreState state, Time time);
// The checkpoint must have a core.
const CoreState& state_in(const recording::Checkpoint& checkpoint);

}  // namespace nodetide

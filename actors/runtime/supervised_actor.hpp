#pragma once

#include <memory>

#include "actors/runtime/runtime.hpp"
#include "actors/runtime/step.hpp"
#include "bus/recording/entries.hpp"

namespace nodetide {

struct ActorState;
struct SavedActor;

// One actor's state under supervision: a step that throws is undone by starting the state afresh and telling the
// actors that can rebuild it.
class SupervisedActor {
 public:
  SupervisedActor(const Address& address, const CoreOptions& options);
  SupervisedActor(const SavedActor& saved, const CoreOptions& options);
  ~SupervisedActor();

  Outputs deliver(const Envelope& envelope, Time now);
  // The journal's entry for the step just taken, without its events.
  [[nodiscard]] recording::Delivered account(const Envelope& envelope, Time now, const Outputs& outputs) const;

  // What the last step asked for.
  [[nodiscard]] std::optional<Time> wake() const { return wake_; }
  [[nodiscard]] SavedActor save() const;

 private:
  Outputs handle(const Envelope& envelope, Time now);
  Outputs restart(const Envelope& envelope, Time now, const std::string& error);

  const CoreOptions& options_;
  Identity identity_;
  std::unique_ptr<ActorState> state_;
  std::optional<Time> wake_;
  // Of the last step: why it crashed, and whether the actor got to see the message.
  std::optional<std::string> crash_;
  bool handled_ = false;
};

}  // namespace nodetide

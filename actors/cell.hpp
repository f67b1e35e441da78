#pragma once

#include <memory>

#include "actors/runtime.hpp"
#include "actors/step.hpp"
#include "bus/recording/entries.hpp"

namespace nodetide {

struct ActorState;
struct CellState;

// One actor's state under supervision: a step that throws is undone by starting the state afresh and telling the
// actors that can rebuild it.
class Cell {
 public:
  Cell(const Address& address, const CoreOptions& options);
  Cell(const CellState& saved, const CoreOptions& options);
  ~Cell();

  Outputs deliver(const Envelope& envelope, Time now);
  // The journal's entry for the step just taken, without its events.
  [[nodiscard]] recording::Delivered account(const Envelope& envelope, Time now, const Outputs& outputs) const;

  // What the last step asked for.
  [[nodiscard]] std::optional<Time> wake() const { return wake_; }
  [[nodiscard]] CellState save() const;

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

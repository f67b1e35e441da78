#pragma once

#include <memory>

#include "actors/runtime.hpp"
#include "actors/step.hpp"

namespace nodetide {

struct ActorState;

// One actor's state under supervision: a step that throws is undone by starting the state afresh and telling the
// actors that can rebuild it.
class Cell {
 public:
  Cell(const Address& address, const CoreOptions& options);
  ~Cell();

  Outputs deliver(const Envelope& envelope, Time now);

 private:
  const CoreOptions& options_;
  Identity identity_;
  std::unique_ptr<ActorState> state_;
};

}  // namespace nodetide

#pragma once

#include <optional>

#include "actors/runtime/common_messages.hpp"
#include "planning/scale_down/removal.hpp"

namespace nodetide {

// From the scale-down planner. RemovalEnded always follows.
struct StartRemoval {
  Removal removal;
  // For an inherited removal: the id on the node, and whether its machine is marked and may as well go.
  RemovalId found;
  bool finish = false;
  NODETIDE_RECORD(StartRemoval, removal, found, finish);
};

// From the node's group.
struct DeleteAnswer {
  RemovalId removal;
  // Empty once the machine has been seen to go.
  std::optional<Reason> failure;
  NODETIDE_RECORD(DeleteAnswer, removal, failure);
};

using ActuatorMessage = MessageFor<Role::Actuator, Wake, CommandResult, StartRemoval, RemovalCheck, DeleteAnswer>;

inline AddressOf<ActuatorMessage> address_of(const NodeName& node) { return {node.value}; }

}  // namespace nodetide

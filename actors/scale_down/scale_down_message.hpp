#pragma once

#include <optional>

#include "actors/runtime/common_messages.hpp"
#include "messages/protocol/commands.hpp"

namespace nodetide {

// From an actuator.
struct RemovalEnded {
  RemovalId removal;
  // Empty if the node is gone or going.
  std::optional<Reason> failure;
  NODETIDE_RECORD(RemovalEnded, removal, failure);
};

using ScaleDownMessage = MessageFor<Role::ScaleDown, Wake, Restarted, CommandResult, SnapshotOffer, RemovalEnded>;

inline AddressOf<ScaleDownMessage> scale_down_address() { return {}; }

}  // namespace nodetide

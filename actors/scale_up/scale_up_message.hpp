#pragma once

#include "actors/runtime/common_messages.hpp"

namespace nodetide {

using ScaleUpMessage = MessageFor<Role::ScaleUp, Wake, Restarted, SnapshotOffer>;

inline AddressOf<ScaleUpMessage> scale_up_address() { return {}; }

}  // namespace nodetide

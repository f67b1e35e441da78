#pragma once

#include <vector>

#include "messages/model/devices.hpp"
#include "support/text/field.hpp"

namespace nodetide::overrides {

// The list under a rule's key `node.devices`, as one pool for each driver. Throws InputError.
std::vector<DevicePool> read_devices(const Field& list);

}  // namespace nodetide::overrides

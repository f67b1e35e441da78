#pragma once

#include <optional>
#include <string>
#include <vector>

#include "planning/devices/needs.hpp"

namespace nodetide {

// Gives a pod's claims devices on a node, as the scheduler's allocator would: all together, and the first way that
// works. The search is bounded, and one that is cut short counts as a failure.
class DeviceAllocator {
 public:
  DeviceAllocator(const DeviceCatalog& catalog, const DeviceLedger& ledger) : catalog_(catalog), ledger_(ledger) {}

  // No value if the pod does not fit. `why`, if given, then says what the node lacks.
  [[nodiscard]] std::optional<std::vector<DeviceGrant>> allocate(const DeviceNeeds& needs, const Node& node,
                                                                 std::string* why = nullptr) const;
  // How many such pods fit one after the other, up to `most`.
  [[nodiscard]] int room_for(const DeviceNeeds& needs, const Node& node, int most) const;

 private:
  const DeviceCatalog& catalog_;
  const DeviceLedger& ledger_;
};

}  // namespace nodetide

#pragma once

#include "providers/simulated/world.hpp"

namespace nodetide::what_if {

// Follows the recorded device claims, CapacityBuffers, ProvisioningRequests and CapacityQuotas. The first state is
// taken as it was. From then on their status is the simulated run's own, and pods get their own claims from the
// simulation.
class AskedRoom {
 public:
  AskedRoom(simulated::World& world, const simulated::Objects& recorded, CapacitySettings settings);

  // Takes every recorded change, and returns whether it was of one of those kinds.
  bool follow(const simulated::Change& change);

 private:
  void recover_templates(const Pod& pod);
  void follow_claim(const DeviceClaim& recorded);
  template <class T>
  void put_with_own_status(Source source, T object);
  [[nodiscard]] bool answers(const ProvisioningRequest& request) const;

  simulated::World& world_;
  const simulated::Objects& recorded_;
  CapacitySettings settings_;
};

}  // namespace nodetide::what_if

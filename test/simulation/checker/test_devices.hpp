#pragma once

#include "providers/simulated/world.hpp"

// Sets up the devices and claims that the checker can count; see device_counts.hpp.
namespace nodetide::checking {

// Its present nodes get them at once. `late` makes new nodes publish theirs some time after they are ready.
void give_devices(simulated::World& world, const GroupId& group, int count, const std::string& model, bool late);

// Makes the template, and the class. An empty model means any.
DeviceClaimUse claim_for(simulated::World& world, int count, const std::string& model = "");

}  // namespace nodetide::checking

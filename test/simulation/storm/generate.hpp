#pragma once

#include "test/simulation/storm/luck.hpp"
#include "tools/simulation/simulation.hpp"

namespace nodetide::storm {

// Timers are minutes at most, so that a seed covers many of them in little time.
simulated::SimulationOptions generate_options(Luck& luck);

// Adds groups, DaemonSets and priorities, and returns the limits that suit them.
Limits generate_cluster(Luck& luck, simulated::World& world);

// Adds a workload of this name, perhaps with a disruption budget.
void generate_workload(Luck& luck, simulated::World& world, const std::string& name);

}  // namespace nodetide::storm

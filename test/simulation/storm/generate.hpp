#pragma once

#include "test/simulation/storm/rng.hpp"
#include "tools/nodetide/simulate/simulation.hpp"

namespace nodetide::storm {

inline constexpr std::string_view gpu = "nvidia.com/gpu";
inline constexpr std::string_view team_taint = "team";
inline constexpr std::string_view cores_label = "example.com/cores";

inline std::string some_zone(Rng& rng) { return rng.one_of({"z1", "z2", "z3"}); }

// Timers are minutes at most, so that a seed covers many of them in little time.
simulated::SimulationOptions generate_options(Rng& rng);

// Adds groups, DaemonSets and priorities, and returns the limits that suit them.
Limits generate_cluster(Rng& rng, simulated::World& world);

// Adds a workload of this name, perhaps with volumes and a disruption budget. Returns its controllers.
std::vector<ObjectName> generate_workload(Rng& rng, simulated::World& world, const std::string& name);

}  // namespace nodetide::storm

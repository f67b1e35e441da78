#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "test/simulation/checker/check_context.hpp"
#include "tools/nodetide/simulate/timeline.hpp"

namespace nodetide::storm {

// From this seed on, nodetide runs as an agent and two hubs, and those and NATS have faults too.
inline constexpr std::uint64_t first_fleet_seed = 1'000'000'000;

// These seeds add consolidation and what goes with it, in a fleet or not. The others stay the worlds that they were.
constexpr bool has_cost_features(Seed seed) { return seed.value % first_fleet_seed >= 20'000'000; }
constexpr bool has_capacity_features(Seed seed) { return seed.value % first_fleet_seed >= 30'000'000; }

// In these seeds, the state of each actor is saved and loaded again after every step of the first minutes.
constexpr bool reloads_state(Seed seed) { return seed.value % 200 == 7; }

// `Skipped` gives the same run without the reloading, to compare with.
enum class Reloading : std::uint8_t { AsTheSeedSays, Skipped };

struct Verdict {
  Seed seed;
  // The first one.
  std::optional<checking::Violation> violation;
  Duration simulated{};
  // How many decisions of each kind were announced, to show that the seed did something.
  std::map<Act, int> decisions;
  // How many nodes were removed for each cause.
  std::map<Cause, int> removals;
  // Empty unless it was asked for.
  std::string timeline;

  // The seed and the violation, in one line.
  [[nodiscard]] std::string headline() const;
};

// One seed's run in three phases: random faults; a calm phase in which some groups stay broken and the others must take
// the pods; and, with everything repaired, the wait for convergence. It ends at the first violation.
Verdict run_trial(Seed seed, std::optional<simulated::Detail> timeline = std::nullopt,
                  Reloading reload = Reloading::AsTheSeedSays);

}  // namespace nodetide::storm

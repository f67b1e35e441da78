#pragma once

#include "providers/simulated/tally.hpp"
#include "tools/nodetide/flags/options.hpp"
#include "tools/nodetide/simulate/scenario/script.hpp"

namespace nodetide::simulated {

// Plays the whole script in a new world. `options` must already include the script's flags. Throws InputError.
Totals play(const Script& script, const Options& options, World& world);

// A run with no --seed is repeatable too.
inline Seed seed_of(const Options& options) { return options.seed.value_or(Seed(1)); }

}  // namespace nodetide::simulated

#pragma once

#include <functional>
#include <string>

#include "providers/simulated/tally.hpp"

namespace nodetide::simulated {

// `Everything` adds commands, writes, results and what the core sees of groups and nodes.
enum class Detail : std::uint8_t { Decisions, Everything };

// "1:02:03.4", since the simulation began.
std::string format_elapsed(Time time);

// From now on, hands each line of the world's timeline to `write`, without a line end.
void write_timeline(World& world, Detail detail, std::function<void(const std::string&)> write);

// Several lines, each with its line end. `cost` is empty if no group has a price.
std::string format_totals(const Totals& totals, const std::string& cost = {});

}  // namespace nodetide::simulated

#pragma once

#include <functional>
#include <map>
#include <string>

#include "providers/simulated/tally.hpp"

namespace nodetide::simulated {

// `Everything` adds commands, writes, results and what the core sees of groups and nodes.
enum class Detail : std::uint8_t { Decisions, Everything };

// "1:02:03.4", since the simulation began.
std::string format_elapsed(Time time);

// From now on, hands each line of the world's timeline to `write`, without a line end.
void write_timeline(World& world, Detail detail, std::function<void(const std::string&)> write);

// What a run cost. It has only the groups with a price.
struct Bill {
  struct Item {
    double cost = 0;
    // The part of the cost that no pod requested.
    double unrequested = 0;
  };
  std::map<GroupId, Item> groups;
  // The sum, and what it leaves out.
  std::string total;
  Duration duration{};
};

// Several lines, each with its line end.
std::string format_totals(const Totals& totals, const Bill& bill = {});

}  // namespace nodetide::simulated

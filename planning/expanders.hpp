#pragma once

#include <vector>

#include "messages/events.hpp"
#include "messages/random.hpp"

namespace nodetide {

// What growing one group would achieve.
struct Option {
  GroupId group;
  int nodes = 0;
  int pods = 0;
  // The idle share of the new nodes' CPU, plus that of their memory.
  double waste = 0;
  // From the priority expander's ConfigMap; empty if no pattern matches the group.
  std::optional<std::int64_t> priority;
};

// The highest priority whose patterns match each group, in the order given.
std::vector<std::optional<std::int64_t>> match_priorities(const Priorities& priorities,
                                                          const std::vector<GroupId>& groups);

// Each expander keeps the options that it likes best; chance settles what remains. `options` must not be empty.
const Option& choose(std::vector<const Option*> options, const std::vector<Expander>& expanders, Random& random);

}  // namespace nodetide

#pragma once

#include <vector>

#include "messages/model/random.hpp"
#include "messages/protocol/events.hpp"
#include "planning/cluster/group_view.hpp"

namespace nodetide {

// What a scale-up of one group would achieve.
struct Option {
  GroupId group;
  int nodes = 0;
  int pods = 0;
  // The idle share of the new nodes' CPU, plus that of their memory.
  double waste = 0;
  // From the priority expander's ConfigMap; empty if no pattern matches the group.
  std::optional<std::int64_t> priority;
  // Of one node.
  std::optional<Price> price;
  // What all its pods request.
  double millicores = 0;
  double memory_bytes = 0;
};

void add_requests(Option& option, const Resources& requests, std::int64_t pods);

// The group's own price, or else that of its template's machine type.
std::optional<Price> price_of(const GroupView& view);

// The highest priority whose patterns match each group, in the order given.
std::vector<std::optional<std::int64_t>> match_priorities(const Priorities& priorities,
                                                          const std::vector<GroupId>& groups);

// Each expander keeps the options that it likes best; chance settles what remains. `options` must not be empty.
const Option& choose(std::vector<const Option*> options, const std::vector<Expander>& expanders, Random& random);

}  // namespace nodetide

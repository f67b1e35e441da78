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
  // The part of the room left over that other pods are likely to use soon. It counts like their requests.
  double spare_millicores = 0;
  double spare_memory_bytes = 0;
  // Its last node is one of another group, which wins a round of its own. The figures above include that node.
  bool ends_elsewhere = false;
};

void add_requests(Option& option, const Resources& requests, std::int64_t pods);

// The group's own price, or else that of its template's machine type.
std::optional<Price> price_of(const GroupView& view);

// The highest priority whose patterns match each group, in the order given.
std::vector<std::optional<std::int64_t>> match_priorities(const Priorities& priorities,
                                                          const std::vector<GroupId>& groups);

// `LeastWaste` or `Price`, if it is the first expander that looks at how well the pods fill their nodes.
std::optional<Expander> cost_expander(const std::vector<Expander>& expanders);

// Higher is better. An empty score loses to any other.
std::optional<std::int64_t> score(const Option& option, Expander expander);

// Each expander keeps the options that it likes best; chance settles what remains. `options` must not be empty.
const Option& choose(std::vector<const Option*> options, const std::vector<Expander>& expanders, Random& random);

}  // namespace nodetide

#pragma once

#include <optional>
#include "planning/scale_down/moves/sketch.hpp"

namespace nodetide {

struct FoundMix {
  Sketch::Mix mix{};
  double cost = 0;
  // The hosts that may get some of the pods.
  Sketch::Columns used;
};

// What the removed nodes' pods need beyond the free room of the other hosts, of which this share counts.
Sketch::Amounts deficit_of(const Sketch& sketch, const Sketch::Columns& removed, double usable_share = 1);

// No new nodes that make up for the deficit cost less than this.
double least_cost(const Sketch& sketch, const Sketch::Amounts& deficit);

// The cheapest new nodes with which the pods of the removed nodes find room, if they cost less than `limit`. A mix is
// any number of one type, and up to two more nodes.
std::optional<FoundMix> cheapest_mix(const Sketch& sketch, const Sketch::Columns& removed, double limit);

}  // namespace nodetide

#pragma once

#include <optional>
#include <span>
#include "planning/scale_down/moves/mix_search.hpp"

namespace nodetide {

// What the search knows of one of a sketch's nodes.
struct Stake {
  // What removing it saves, less what moving its pods is held to cost.
  double gain = 0;
  // Nodes with the same `group` count against one `most`.
  const Group* group = nullptr;
  int most = 0;
  bool goes_alone = false;
};

struct FoundMove {
  Sketch::Columns removed;
  FoundMix added;
  double gain = 0;
};

// Every set of this many of the most promising nodes is considered. Larger moves are made only if none of those pays.
inline constexpr std::size_t nodes_combined = 10;

// The move of at most `most_nodes` that gains most, as far as about `most_work` finds it. The stakes are best first.
std::optional<FoundMove> best_move(const Sketch& sketch, std::span<const Stake> stakes, std::size_t most_nodes,
                                   const std::int64_t& work, std::int64_t most_work);

}  // namespace nodetide

#pragma once

#include <span>
#include "planning/scale_down/moves/move_book.hpp"

namespace nodetide {

// Fills the book: by a new search if one is due, and otherwise with the last one's moves that still hold. Returns
// whether it has searched. Only then may a move begin.
bool plan_moves(MoveBook& book, const GateInput& input, std::span<const Disruption> replaceable, MoveMemory& memory);

}  // namespace nodetide

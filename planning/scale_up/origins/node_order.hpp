#pragma once

#include <vector>
#include "messages/model/node.hpp"

namespace nodetide {

// The demand of a move. It is for whole nodes and not for pods, because the move's saving rests on exactly these. It
// comes after every pod, is met in full or not at all, and only once.
struct NodeOrder {
  MoveId move;
  // One of the move's old nodes. Nothing is bought unless it carries the move's intent.
  NodeName node;
  std::vector<GroupNodes> additions;
  Reason reason;
  Time expires;
  NODETIDE_RECORD(NodeOrder, move, node, additions, reason, expires);
};

}  // namespace nodetide

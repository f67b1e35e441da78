#include "planning/cluster/room_tree.hpp"

#include <algorithm>
#include <bit>

#include "planning/fit/filter_node.hpp"

namespace nodetide {

RoomTree::RoomTree(std::size_t places) : leaves_(std::bit_ceil(places)), most_(2 * leaves_) {}

void RoomTree::set(std::size_t place, const NodeState* node) {
  Room room;
  if (node != nullptr) {
    const Resources& used = node->requested;
    const Resources& offered = node->node->allocatable;
    room = {filters::room_left(used.millicores, offered.millicores),
            filters::room_left(used.memory_bytes, offered.memory_bytes), filters::room_left(used.pods, offered.pods)};
  }
  while (place >= leaves_) grow();
  set(place, room);
}

void RoomTree::grow() {
  RoomTree larger(2 * leaves_);
  for (std::size_t place = 0; place < leaves_; ++place) larger.set(place, most_[leaves_ + place]);
  *this = std::move(larger);
}

void RoomTree::set(std::size_t place, Room room) {
  for (std::size_t at = leaves_ + place; at > 0 && most_[at] != room; at /= 2) {
    most_[at] = room;
    const Room& sibling = most_[at ^ 1U];
    room = {std::max(room.millicores, sibling.millicores), std::max(room.memory_bytes, sibling.memory_bytes),
            std::max(room.pods, sibling.pods)};
  }
}

std::size_t RoomTree::next(std::size_t from, const Resources& requests) const {
  if (from >= leaves_) return leaves_;
  for (std::size_t at = leaves_ + from;;) {
    const Room& room = most_[at];
    if (room.millicores >= requests.millicores && room.memory_bytes >= requests.memory_bytes &&
        room.pods >= requests.pods) {
      if (at >= leaves_) return at - leaves_;
      at *= 2;
      continue;
    }
    // On to the next subtree to the right.
    at >>= static_cast<unsigned>(std::countr_one(at));
    if (at == 0) return leaves_;
    ++at;
  }
}

}  // namespace nodetide

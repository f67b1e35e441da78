#pragma once

#include <cstdint>
#include <vector>

#include "planning/cluster/cluster.hpp"

namespace nodetide {

// The free room of a row of nodes, so that a search passes over the full ones in logarithmic time.
class RoomTree {
 public:
  // Every position starts with no room.
  explicit RoomTree(std::size_t places = 0);

  // Null for a position that takes no pods. The row is extended as needed.
  void set(std::size_t place, const NodeState* node);
  // The first position from `from` on with the cpu, memory and pod count for these requests; past the end if none.
  [[nodiscard]] std::size_t next(std::size_t from, const Resources& requests) const;

 private:
  struct Room {
    std::int64_t millicores = -1;
    std::int64_t memory_bytes = -1;
    std::int64_t pods = -1;
    bool operator==(const Room&) const = default;
  };

  void set(std::size_t place, Room room);
  void grow();

  std::size_t leaves_;
  // A heap in which each entry has the most of each resource below it.
  std::vector<Room> most_;
};

}  // namespace nodetide

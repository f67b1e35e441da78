#include "planning/cluster/room_tree.hpp"

#include <gtest/gtest.h>

#include "messages/model/random.hpp"
#include "planning/fit/fit.hpp"
#include "test/support/builders.hpp"

namespace nodetide::test {
namespace {

TEST(RoomTree, FindsWhatALinearSearchFinds) {
  Random random{7};
  const auto some = [&](std::size_t most) { return static_cast<std::int64_t>(random.below(most + 1)); };
  for (const std::size_t size : {0U, 1U, 2U, 37U, 64U}) {
    RoomTree tree(size);
    std::vector<NodeState> row(size);
    for (int round = 0; round < 500; ++round) {
      if (size > 0) {
        const std::size_t place = random.below(size);
        // Some are overcommitted, and some closed.
        row[place] = {.node = some(4) > 0 ? a_node("n").build() : Shared<Node>(),
                      .requested = {some(5) * 1000, some(17) * gibibyte, 0, 107 + some(3)}};
        tree.set(place, row[place].node ? &row[place] : nullptr);
      }
      const PodShape shape{.requests = {some(3) * 1000, some(12) * gibibyte, 0, 1}};
      const std::size_t from = random.below(size + 1);
      std::size_t expected = from;
      while (expected < size && (!row[expected].node || check_locally(shape, row[expected]))) ++expected;
      ASSERT_EQ(std::min(tree.next(from, shape.requests), size), expected) << size << " places, round " << round;
    }
  }
}

TEST(RoomTree, GrowsAndKeepsWhatItHad) {
  const NodeState empty{.node = a_node("n")};
  const Resources one_pod{.pods = 1};
  RoomTree tree;
  for (const std::size_t place : {0U, 3U, 40U}) tree.set(place, &empty);
  EXPECT_EQ(tree.next(0, one_pod), 0);
  EXPECT_EQ(tree.next(1, one_pod), 3);
  EXPECT_EQ(tree.next(4, one_pod), 40);
  EXPECT_GT(tree.next(41, one_pod), 40);
}

}  // namespace
}  // namespace nodetide::test

#include "planning/cost/ranking.hpp"

#include <gtest/gtest.h>

#include "test/planning/test_cluster.hpp"

namespace nodetide::test {
namespace {

// One node for each letter, of the group of that name.
std::vector<GroupNodes> lettered_nodes(std::string_view letters) {
  std::vector<GroupNodes> nodes;
  for (const char letter : letters) add_nodes(nodes, GroupId(std::string(1, letter)));
  return nodes;
}

TEST(Ranking, FollowsTheOrderOfTheExpanders) {
  using enum Expander;
  TestCluster cluster;
  // In upper case, the preferred groups.
  for (const auto& [name, price] : {std::pair("a", 100), {"b", 300}, {"A", 100}, {"B", 300}})
    cluster.add_group(name, 0).prices.own = nodetide::Price(price);
  cluster.base.priorities =
      share(Priorities{{{.priority = 2, .patterns = {"[AB]"}}, {.priority = 1, .patterns = {"."}}}});
  struct Row {
    std::vector<Expander> expanders;
    const char* worse;
    const char* better;
  };
  for (const Row& row : std::vector<Row>{{{LeastWaste}, "b", "aa"},
                                         {{Price}, "B", "a"},
                                         {{Price}, "a", ""},
                                         {{Price}, "aaaa", "b"},
                                         {{Priority}, "a", "BB"},
                                         {{Priority}, "B", "A"},
                                         {{Priority, Price}, "b", "aBB"},
                                         {{Priority, Price}, "aB", "aA"},
                                         {{Price, Priority}, "B", "a"},
                                         {{Price, Priority}, "a", "A"}}) {
    cluster.settings.scale_up.expanders = row.expanders;
    const Ranking ranking(cluster.snapshot(), cluster.settings);
    SCOPED_TRACE(testing::Message() << row.worse << " to " << row.better);
    EXPECT_TRUE(ranking.is_improvement(lettered_nodes(row.worse), lettered_nodes(row.better)));
    EXPECT_FALSE(ranking.is_improvement(lettered_nodes(row.better), lettered_nodes(row.worse)));
    EXPECT_FALSE(ranking.is_improvement(lettered_nodes(row.worse), lettered_nodes(row.worse)));
  }
}

TEST(Ranking, AGroupWithNoPriceCountsAtTheHighestRateAndShowsNoSaving) {
  TestCluster cluster;
  cluster.add_group("a", 0).prices.own = Price(100'000);
  cluster.add_group("b", 0).prices.own = Price(300'000);
  Resources& twice = cluster.add_group("c", 0).declared.resources;
  twice.millicores *= 2;
  twice.memory_bytes *= 2;
  const Ranking ranking(cluster.snapshot(), cluster.settings);
  EXPECT_EQ(ranking.cost(GroupId("c")), 600'000);
  EXPECT_EQ(ranking.saving(lettered_nodes("b"), lettered_nodes("aa")), Price(100'000));
  EXPECT_EQ(ranking.saving(lettered_nodes("c"), lettered_nodes("a")), std::nullopt);
}

}  // namespace
}  // namespace nodetide::test

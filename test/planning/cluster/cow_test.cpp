#include "planning/cluster/cow.hpp"

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <thread>

#include "messages/model/random.hpp"
#include "planning/cluster/cow_map.hpp"

namespace nodetide {
namespace {

TEST(Cow, CopiesOnlyWhatIsSharedAndEdited) {
  Cow<std::string> first("one");
  const std::string* address = &*first;
  EXPECT_EQ(&first.edit(), address);
  Cow<std::string> second = first;
  EXPECT_EQ(&*second, address);
  second.edit() = "two";
  EXPECT_EQ(*first, "one");
  EXPECT_NE(first, second);
  first.edit() = "two";
  EXPECT_EQ(first, second);
}

struct MirroredMap {
  CowMap<int, int> actual;
  std::map<int, int> expected;

  [[nodiscard]] bool agree() const {
    using Entries = std::vector<std::pair<int, int>>;
    return actual.size() == expected.size() &&
           Entries(actual.begin(), actual.end()) == Entries(expected.begin(), expected.end());
  }
  [[nodiscard]] bool agree_at(int key) const {
    const auto ours = actual.lower_bound(key);
    const auto theirs = expected.lower_bound(key);
    if (actual.contains(key) != expected.contains(key)) return false;
    return theirs == expected.end() ? ours == actual.end() : ours != actual.end() && ours->first == theirs->first;
  }
};

TEST(CowMap, BehavesLikeAMapAndLeavesCopiesAlone) {
  Random random{7};
  MirroredMap map;
  std::vector<MirroredMap> copies;
  for (int step = 0; step < 12000; ++step) {
    const int key = static_cast<int>(random.below(600));
    // It grows for a while, and then empties.
    if (step < 5000 && random.below(3) != 0) {
      map.actual[key] = map.expected[key] = step;
    } else {
      map.actual.erase(key);
      map.expected.erase(key);
    }
    ASSERT_TRUE(map.agree_at(static_cast<int>(random.below(610)))) << step;
    if (step % 250 == 0) copies.push_back(map);
  }
  EXPECT_TRUE(map.actual.empty());
  for (const MirroredMap& copy : copies) EXPECT_TRUE(copy.agree());
}

TEST(CowMap, ComparesByContentAndTakesItsOwnKeys) {
  CowMap<std::string, int> up;
  CowMap<std::string, int> down;
  for (int index = 0; index < 64; ++index) {
    up[std::to_string(index)] = 1;
    down[std::to_string(63 - index)] = 1;
  }
  EXPECT_EQ(up, down);
  up[up.lower_bound("9")->first] = 2;
  EXPECT_EQ(up.size(), 64U);
  EXPECT_EQ(*up.find("9"), 2);
  EXPECT_NE(up, down);
}

TEST(CowMap, CopiesAreReadOnOtherThreadsWhileTheOriginalChanges) {
  CowMap<int, int> map;
  std::vector<std::jthread> readers;
  for (int round = 1; round <= 20; ++round) {
    for (int key = 0; key < 500; ++key) map[key] = round;
    readers.emplace_back([copy = map, round] {
      int sum = 0;
      for (const auto& [key, value] : copy) sum += value;
      EXPECT_EQ(sum, 500 * round);
    });
  }
}

}  // namespace
}  // namespace nodetide

#include "messages/model/sorting.hpp"

#include <gtest/gtest.h>

#include <numeric>

namespace nodetide {
namespace {

TEST(Sorting, EqualKeysKeepTheirOrder) {
  // Long enough that std::sort does more than an insertion sort, which is stable by luck.
  std::vector<int> numbers(300);
  std::iota(numbers.begin(), numbers.end(), 0);
  stable_sort_by(numbers, [](int number) { return number % 3; });
  std::vector<int> expected;
  for (int remainder = 0; remainder < 3; ++remainder) {
    for (int number = remainder; number < 300; number += 3) expected.push_back(number);
  }
  EXPECT_EQ(numbers, expected);
}

}  // namespace
}  // namespace nodetide

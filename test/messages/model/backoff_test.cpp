#include "messages/model/backoff.hpp"

#include <gtest/gtest.h>

namespace nodetide {
namespace {

TEST(ExponentialBackoff, DoublesFromTheFirstDelayToTheLongest) {
  const ExponentialBackoff backoff{2s, 9s};
  Duration previous{};
  int failures = 0;
  for (const Duration expected : {2s, 4s, 8s, 9s, 9s}) {
    previous = backoff.after(previous);
    EXPECT_EQ(previous, expected);
    EXPECT_EQ(backoff.delay(failures++), expected);
  }
}

TEST(ExponentialBackoff, DoesNotOverflow) {
  const ExponentialBackoff backoff{1s, Duration::max()};
  EXPECT_EQ(backoff.delay(1'000'000), Duration::max());
  EXPECT_EQ(backoff.after(Duration::max()), Duration::max());
}

TEST(ExponentialBackoff, SettlesBoundsThatCross) {
  const ExponentialBackoff backoff{5s, 1s};
  EXPECT_EQ(backoff.after(5s), 5s);
  EXPECT_EQ(backoff.delay(3), 1s);
}

}  // namespace
}  // namespace nodetide

#include "providers/cloud/call_budget.hpp"

#include "providers/cloud/rate_limited_call.hpp"
#include "test/providers/gce_azure/bench.hpp"

namespace nodetide::test {
namespace {

TEST(CallBudget, AllowsABurstAndThenTheRefillForEachKey) {
  cloud::CallBudget budget(3, 10s);
  EXPECT_TRUE(budget.take("a", 1h, 2));
  EXPECT_FALSE(budget.take("a", 1h, 2));
  EXPECT_TRUE(budget.take("a", 1h));
  EXPECT_TRUE(budget.take("a", 1h));
  EXPECT_FALSE(budget.allows("a", 1h + 9s));
  EXPECT_FALSE(budget.take("a", 1h + 9s));
  EXPECT_TRUE(budget.take("b", 1h + 9s));
  EXPECT_TRUE(budget.take("a", 1h + 10s));
  EXPECT_FALSE(budget.take("a", 1h + 10s));
  budget.close_until("b", 2h);
  EXPECT_FALSE(budget.allows("b", 2h - 1s));
  EXPECT_TRUE(budget.take("b", 2h));
  EXPECT_FALSE(budget.take("b", 2h));
}

TEST(RateLimitedCall, PollsLeaveHalfOfTheBudgetAndRideOutAFailure) {
  cloud::Line line;
  const cloud::Caller caller(line, {});
  cloud::RateLimitedCall<int> call("read", "nothing is lost", {.burst = 4, .refill = 1h, .lifetime = 1h});
  int calls = 0;
  const auto count = [&](const cloud::Caller&) { return std::optional(++calls); };
  const auto get = [&](std::uint64_t sign, cloud::Recency recency) {
    return call.get("a", Digest(sign), recency, caller, count).value;
  };
  EXPECT_EQ(get(1, cloud::Recency::Any), 1);
  EXPECT_EQ(get(2, cloud::Recency::Any), 1);
  EXPECT_EQ(get(1, cloud::Recency::Recent), 1);
  EXPECT_EQ(get(2, cloud::Recency::Recent), 2);
  EXPECT_EQ(get(3, cloud::Recency::Recent), 2);
  EXPECT_EQ(get(3, cloud::Recency::Fresh), 3);

  const auto fail = [](const cloud::Caller&) -> std::optional<int> {
    throw CallError(CallFailure::Uncertain, "no answer");
  };
  call.get("b", Digest(1), cloud::Recency::Recent, caller, count);
  const auto known = call.get("b", Digest(2), cloud::Recency::Recent, caller, fail);
  EXPECT_EQ(std::tuple(known.value, known.current, known.in_doubt), std::tuple(std::optional(4), false, false));
  EXPECT_TRUE(call.get("c", Digest(1), cloud::Recency::Recent, caller, fail).in_doubt);
}

}  // namespace
}  // namespace nodetide::test

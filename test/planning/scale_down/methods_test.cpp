#include "planning/scale_down/methods/methods.hpp"

#include <algorithm>
#include <vector>

#include "test/planning/scale_down/fixture.hpp"

namespace nodetide::test {
namespace {

class ScaleDownMethods : public ScaleDownFixture {
 protected:
  ScaleDownMethods() { add_group("pool", 3).options.unneeded_time = 7min; }
  // With no cause if the method proposes nothing.
  Disruption ask(ScaleDownMethod method, const std::string& node) {
    return method(candidate(node)).value_or(Disruption{});
  }
};

TEST_F(ScaleDownMethods, EmptyTakesANodeWithNothingToMove) {
  run_pod("pool-0", a_shape("logs").cpu(1).daemon());
  run_pod("pool-1", a_shape("web").cpu(1));
  run_pod("pool-2", a_shape("heavy-logs").cpu(3).daemon());
  EXPECT_EQ(ask(propose_empty, "pool-0").reason.cause, Cause::Empty);
  EXPECT_EQ(ask(propose_empty, "pool-0").wait, 7min);
  EXPECT_EQ(ask(propose_empty, "pool-1").reason.cause, Cause::None);
  EXPECT_EQ(ask(propose_empty, "pool-2").reason.cause, Cause::None);
}

TEST_F(ScaleDownMethods, UnderusedTakesANodeWithPodsUpToTheThreshold) {
  run_pod("pool-0", a_shape("web").cpu(2));
  run_pod("pool-1", a_shape("db").cpu(2.1));
  const Disruption proposed = ask(propose_underused, "pool-0");
  EXPECT_EQ(proposed.reason, (Reason{Cause::Underused, "50% of its cpu is requested, and its pods fit elsewhere"}));
  EXPECT_EQ(proposed.wait, 7min);
  EXPECT_EQ(ask(propose_underused, "pool-1").reason.cause, Cause::None);
  EXPECT_EQ(ask(propose_underused, "pool-2").reason.cause, Cause::None);
}

TEST_F(ScaleDownMethods, UnreadyTakesANodeBelowTheThresholdAfterItsOwnTime) {
  make_unready("pool-0");
  make_unready("pool-1");
  run_pod("pool-1", a_shape("db").cpu(3));
  const Disruption proposed = ask(propose_unready, "pool-0");
  EXPECT_EQ(proposed.reason.cause, Cause::Unready);
  EXPECT_EQ(proposed.wait, 20min);
  EXPECT_EQ(proposed.waiting, Cause::NotUnreadyLongEnough);
  EXPECT_EQ(ask(propose_unready, "pool-1").reason.cause, Cause::None);
  EXPECT_EQ(ask(propose_unready, "pool-2").reason.cause, Cause::None);
}

TEST_F(ScaleDownMethods, AllPassTheSameGates) {
  add_group("busy", 1);
  run_pod("busy-0", a_shape("db").cpu(3));
  make_unready("pool-0");
  run_pod("pool-1", a_shape("web").cpu(1));
  for (const char* node : {"pool-0", "pool-1", "pool-2"}) memory.idle_since[NodeName(node)] = now - 1h;
  remember("pool", {.grown = now - 1min});

  const ScaleDownPlan held = plan_scale_down(memory, input().commitments, input().snapshot, settings, now);
  std::vector<Cause> causes(held.verdicts.size());
  std::ranges::transform(held.verdicts, causes.begin(), [](const NodeVerdict& v) { return v.reason.cause; });
  EXPECT_EQ(causes, (std::vector{Cause::Utilized, Cause::Cooldown, Cause::Cooldown, Cause::Cooldown}));
  EXPECT_EQ(held.deadline, now + 9min);

  const ScaleDownPlan due = plan_scale_down(memory, input().commitments, input().snapshot, settings, now + 9min);
  causes.resize(due.starts.size());
  std::ranges::transform(due.starts, causes.begin(), [](const Removal& removal) { return removal.reason.cause; });
  EXPECT_EQ(causes, (std::vector{Cause::Unready, Cause::Empty, Cause::Underused}));
}

}  // namespace
}  // namespace nodetide::test

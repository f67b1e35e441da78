#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {
namespace {

// Fifty nodes, each three quarters full, so that pod churn alone triggers a pass only every three seconds.
class Churn : public testing::Test {
 protected:
  Churn() {
    s.add_group("a", {.max = 60, .size = 50});
    for (int node = 1; node <= 50; ++node) {
      const std::string name = "base-" + std::to_string(node);
      s.deploy_on("a-" + std::to_string(node), name, a_shape(name).cpu(3));
    }
    s.run_for(20s);
  }

  Scenario s;
};

TEST_F(Churn, ANodeThatEmptiesOrFillsIsNoticedAtOnce) {
  s.scale("base-7", 0);
  ASSERT_TRUE(s.run_until([&] { return s.world().objects.list<Pod>(Source::Pods).size() == 49; }));
  s.run_for(300ms);
  EXPECT_EQ(s.decisions(Act::MarkUnneeded, "a-7").size(), 1);
  s.deploy_on("a-7", "back", a_shape("back").cpu(3));
  s.run_for(300ms);
  EXPECT_EQ(s.decisions(Act::KeepNode, "a-7").size(), 1);
}

TEST_F(Churn, RoomThatChurnTakesIsNoticedByTheNextSweep) {
  s.deploy_on("a-7", "small", a_shape("small").cpu(1));
  s.scale("base-7", 0);
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::MarkUnneeded, "a-7").empty(); }, 2min));
  for (int node = 1; node <= 50; ++node) {
    const std::string name = "extra-" + std::to_string(node);
    if (node != 7) s.deploy_on("a-" + std::to_string(node), name, a_shape(name).cpu(0.5));
  }
  s.run_for(6s);
  EXPECT_EQ(s.last_cause(Act::KeepNode, "a-7"), Cause::NoPlaceForPod);
}

TEST_F(Churn, AfterAPauseScaleUpWaitsForTheBacklogAndRemovalsForLonger) {
  s.process().pause(15s, false);
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(15s + 200ms);
  EXPECT_EQ(s.size("a"), 50);
  s.run_for(500ms);
  EXPECT_EQ(s.size("a"), 51);
  EXPECT_TRUE(s.decisions(Act::ResumeRemovals).empty());
  s.run_for(2s);
  EXPECT_EQ(s.decisions(Act::ResumeRemovals).size(), 1);
}

TEST_F(Churn, AfterAPauseScaleUpWaitsWhileEventsKeepComing) {
  // That removals are held for another reason must make no difference.
  s.process().break_watch(Source::Budgets, 0s, 1h);
  s.run_for(1s);
  s.process().pause(15s, false);
  s.run_for(15s);
  for (int pods = 1; pods <= 15; ++pods) {
    s.deploy("web", pods, {.cpu = 3});
    s.run_for(100ms);
  }
  EXPECT_EQ(s.size("a"), 50);
  s.run_for(1s);
  EXPECT_EQ(s.size("a"), 60);
}

TEST(ScaleUpOnly, ScalesUpAndLeavesIdleNodesAndFailedMachinesAlone) {
  Scenario s;
  s.settings().grow_only = true;
  s.add_group("idle", {.size = 1});
  s.add_group("broken", {.boot = Boot::Fails});
  s.add_group("wanted");
  s.resize("broken", 1);
  s.deploy("web", 1, {.group = "wanted"});
  s.run_for(30min);
  EXPECT_EQ(s.group_hosting("web"), "wanted");
  EXPECT_EQ(s.size("broken"), 1);
  ASSERT_TRUE(s.node("idle-1"));
  EXPECT_EQ(s.node("idle-1")->marks, NodeMarks{});
}

}  // namespace
}  // namespace nodetide::test

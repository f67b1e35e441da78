#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

// Groups that behave as a cloud's: no marks, no conditional write, and a delete that lowers the target itself.
namespace nodetide::test {
namespace {

using simulated::TargetWrite;

// Counts the deletes and resizes that leave the process.
void count_writes(Scenario& s, int& writes) {
  s.world().history.listen([&writes](const simulated::Happening& happening) {
    const auto* called = std::get_if<simulated::Called>(&happening);
    if (called != nullptr && std::holds_alternative<TargetWrite>(called->call)) ++writes;
  });
}

bool has_deletion_taint(const Scenario& s, const std::string& node) {
  return s.node(node) && s.node(node)->marks.deletion_taint;
}

TEST(DirectDeletion, TakesExactlyTheIdleMachines) {
  Scenario s;
  s.add_group("pool", {.size = 5, .direct = true});
  s.deploy_on("pool-1", "db", a_shape("db").cpu(3));
  s.run_for(11min);
  EXPECT_EQ(s.nodes("pool"), std::vector<std::string>{"pool-1"});
  EXPECT_EQ(s.size("pool"), 1);
  EXPECT_TRUE(s.decisions(Act::Warn).empty());
}

TEST(DirectDeletion, ALostReplyNeverDeletesTwice) {
  using enum Fate::Kind;
  for (const auto& [kind, sent] : {std::pair(LandsLate, 1), {KillsAfter, 1}, {Hangs, 2}, {Ignored, 2}}) {
    int writes = 0;
    Scenario s;
    count_writes(s, writes);
    s.add_group("pool", {.size = 2, .direct = true});
    s.deploy_on("pool-1", "db", a_shape("db").cpu(3));
    s.next_call<TargetWrite>({.kind = kind, .delay = 60s});
    ASSERT_TRUE(s.run_until([&] { return writes == 1; }));
    s.run_for(59s);
    EXPECT_TRUE(has_deletion_taint(s, "pool-2"));
    s.run_for(30min);
    EXPECT_EQ(s.nodes("pool"), std::vector<std::string>{"pool-1"});
    EXPECT_EQ(s.size("pool"), 1);
    EXPECT_EQ(writes, sent);
  }
}

TEST(DirectDeletion, ANodeStaysTaintedWhileItsDeleteMayLandThoughItsGroupHasLeft) {
  for (const Fate::Kind kind : {Fate::Kind::LandsLate, Fate::Kind::KillsAfter}) {
    int writes = 0;
    Scenario s;
    count_writes(s, writes);
    s.add_group("pool", {.size = 1, .direct = true});
    s.next_call<TargetWrite>({.kind = kind, .delay = 60s});
    ASSERT_TRUE(s.run_until([&] { return writes == 1; }));
    s.change_group("pool", [](GroupSpec& spec) { spec.discovered = false; });
    s.run_for(59s);
    EXPECT_TRUE(has_deletion_taint(s, "pool-1"));
  }
}

TEST(DirectDeletion, AGroupThatLeavesDiscoveryKeepsItsNodeAndRestartsTheUnneededTimer) {
  Scenario s;
  s.add_group("pool", {.size = 1, .direct = true});
  ASSERT_TRUE(s.run_until([&] { return has_deletion_taint(s, "pool-1"); }));
  s.change_group("pool", [](GroupSpec& spec) { spec.discovered = false; });
  s.run_for(10s);
  EXPECT_EQ(s.node("pool-1")->marks, NodeMarks{});
  s.change_group("pool", [](GroupSpec& spec) { spec.discovered = true; });
  s.run_for(9min + 50s);
  EXPECT_FALSE(has_deletion_taint(s, "pool-1"));
  s.run_for(1min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(DirectDeletion, ARollingGroupNeitherScalesDownNorLosesItsSurge) {
  int writes = 0;
  Scenario s;
  count_writes(s, writes);
  s.add_group("pool", {.size = 2, .boot = Boot::NeverJoins, .direct = true});
  s.world().cloud.roll(GroupId("pool"));
  s.run_for(1h);
  EXPECT_EQ(writes, 0);
  EXPECT_EQ(s.world().cloud.read(GroupId("pool")).group.alive(), 3);
}

TEST(DirectResize, NoLargerSizeIsWrittenWhileAnUnansweredOneMayLand) {
  Scenario s;
  s.add_group("pool", {.direct = true});
  s.next_call<TargetWrite>({.kind = Fate::Kind::LandsLate, .delay = 60s});
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(20s);
  s.scale("web", 3);
  s.run_for(35s);
  EXPECT_EQ(s.size("pool"), 0);
  s.run_for(90s);
  EXPECT_EQ(s.size("pool"), 3);
  EXPECT_EQ(s.pending(), 0);
}

TEST(Shortage, FallsBackAtOnceAndDoesNotCountAgainstTheNextAttempt) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("spot", {.priority = 2, .boot = Boot::OutOfStock, .direct = true});
  s.add_group("on-demand", {.priority = 1, .direct = true});
  s.deploy("web", 2, {.cpu = 3});
  s.run_for(10s);
  EXPECT_EQ(s.size("spot"), 0);
  EXPECT_EQ(s.size("on-demand"), 2);
  EXPECT_EQ(s.last_cause(Act::BackOff, "spot"), Cause::OutOfCapacity);
  EXPECT_EQ(s.last_cause(Act::GivenBack, "spot"), Cause::OutOfCapacity);

  s.change_group("spot", [](GroupSpec& spec) { spec.boot = Boot::Joins; });
  s.run_for(6min);
  s.deploy("batch", 1, {.cpu = 3});
  s.run_for(2min);
  EXPECT_EQ(s.group_hosting("batch"), "spot");
  EXPECT_EQ(s.decisions(Act::BackOff).size(), 1U);
}

TEST(Shortage, BacksOffAgainInAGroupThatIsStuckBelowItsMinimum) {
  Scenario s;
  s.add_group("pool", {.min = 1, .boot = Boot::OutOfStock, .direct = true});
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(8min);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 2U);
  EXPECT_EQ(s.decisions(Act::BackOff).size(), 2U);
  EXPECT_EQ(s.size("pool"), 1);
}

}  // namespace
}  // namespace nodetide::test

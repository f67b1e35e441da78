#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

// Room that expendable pods hold, and that the scheduler cannot always take from them.
namespace nodetide::test {
namespace {

TEST(Preemption, APodThatWouldPreemptItsOnlyAffinityPeerGetsANode) {
  Scenario s;
  s.add_group("pool", {.size = 1, .zone = "z1"});
  s.deploy_on("pool-1", "cache", a_shape("cache").cpu(3).priority(-100));
  s.deploy("web", 1, a_shape("web").cpu(2).near("cache", zone_label));
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.size("pool"), 2);
}

TEST(Preemption, AnAffinityPeerOfLowerPriorityIsLostThoughItIsNotExpendable) {
  Scenario s;
  s.add_group("pool", {.size = 1, .zone = "z1"});
  s.deploy_on("pool-1", "cache", a_shape("cache").cpu(1));
  s.deploy_on("pool-1", "filler", a_shape("filler").cpu(2).priority(-100));
  s.deploy("web", 1, a_shape("web").cpu(2).priority(100).near("cache", zone_label));
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.size("pool"), 2);
}

TEST(Preemption, APodThatFitsBesideItsExpendableAffinityPeerProvisionsNothing) {
  Scenario s;
  s.add_group("pool", {.size = 1, .zone = "z1"});
  s.deploy_on("pool-1", "cache", a_shape("cache").cpu(1).priority(-100));
  s.world().scheduler.withhold("default-scheduler", Scheduling::Unschedulable);
  s.deploy("web", 1, a_shape("web").cpu(2).near("cache", zone_label));
  s.run_for(1min);
  EXPECT_EQ(s.pending(), 1);
  EXPECT_TRUE(s.decisions(Act::Grow).empty());
}

TEST(Preemption, AnExpendablePodStuckOnADeadNodeStillCountsForZoneAntiAffinity) {
  Scenario s;
  s.settings().scale_down.enabled = false;
  s.add_group("near", {.size = 2, .zone = "z1"});
  s.add_group("far", {.zone = "z2"});
  s.deploy_on("near-1", "filler", a_shape("filler").cpu(1).priority(-100));
  s.run_for(1min);
  s.world().set_ready(NodeName("near-1"), false);
  s.scale("filler", 0);
  s.deploy("web", 1, a_shape("web").cpu(1).avoids("filler", zone_label));
  s.run_for(4min);
  EXPECT_EQ(s.group_hosting("web"), "far");
}

}  // namespace
}  // namespace nodetide::test

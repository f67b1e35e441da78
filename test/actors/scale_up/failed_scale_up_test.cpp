#include <gtest/gtest.h>

#include <set>

#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {
namespace {

int nodes_provisioned(const Scenario& s, const std::string& group = "") {
  int nodes = 0;
  for (const Decision& decision : s.decisions(Act::Grow, group)) nodes += decision.to - decision.from;
  return nodes;
}

TEST(Balancing, StaysAmongGroupsThatRankAlike) {
  for (const Expander expander : {Expander::Priority, Expander::Price}) {
    Scenario s;
    s.settings().scale_up.expanders = {expander};
    s.settings().balance.enabled = true;
    s.settings().balance.ignored_labels = {"group"};
    for (const std::string name : {"spot-a", "spot-b", "on-demand"}) {
      const bool spot = name.starts_with("spot");
      s.add_group(name, {.priority = spot ? 50 : 10});
      s.change_group(name, [&](GroupSpec& spec) {
        spec.amend = [spot](Group& group) { group.prices.own = Price(spot ? 100'000 : 300'000); };
      });
    }
    s.deploy("web", 6, {.cpu = 3});
    s.run_for(2min);
    EXPECT_EQ(s.size("spot-a"), 3);
    EXPECT_EQ(s.size("spot-b"), 3);
    EXPECT_EQ(s.size("on-demand"), 0);
  }
}

TEST(AffinityTeams, EachGetsANodeThatHoldsAllOfIt) {
  Scenario s;
  s.add_group("pool");
  for (const std::string team : {"red", "blue"}) s.deploy(team, 3, a_shape(team).cpu(1).near(team));
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(nodes_provisioned(s), 2);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
}

TEST(AffinityTeams, APodIsPlannedWhereItsFollowersFitToo) {
  Scenario s;
  s.add_group("snug", {.cpu = 1, .memory_gib = 1});
  s.add_group("roomy", {.cpu = 8, .gpus = 1});
  s.deploy("cache", 3, a_shape("cache").cpu(1).memory_gib(1).avoids("cache"));
  s.deploy("web", 3, a_shape("web").cpu(2).resource(gpu_resource, 1).near("cache").avoids("web"));
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(nodes_provisioned(s, "roomy"), 3);
  EXPECT_EQ(nodes_provisioned(s, "snug"), 0);
}

TEST(AffinityTeams, OneThatNoNodeHoldsGetsWhatItCan) {
  Scenario s;
  s.add_group("pool");
  s.deploy("red", 6, a_shape("red").cpu(1).near("red"));
  s.run_for(30min);
  EXPECT_EQ(s.pending(), 2);
  EXPECT_EQ(nodes_provisioned(s), 1);
}

TEST(AffinityTeams, ALimitThatBarsTheTeamDoesNotBarItsFirstPod) {
  Scenario s;
  s.limits().cores.max = 8;
  s.add_group("snug", {.cpu = 1});
  s.add_group("roomy", {.cpu = 32});
  s.deploy("cache", 1, a_shape("cache").cpu(1));
  s.deploy("web", 1, a_shape("web").cpu(2).near("cache"));
  s.run_for(2min);
  EXPECT_EQ(s.group_hosting("cache"), "snug");
  EXPECT_EQ(s.pending(), 1);
}

TEST(AffinityTeams, AZoneIsChosenThatHoldsAllOfIt) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("a", {.max = 2, .priority = 9, .zone = "a"});
  s.add_group("b", {.priority = 1, .zone = "b"});
  s.deploy("ring", 4, a_shape("ring").cpu(3).near("ring", zone_label));
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(nodes_provisioned(s), 4);
}

TEST(AffinityTeams, AZoneIsChosenThatHasWhatTheFollowersNeed) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("a", {.priority = 9, .zone = "a"});
  s.add_group("b", {.priority = 5, .zone = "b"});
  s.add_group("b-gpu", {.gpus = 1, .priority = 1, .zone = "b", .taint = "gpu=yes:NoSchedule"});
  s.deploy("store", 1, a_shape("store").cpu(3));
  s.deploy("train", 2, a_shape("train").resource(gpu_resource, 1).tolerates("gpu").near("store", zone_label));
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(nodes_provisioned(s), 3);
}

TEST(AffinityTeams, TwoDoNotCountOnTheSameRoomInAZone) {
  for (const int teams : {2, 3}) {
    Scenario s;
    for (const std::string zone : {"a", "b", "c"}) s.add_group(zone, {.max = 2, .zone = zone});
    for (int n = 0; n < teams; ++n) {
      const std::string team = "ring" + std::to_string(n);
      s.deploy(team, 6, a_shape(team).cpu(1).near(team, zone_label));
    }
    s.run_for(3min);
    EXPECT_EQ(s.pending(), 0);
    EXPECT_EQ(nodes_provisioned(s), 2 * teams);
  }
}

TEST(AffinityTeams, TheExpanderChoosesTheZoneWhileThereIsRoom) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("a", {.priority = 1, .zone = "a"});
  s.add_group("b", {.max = 20, .priority = 9, .zone = "b"});
  for (const std::string team : {"red", "blue"}) s.deploy(team, 2, a_shape(team).cpu(3).near(team, zone_label));
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(nodes_provisioned(s, "a"), 0);
}

TEST(AffinityTeams, TheyShareANodeOnlyIfAnyPairingFits) {
  const std::vector<std::pair<std::vector<int>, int>> cases{
      {{5, 3, 6, 2, 7, 4, 4}, 7}, {{4, 3, 2, 4}, 2}, {{5, 2}, 1}, {{2, 2, 2, 2}, 1}};
  for (const auto& [sizes, nodes] : cases) {
    Scenario s;
    s.add_group("pool", {.cpu = 8});
    for (std::size_t n = 0; n < sizes.size(); ++n) {
      const std::string team = "t" + std::to_string(n);
      s.deploy(team, sizes[n], a_shape(team).cpu(1).near(team));
    }
    s.run_for(3min);
    EXPECT_EQ(s.pending(), 0) << nodes;
    EXPECT_EQ(nodes_provisioned(s), nodes);
  }
}

TEST(ZoneSpread, FromZeroProvisionsOnlyWhatTheFinalPlanNeeds) {
  Scenario s;
  for (const std::string zone : {"a", "b", "c"}) s.add_group(zone, {.zone = zone});
  s.deploy("web", 48, a_shape("web").cpu(1).spread(zone_label));
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(nodes_provisioned(s), 12);
}

TEST(ZoneSpread, AFailingZonesRetryProvisionsNothingElsewhere) {
  for (const Boot boot : {Boot::NeverJoins, Boot::Fails}) {
    Scenario s;
    for (const std::string zone : {"a", "b"}) s.add_group(zone, {.size = 1, .zone = zone});
    s.add_group("c", {.size = 1, .boot = boot, .zone = "c"});
    s.deploy("web", 48, a_shape("web").cpu(1).spread(zone_label));
    s.run_for(3h);
    EXPECT_GT(s.decisions(Act::Grow, "c").size(), 2U);
    EXPECT_EQ(nodes_provisioned(s, "a") + nodes_provisioned(s, "b"), 6);
    EXPECT_EQ(s.size("a") + s.size("b"), 4);
    s.change_group("c", [](GroupSpec& spec) { spec.boot = Boot::Joins; });
    EXPECT_TRUE(s.run_until([&] { return s.pending() == 0; }));
  }
}

TEST(TriggeringPods, EachScaleUpNamesPodsOfItsOwn) {
  Scenario s;
  s.add_group("pool", {.max = 20});
  s.run_for(10s);
  // All in one second, and each sorts before the last.
  for (const std::string name : {"z", "y", "x", "w"}) {
    Pod pod = *a_pod(name, a_shape("web").cpu(3)).created(simulated::dawn).build();
    s.world().objects.put(Source::Pods, pod.id(), share(pod));
    s.run_for(2s);
    ASSERT_FALSE(s.decisions(Act::Grow).empty());
    EXPECT_EQ(s.decisions(Act::Grow).back().reason.detail, "for pending pod default/" + name);
  }
}

ShapeBuilder queued_shape() {
  return a_shape("executor").cpu(3).with([](PodShape& shape) { shape.scheduler = "batch"; });
}

TEST(NeverScheduled, NodesAreGivenBackAndProvisionedAgainEverMoreSeldom) {
  Scenario s;
  s.add_group("pool");
  s.add_group("other", {.cpu = 16});
  s.world().scheduler.withhold("batch", Scheduling::Unschedulable);
  s.deploy("executor", 3, queued_shape());
  s.run_for(10min);
  ASSERT_EQ(s.size("pool"), 3);
  ASSERT_TRUE(s.run_until([&] { return s.size("pool") == 0; }, 20min));
  EXPECT_EQ(s.last_cause(Act::DistrustPurchase, "pool"), Cause::NeverScheduled);
  s.restart();
  s.run_for(4min);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
  s.run_for(6h);
  EXPECT_LE(s.decisions(Act::Grow).size(), 6U);
  s.world().scheduler.withhold("batch", std::nullopt);
  EXPECT_TRUE(s.run_until([&] { return s.pending() == 0; }, 2h));
}

TEST(NeverScheduled, ManyQueuesDoNotBackTheGroupOff) {
  Scenario s;
  s.add_group("pool", {.cpu = 64, .min = 2, .size = 2});
  s.world().scheduler.withhold("batch", Scheduling::Unschedulable);
  for (int n = 0; n < 140; ++n) s.deploy("job" + std::to_string(n), 1, queued_shape().cpu(0.1 + 0.002 * n));
  s.run_for(17min);
  ASSERT_GE(s.decisions(Act::DistrustPurchase).size(), 140U);
  EXPECT_TRUE(s.decisions(Act::BackOff).empty());
  s.deploy("web", 3, {.cpu = 40});
  s.run_for(10s);
  EXPECT_EQ(s.size("pool"), 3);
}

TEST(NeverScheduled, ThePauseEndsWhenTheSchedulerTakesSuchAPod) {
  Scenario s;
  s.add_group("pool");
  s.world().scheduler.withhold("batch", Scheduling::Unschedulable);
  s.deploy("executor", 1, queued_shape());
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::DistrustPurchase).empty(); }));
  s.world().scheduler.withhold("batch", std::nullopt);
  s.scale("executor", 3);
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
}

TEST(NeverScheduled, APodThatNoSchedulerLooksAtKeepsNoNode) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.world().scheduler.withhold("batch", Scheduling::Unseen);
  s.deploy("executor", 1, queued_shape());
  s.run_for(20min);
  EXPECT_EQ(s.size("pool"), 1);
  s.run_for(10min);
  EXPECT_EQ(s.size("pool"), 0);
}

}  // namespace
}  // namespace nodetide::test

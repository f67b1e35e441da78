#include <gtest/gtest.h>

#include <algorithm>

#include "test/support/scenario/scenario.hpp"

// Which nodes are removed, and how their pods are protected meanwhile.
namespace nodetide::test {
namespace {

void deploy_slow(Scenario& s, const std::string& name, int replicas, Duration start_time) {
  // Its pods have nowhere to go at first, which must not delay the next check of their nodes.
  s.settings().scale_down.recheck_timeout = 0s;
  s.world().workloads.apply({.id = {"default", name},
                             .shape = *a_shape(name).cpu(0.5).build(),
                             .replicas = replicas,
                             .times = {.start = start_time}});
}

Duration gap_between_evictions(const Scenario& s) {
  const std::vector<Decision> evictions = s.decisions(Act::EvictPod);
  EXPECT_EQ(evictions.size(), 2U);
  return evictions.empty() ? 0s : evictions.back().time - evictions.front().time;
}

TEST(LastReadyReplica, WaitsForOneThatAnotherGroupIsMoving) {
  Scenario s;
  s.add_group("a", {.size = 1});
  s.add_group("b", {.size = 1});
  deploy_slow(s, "web", 2, 1min);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  s.run_for(20min);
  EXPECT_EQ(s.size("a") + s.size("b"), 0);
  EXPECT_GE(gap_between_evictions(s), 1min);
  EXPECT_LT(gap_between_evictions(s), 80s);
}

TEST(LastReadyReplica, CountsOnNoReplicaWhoseNodeIsGone) {
  Scenario s;
  s.add_group("a", {.size = 1});
  s.add_group("b", {.size = 1});
  s.add_group("spot", {.min = 1, .size = 1});
  deploy_slow(s, "web", 3, 1min);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::BeginRemoval).empty(); }));
  s.run_for(4500ms);
  s.world().cloud.lose_node(NodeName("spot-1"));
  s.run_for(30s);
  EXPECT_LE(s.decisions(Act::EvictPod).size(), 1U);
  s.run_for(5min);
  EXPECT_EQ(s.size("a") + s.size("b"), 0);
}

TEST(LastReadyReplica, WaitsWithinOneDrainLongerThanEvictionsAreRetried) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  deploy_slow(s, "web", 2, 4min);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  s.run_for(20min);
  EXPECT_EQ(s.size("pool"), 0);
  EXPECT_GE(gap_between_evictions(s), 4min);
  EXPECT_TRUE(s.decisions(Act::UndoRemoval).empty());
}

TEST(LastReadyReplica, TheWaitHasAnEnd) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 30min;
  s.add_group("pool", {.size = 1});
  deploy_slow(s, "web", 2, 25min);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  s.run_for(45min);
  EXPECT_GE(gap_between_evictions(s), 10min);
  EXPECT_LT(gap_between_evictions(s), 11min);
}

TEST(LastReadyReplica, OutlastsARestart) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.settings().scale_down.unneeded_time = 6min;
  deploy_slow(s, "web", 2, 5min);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::EvictPod).empty(); }));
  s.settings().scale_down.unneeded_time = 1s;
  s.restart();
  s.run_for(20min);
  EXPECT_GE(gap_between_evictions(s), 5min);
}

TEST(LastReadyReplica, CountsOnNoReplicaWhoseEvictionGotNoAnswer) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 5s;
  s.add_group("a", {.size = 1});
  s.add_group("b", {.size = 1});
  deploy_slow(s, "web", 2, 20s);
  s.run_for(1s);
  s.add_group("home", {.min = 1, .size = 1});
  // Both are evicted while they are starting, and turn ready before either answer comes.
  s.next_call<simulated::EvictionWrite>({.kind = Fate::Kind::Hangs});
  s.next_call<simulated::EvictionWrite>({.kind = Fate::Kind::Hangs});
  s.run_for(90s);
  EXPECT_TRUE(s.decisions(Act::EvictPod).empty());
  s.run_for(5min);
  EXPECT_EQ(s.size("a") + s.size("b"), 0);
}

TEST(LastReadyReplica, DoesNotWaitForARemovalWhoseUndoingIsStuck) {
  Scenario s;
  s.add_group("a", {.size = 1});
  s.add_group("b", {.size = 1});
  deploy_slow(s, "web", 2, 10s);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::BeginRemoval, "a").empty(); }));
  s.run_for(2s);
  for (int failure = 0; failure < 1000; ++failure)
    s.next_call<simulated::MarksWrite>({.kind = Fate::Kind::Fails, .failure = CallFailure::Rejected});
  s.world().objects.edit_node(NodeName("a-1"), [](Node& node) { node.scale_down_disabled = true; });
  s.run_for(90s);
  EXPECT_TRUE(s.decisions(Act::BeginRemoval, "b").empty());
  s.run_for(30s);
  EXPECT_FALSE(s.decisions(Act::BeginRemoval, "b").empty());
}

TEST(LastReadyReplica, NodetideItselfIsTheOneThatWaits) {
  Scenario s;
  s.settings().own_pod = {"default", "web-1"};
  s.add_group("pool", {.size = 1});
  deploy_slow(s, "web", 2, 10s);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  s.run_for(12min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(LastReadyReplica, ItsWaitDoesNotProlongARefusedEviction) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  deploy_slow(s, "web", 2, 10s);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  for (int refusal = 0; refusal < 1000; ++refusal)
    s.next_call<simulated::EvictionWrite>({.kind = Fate::Kind::Fails, .failure = CallFailure::Rejected});
  s.run_for(13min);
  EXPECT_EQ(s.last_cause(Act::UndoRemoval), Cause::EvictionRefused);
}

TEST(DoNotDisrupt, ProtectsAPodADaemonSetPodAndANode) {
  const auto forever = [](PodShape& shape) { shape.do_not_disrupt = 0s; };
  Scenario s;
  s.add_group("pool", {.size = 4});
  s.add_group("agents", {.size = 1});
  s.deploy_on("pool-1", "big", a_shape("big").cpu(2.5));
  s.deploy_on("pool-2", "precious", a_shape("precious").cpu(0.1).priority(-100).with(forever));
  s.deploy("agent", 1, a_shape("agent").daemon().selects("group", "agents").with(forever));
  s.world().objects.edit_node(NodeName("pool-3"), [](Node& node) { node.do_not_disrupt = true; });
  s.run_for(1h);
  EXPECT_EQ(s.nodes("pool"), (std::vector<std::string>{"pool-1", "pool-2", "pool-3"}));
  EXPECT_EQ(s.size("agents"), 1);
}

TEST(DoNotDisrupt, ADurationCountsFromThePodsStart) {
  Scenario s;
  s.add_group("home", {.min = 1, .size = 1});
  s.add_group("pool", {.size = 1});
  s.deploy_on("pool-1", "job", a_shape("job").cpu(0.1).with([](PodShape& shape) { shape.do_not_disrupt = 1h; }));
  s.run_for(69min);
  EXPECT_EQ(s.size("pool"), 1);
  s.run_for(3min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(UndoneRemoval, APodThatToleratesEveryTaintIsNotEvictedAgainAndAgain) {
  Scenario s;
  s.add_group("pool", {.min = 1, .size = 2});
  s.deploy_on("pool-1", "web", a_shape("web").cpu(3));
  s.deploy_on("pool-2", "operator", a_shape("operator").cpu(0.1).selects("group", "pool").tolerates());
  s.run_for(12min);
  EXPECT_EQ(s.decisions(Act::EvictPod).size(), 1U);
  EXPECT_EQ(s.last_cause(Act::UndoRemoval), Cause::NodeOccupied);
  s.run_for(24h);
  EXPECT_LE(s.decisions(Act::EvictPod).size(), 7U);
}

TEST(UndoneRemoval, ADrainThatLosesItsPlacesIsNotRepeatedAtOnce) {
  Scenario s;
  s.settings().scale_down.delay_after_failure = s.settings().scale_down.recheck_timeout = 0s;
  s.add_group("pool", {.size = 1});
  deploy_slow(s, "web", 2, 1min);
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::EvictPod).empty(); }));
  s.run_for(10s);
  s.cordon("home-1");
  s.run_for(10s);
  ASSERT_EQ(s.last_cause(Act::UndoRemoval), Cause::NoPlaceForPod);
  s.world().set_cordon(NodeName("home-1"), false);
  s.run_for(25min);
  EXPECT_EQ(s.size("pool"), 1);
  s.run_for(10min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(UndoneRemoval, DoesNotFollowFromALowerSizeThatShowsBeforeItsMark) {
  Scenario s;
  s.add_group("home", {.size = 2});
  s.deploy_on("home-1", "db", a_shape("db").cpu(2.5));
  s.run_for(2s);
  s.add_group("other", {.size = 1});
  s.deploy_on("other-1", "web", a_shape("web").cpu(1));
  ASSERT_TRUE(s.run_until([&] { return s.size("home") == 1; }));
  // The size and the machines come from different watches, and either may lag.
  s.change_group("home", [](GroupSpec& spec) {
    spec.amend = [](Group& group) {
      for (Machine& machine : group.machines) machine.mark = machine.deleting ? machine.mark : Mark::None;
    };
  });
  s.run_for(1min);
  EXPECT_TRUE(s.decisions(Act::UndoRemoval).empty());
  EXPECT_EQ(s.size("other"), 0);
}

TEST(UndoneRemoval, StartsACooldownOnceItHasEvicted) {
  Scenario s;
  s.settings().scale_down.delay_after_failure = 1h;
  s.add_group("home", {.min = 1, .size = 1});
  s.add_group("pool", {.size = 2});
  s.deploy_on("pool-2", "busy", a_shape("busy").cpu(3));
  s.world().workloads.apply({.id = {"default", "slow"},
                             .shape = *a_shape("slow").cpu(0.1).build(),
                             .times = {.stop = 25s},
                             .node = NodeName("pool-1"),
                             .binds_once = true});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::EvictPod).empty(); }));
  s.world().objects.edit_node(NodeName("pool-1"), [](Node& node) { node.scale_down_disabled = true; });
  s.scale("busy", 0);
  s.run_for(55min);
  EXPECT_EQ(s.size("pool"), 2);
  s.run_for(10min);
  EXPECT_EQ(s.size("pool"), 1);
}

TEST(PodsThatSeekEachOther, AreNotMovedWhereTheirSpreadWouldHoldThemBack) {
  Scenario s;
  s.add_group("pool", {.size = 1, .zone = "a"});
  s.deploy("web", 2, a_shape("web").cpu(0.25).near("web", zone_label).spread(zone_label));
  s.run_for(5s);
  s.add_group("home", {.min = 1, .size = 1, .zone = "a"});
  s.add_group("other", {.min = 1, .size = 1, .zone = "b"});
  s.run_for(30min);
  EXPECT_TRUE(s.decisions(Act::EvictPod).empty());
  EXPECT_EQ(s.pending(), 0);
}

TEST(RemovalOrder, TheMoreExpensiveNodeGoesWhateverItsName) {
  for (const auto& [dear, cheap] : {std::pair("a", "b"), {"b", "a"}}) {
    Scenario s;
    for (const auto& [name, price] : {std::pair(dear, 200'000), {cheap, 60'000}}) {
      s.add_group(name, {.size = 1});
      s.change_group(name, [own = Price(price)](GroupSpec& spec) {
        spec.amend = [own](Group& group) { group.prices.own = own; };
      });
    }
    s.deploy("web", 2, {.cpu = 0.9});
    s.run_for(1h);
    EXPECT_EQ(s.size(dear), 0);
    EXPECT_EQ(s.size(cheap), 1);
  }
}

TEST(RemovalOrder, TheLessPreferredNodeGoesWhateverItsName) {
  for (const auto& [fallback, preferred] : {std::pair("a", "b"), {"b", "a"}}) {
    Scenario s;
    s.settings().scale_up.expanders = {Expander::Priority};
    s.add_group(fallback, {.size = 1, .priority = 1});
    s.add_group(preferred, {.size = 1, .priority = 2});
    s.deploy("web", 2, {.cpu = 0.9});
    s.run_for(1h);
    EXPECT_EQ(s.size(fallback), 0);
    EXPECT_EQ(s.size(preferred), 1);
  }
}

TEST(RemovalOrder, SimilarGroupsStayBalanced) {
  Scenario s;
  s.settings().balance.ignored_labels = {"group"};
  for (const char* zone : {"a", "b", "c"}) s.add_group(zone, {.size = 4, .zone = zone});
  s.deploy("web", 12, {.cpu = 1.5});
  s.run_for(2h);
  for (const char* zone : {"a", "b", "c"}) EXPECT_EQ(s.size(zone), 2) << zone;
}

TEST(Binding, ANodeStaysWhileAVolumeIsMadeForItsPod) {
  Scenario s;
  s.add_group("home", {.min = 1, .size = 1});
  s.add_group("pool", {.size = 1});
  const ObjectName claim{"default", "data"};
  s.world().objects.put(Source::Claims, claim, share(Claim{.id = claim, .selected_node = NodeName("pool-1")}));
  s.deploy("db", 1, a_shape("db").cpu(1).claim("data"));
  s.run_for(30min);
  ASSERT_EQ(s.pending(), 1);
  EXPECT_EQ(s.size("pool"), 1);
}

TEST(DryRun, AdvisesEveryRemovalThatABudgetWouldOnlyPace) {
  Scenario s;
  s.settings().dry_run = true;
  s.settings().own_node = NodeName("pool-2");
  s.add_group("home", {.min = 1, .size = 1});
  s.add_group("pool", {.size = 5});
  s.deploy("web", 6, {.cpu = 0.5});
  s.add_budget("web", 1);
  s.run_for(1h);
  EXPECT_EQ(s.decisions(Act::BeginRemoval).size(), 5U);
}

}  // namespace
}  // namespace nodetide::test

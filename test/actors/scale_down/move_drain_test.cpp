#include "test/actors/scale_down/move_scenario.hpp"

namespace nodetide::test {
namespace {

// Six nodes with four slow replicas each, which one large node holds for less.
void add_six_for_one(MoveScenario& s) {
  s.consolidate();
  s.add_priced("small", 0.2, {.cpu = 4, .size = 6});
  s.add_priced("big", 0.7, {.cpu = 24, .memory_gib = 96});
  s.world().workloads.apply(
      {.id = {"default", "web"}, .shape = *a_shape("web").cpu(0.95).build(), .replicas = 24, .times = {.start = 1min}});
}

TEST(MoveDrain, ItsNodesTakeTurnsUnderOneDisruptionBudget) {
  MoveScenario s;
  add_six_for_one(s);
  s.add_budget("web", 1);
  s.run_for(3h);
  EXPECT_EQ(s.bought, (Bought{{"big", 1}}));
  EXPECT_EQ(s.evicted.size(), 24U);
  EXPECT_EQ(s.size("small"), 0);
}

TEST(MoveDrain, ANewLeaderFinishesOneThatIsHalfDone) {
  MoveScenario s;
  add_six_for_one(s);
  ASSERT_TRUE(s.run_until([&] { return s.nodes("small").size() <= 3; }));
  ASSERT_GT(s.size("small"), 0);
  s.restart();
  s.run_for(2h);
  EXPECT_EQ(s.bought, (Bought{{"big", 1}}));
  EXPECT_EQ(s.evicted.size(), 24U);
}

TEST(MoveDrain, MovesOfSeveralGroupsKeepThreeQuartersOfAWorkloadReady) {
  MoveScenario s;
  for (const char* name : {"old-a", "old-b", "old-c", "old-d"}) s.add_group(name, {.size = 1});
  s.add_group("new");
  s.world().workloads.apply(
      {.id = {"default", "web"}, .shape = *a_shape("web").cpu(1.9).build(), .replicas = 8, .times = {.start = 1min}});
  s.run_for(2min);
  s.set_rule("old-*", "retire: true");
  std::ptrdiff_t fewest = 8;
  EXPECT_TRUE(s.run_until([&] {
    const auto serves = [](const Shared<Pod>& pod) { return pod->ready && !pod->deleted; };
    fewest = std::min(fewest, std::ranges::count_if(s.world().objects.list<Pod>(Source::Pods), serves));
    return s.evicted.size() == 8;
  }));
  EXPECT_EQ(fewest, 6);
}

TEST(MoveDrain, AStuckRolloutKeepsTheLastPodThatWorks) {
  MoveScenario s;
  s.settings().drain.surge_before_evict = true;
  s.add_group("pool", {.min = 1, .size = 2});
  s.deploy_on("pool-2", "busy", a_shape("busy").cpu(3));
  simulated::Workload lone{.id = {"default", "lone"},
                           .shape = *a_shape("lone").cpu(0.1).build(),
                           .node = NodeName("pool-1"),
                           .binds_once = true,
                           .deployment = Deployment{}};
  s.world().workloads.apply(lone);
  s.run_for(1min);
  lone.times.start = 24h;
  s.world().workloads.apply(lone);
  ASSERT_TRUE(s.run_until([&] { return s.restarts == 1; }));
  s.run_for(9min);
  lone.deployment = Deployment{.cannot_surge = Impediment("its rollout is stuck")};
  s.world().workloads.apply(lone);
  s.run_for(2h);
  EXPECT_TRUE(s.evicted.empty());
  EXPECT_THAT(s.verdict("pool-1"), testing::HasSubstr("SuccessorNotReady"));
}

TEST(Rotation, ReachesEveryNodeOfAGroupWhoseCloudKeepsZonesLevel) {
  for (const int size : {3, 4}) {
    MoveScenario s;
    s.add_group("pool", {.min = size, .direct = true});
    s.change_group("pool", [](GroupSpec& spec) { spec.rebalanced_zones = {"a", "b", "c"}; });
    s.resize("pool", size);
    s.deploy("web", size, {.cpu = 3});
    s.set_rule("pool", "options: {max-node-age: 5h}");
    s.run_for(1h);
    const std::vector<std::string> old = s.nodes("pool");
    s.run_for(7h);
    for (const std::string& node : old) EXPECT_FALSE(s.node(node)) << node;
    EXPECT_EQ(s.size("pool"), size);
    EXPECT_TRUE(s.decisions(Act::UndoRemoval).empty());
  }
}

TEST(Rotation, StartsNoCooldownThatWouldHoldOtherRemovals) {
  MoveScenario s;
  s.settings().scale_down.delay_after_add = 24h;
  s.add_group("pool", {.size = 1});
  s.deploy("web", 1, {.cpu = 3});
  s.add_group("new");
  s.run_for(1min);
  s.set_rule("pool", "retire: true");
  ASSERT_TRUE(s.run_until([&] { return s.group_hosting("web") == "new"; }));
  s.scale("web", 0);
  EXPECT_TRUE(s.run_until([&] { return s.size("new") == 0; }));
}

}  // namespace

}  // namespace nodetide::test

#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {
namespace {

// Far longer than any timer that holds a removal by default.
constexpr Duration ages = 50min;

// One node that stays and has room, and one lightly used node in a group of its own.
void add_home_and_pool(Scenario& s, const ShapeBuilder& tenant) {
  s.add_group("home", {.min = 1, .max = 1, .size = 1});
  s.add_group("pool", {.size = 1});
  s.deploy_on("pool-1", "tenant", tenant);
}

TEST(ScaleDown, EachKindOfPodThatMustStayKeepsItsNode) {
  using Change = std::function<void(PodShape&)>;
  const std::vector<std::tuple<std::string, Change, bool>> cases{
      {"ordinary", [](PodShape&) {}, false},
      {"bare", [](PodShape& p) { p.owner = {}; }, true},
      {"not safe to evict", [](PodShape& p) { p.safe_to_evict = SafeToEvict::No; }, true},
      {"on completion", [](PodShape& p) { p.safe_to_evict = SafeToEvict::OnCompletion; }, true},
      {"local storage", [](PodShape& p) { p.local_volume = "scratch"; }, true},
      {"released storage", [](PodShape& p) { p.local_volume = "scratch", p.safe_to_evict = SafeToEvict::Yes; }, false},
      {"not understood", [](PodShape& p) { p.unsupported = Impediment("it has DRA claims"); }, true},
      {"fits nowhere else", [](PodShape& p) { p.node_selector["group"] = "pool"; }, true},
      {"expendable", [](PodShape& p) { p.node_selector["group"] = "pool", p.priority = -100; }, false}};
  for (const auto& [name, change, kept] : cases) {
    Scenario s;
    add_home_and_pool(s, a_shape("tenant").cpu(0.5).with(change));
    s.run_for(ages);
    EXPECT_EQ(s.size("pool"), kept ? 1 : 0) << name;
    EXPECT_EQ(s.decisions(Act::BeginRemoval).empty(), kept) << name;
  }
}

TEST(ScaleDown, ASystemPodHoldsItsNodeForAnHour) {
  Scenario s;
  add_home_and_pool(s, a_shape("tenant").cpu(0.5).namespace_name("kube-system"));
  s.run_for(69min);
  EXPECT_EQ(s.size("pool"), 1);
  s.run_for(2min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(ScaleDown, ASpentBudgetKeepsTheNode) {
  Scenario s;
  add_home_and_pool(s, a_shape("tenant").cpu(0.5));
  s.add_budget("tenant", 0);
  s.run_for(ages);
  EXPECT_TRUE(s.decisions(Act::BeginRemoval).empty());
}

TEST(ScaleDown, RoomIsPromisedOnlyOnce) {
  Scenario s;
  s.settings().scale_down.drains.limit = 10;
  s.add_group("pool", {.size = 3});
  for (const std::string n : {"1", "2", "3"}) s.deploy_on("pool-" + n, "app" + n, a_shape("app" + n).cpu(1.9));
  s.run_for(ages);
  EXPECT_EQ(s.size("pool"), 2);
  EXPECT_TRUE(s.decisions(Act::Grow).empty());
}

TEST(ScaleDown, AnUnreadyNodeHasItsOwnTimer) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.world().set_ready(NodeName("pool-1"), false);
  s.run_for(19min);
  EXPECT_EQ(s.size("pool"), 1);
  s.run_for(2min);
  EXPECT_EQ(s.last_cause(Act::RemoveNode), Cause::Unready);
}

TEST(ScaleDown, TheClusterMinimumHolds) {
  Scenario s;
  s.limits().cores.min = 8;
  s.add_group("pool", {.size = 5});
  s.run_for(ages);
  EXPECT_EQ(s.size("pool"), 2);
}

TEST(ScaleDown, ItsOwnNodeGoesLast) {
  Scenario s;
  s.settings().own_node = NodeName("pool-1");
  s.add_group("pool", {.size = 3});
  s.run_for(ages);
  const std::vector<Decision> removed = s.decisions(Act::RemoveNode);
  ASSERT_EQ(removed.size(), 3U);
  EXPECT_GE(s.decisions(Act::BeginRemoval, "pool-1").front().time, removed[1].time);
}

TEST(ScaleDown, PodsAreEvictedInAscendingPriorityBands) {
  Scenario s;
  s.settings().drain.bands = {{0, 60s}, {1000, 20s}};
  s.settings().drain.staged = true;
  add_home_and_pool(s, a_shape("tenant").cpu(0.5).priority(2000));
  s.deploy_on("pool-1", "minor", a_shape("minor").cpu(0.5));
  s.run_for(ages);
  const std::vector<Decision> evictions = s.decisions(Act::EvictPod);
  ASSERT_EQ(evictions.size(), 2U);
  EXPECT_EQ(evictions[0].pods.front().id.name, "minor-1");
  EXPECT_GT(evictions[1].time, evictions[0].time);
}

TEST(Cooldowns, BelongToTheGroupUnlessTheUserSaysOtherwise) {
  for (const bool per_group : {true, false}) {
    Scenario s;
    s.settings().scale_down.delays_per_group = per_group;
    s.add_group("idle", {.size = 1});
    s.add_group("busy");
    s.run_for(9min);
    s.deploy("web", 1, {.group = "busy"});
    s.run_for(2min);
    EXPECT_EQ(s.size("idle"), per_group ? 0 : 1);
    s.run_for(9min);
    EXPECT_EQ(s.size("idle"), 0) << "a cooldown does not reset idle time";
  }
}

TEST(Cooldowns, SurviveARestartAndSoDoesIdleTime) {
  Scenario s;
  s.settings().scale_down.delay_after_add = 30min;
  s.add_group("grown");
  s.add_group("idle", {.size = 1});
  s.deploy("web", 1, {.group = "grown"});
  s.run_for(2min);
  s.scale("web", 0);
  for (int restart = 0; restart < 5; ++restart) {
    s.run_for(4min);
    s.restart();
  }
  EXPECT_EQ(s.size("idle"), 0);
  s.run_for(7min);
  EXPECT_EQ(s.size("grown"), 1);
  s.run_for(2min);
  EXPECT_EQ(s.size("grown"), 0);
}

TEST(Cooldowns, BeginInFullWhenNothingCanBeSaved) {
  Scenario s;
  s.settings().report.write_status = false;
  s.settings().scale_down.delay_after_add = 30min;
  s.add_group("pool", {.size = 1});
  s.run_for(29min);
  EXPECT_EQ(s.size("pool"), 1);
  s.run_for(2min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(Caution, AnUnhealthyClusterStopsRemovalsButNotScaleUp) {
  Scenario s;
  s.add_group("sick", {.size = 5});
  s.add_group("idle", {.size = 1});
  s.add_group("well");
  for (const std::string& node : s.nodes("sick")) s.world().set_ready(NodeName(node), false);
  s.deploy("web", 1, {.group = "well"});
  s.run_for(ages);
  EXPECT_EQ(s.group_hosting("web"), "well");
  EXPECT_TRUE(s.decisions(Act::BeginRemoval).empty());
  EXPECT_EQ(s.last_cause(Act::HoldRemovals), Cause::ClusterUnhealthy);
}

TEST(Caution, AStaleWatchHoldsRemovals) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.run_for(5min);
  s.process().break_watch(Source::Budgets, 1s, 20min);
  s.run_for(19min);
  EXPECT_TRUE(s.decisions(Act::BeginRemoval).empty());
  s.run_for(3min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(Undo, LiftsItsOwnCordonAndLeavesAPersons) {
  Scenario s;
  s.settings().drain.delay_after_taint = 5min;
  s.add_group("pool", {.size = 2});
  s.cordon("pool-2");
  s.run_for(11min);
  ASSERT_TRUE(s.node("pool-1")->marks.cordoned);
  s.settings().scale_down.enabled = false;
  s.restart();
  s.run_for(1min);
  EXPECT_EQ(s.node("pool-1")->marks, NodeMarks{});
  EXPECT_EQ(s.node("pool-2")->marks, NodeMarks{.cordoned = true});
}

TEST(Undo, PicksUpWhatUpstreamLeftBehind) {
  Scenario s;
  s.add_group("pool", {.min = 1, .size = 1});
  s.world().leave_upstream_marks(NodeName("pool-1"));
  s.run_for(1min);
  EXPECT_EQ(s.node("pool-1")->marks, NodeMarks{});
}

TEST(Undo, AGroupThatLeavesDiscoveryGetsItsNodeBackAndANewTimer) {
  Scenario s;
  s.settings().drain.delay_after_taint = 1min;
  s.add_group("pool", {.size = 1});
  s.run_for(10min + 30s);
  ASSERT_TRUE(s.node("pool-1")->marks.deletion_taint);
  s.change_group("pool", [](GroupSpec& spec) { spec.discovered = false; });
  s.run_for(1min);
  EXPECT_EQ(s.node("pool-1")->marks, NodeMarks{});
  s.change_group("pool", [](GroupSpec& spec) { spec.discovered = true; });
  s.run_for(9min);
  EXPECT_EQ(s.decisions(Act::BeginRemoval).size(), 1U);
  s.run_for(3min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(Undo, PinnedReplicasAreRetriedReportedAndLeftAlone) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.change_group("pool", [](GroupSpec& spec) { spec.pinned = 1; });
  s.run_for(12min);
  EXPECT_EQ(s.last_cause(Act::UndoRemoval), Cause::ShrinkDidNotStick);
  EXPECT_FALSE(s.node("pool-1")->marks.deletion_taint);
  EXPECT_EQ(s.world().cloud.read(GroupId("pool")).group.marked(), 0);
}

TEST(Undo, ASizeThatIsRestoredAfterTheMachineWentIsReported) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::RemoveNode).empty(); }));
  s.resize("pool", 1);
  s.run_for(1s);
  EXPECT_EQ(s.last_cause(Act::Warn), Cause::ShrinkDidNotStick);
}

TEST(Caution, AnEnormousIdleTimeMeansNever) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.change_group("pool", [](GroupSpec& spec) { spec.options.unneeded_time = Duration::max(); });
  s.run_for(ages);
  EXPECT_EQ(s.size("pool"), 1);
}

TEST(Caution, AMachineWithoutItsNodeDoesNotCountTowardsTheMinimum) {
  Scenario s;
  s.add_group("pool", {.min = 1, .size = 2});
  s.run_for(10s);
  s.world().objects.erase(Source::Nodes, {"", "pool-2"});
  s.run_for(ages);
  EXPECT_TRUE(s.node("pool-1"));
}

TEST(Caution, ANodeThatTwoMachinesClaimBelongsToTheFirst) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.run_for(10s);
  Group twin = s.world().cloud.read(GroupId("pool")).group;
  twin.id = GroupId("twin");
  s.world().objects.put(Source::Groups, {"", "twin"}, share(twin));
  s.run_for(ages);
  ASSERT_EQ(s.decisions(Act::BeginRemoval).size(), 1U);
  EXPECT_EQ(s.decisions(Act::BeginRemoval).front().group, GroupId("pool"));
}

TEST(ChosenMachine, AMachineThatAPersonMarkedIsNeverTakenInsteadOfTheChosenOne) {
  Scenario s;
  s.add_group("pool", {.size = 2});
  s.deploy_on("pool-1", "db", a_shape("db").cpu(3));
  const MachineId busy = s.world().cloud.read(GroupId("pool")).group.machines.front().id;
  s.world().cloud.set_mark(GroupId("pool"), busy, Mark::Foreign);
  s.run_for(ages);
  EXPECT_EQ(s.size("pool"), 2);
}

TEST(ChosenMachine, ADecrementThatLandsLateTakesTheChosenMachineAndNoOther) {
  for (const Fate::Kind kind :
       {Fate::Kind::LandsLate, Fate::Kind::KillsAfter, Fate::Kind::KillsBefore, Fate::Kind::Ignored}) {
    Scenario s;
    s.add_group("pool", {.size = 2});
    s.deploy_on("pool-1", "db", a_shape("db").cpu(3));
    s.next_call<simulated::TargetWrite>({.kind = kind, .delay = 50s});
    s.run_for(ages);
    EXPECT_EQ(s.nodes("pool"), std::vector<std::string>{"pool-1"});
    EXPECT_EQ(s.size("pool"), 1);
  }
}

TEST(Supervision, EachActorIsRestartedAndTheWorkGetsDone) {
  for (const Role role : {Role::Cluster, Role::ScaleUp, Role::ScaleDown, Role::Group, Role::Actuator, Role::Reporter}) {
    Scenario s;
    s.add_group("idle", {.size = 1});
    s.add_group("busy");
    s.run_for(10min + 2s);
    s.process().crash_actor([role](const Address& address) { return address.role == role; });
    s.deploy("web", 2, {.cpu = 3, .group = "busy"});
    s.run_for(ages);
    EXPECT_EQ(s.decisions(Act::RestartActor).size(), 1U) << name_of(role);
    EXPECT_EQ(s.size("idle"), 0) << name_of(role);
    EXPECT_EQ(s.size("busy"), 2) << name_of(role);
  }
}

}  // namespace
}  // namespace nodetide::test

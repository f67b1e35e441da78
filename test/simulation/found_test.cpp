#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

// Bugs found by random seeds, each reduced to a minimal scenario. The invariant checker runs on them too.
namespace nodetide::test {
namespace {

void crash(Scenario& s, Role role) {
  s.process().crash_actor([role](const Address& actor) { return actor.role == role; });
}

bool is_tainted(const Scenario& s, const std::string& node) {
  return s.node(node) && s.node(node)->marks.deletion_taint;
}

TEST(Found, ATaintIsNotRetriedOnceItsPlannerHasCrashed) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 11s;
  s.add_group("a", {.size = 1});
  s.run_for(5s);
  s.next_call<simulated::MarksWrite>({.kind = Fate::Kind::Ignored});
  s.run_for(6500ms);
  ASSERT_EQ(s.decisions(Act::BeginRemoval).size(), 1);
  crash(s, Role::ScaleDown);
  s.process().break_watch(Source::Pods, 0s, 1min);
  EXPECT_FALSE(s.run_until([&] { return is_tainted(s, "a-1"); }, 50s));
}

TEST(Found, NoDrainStartsWhileTheClusterActorHasLostItsCache) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 10s;
  s.add_group("a", {.size = 2});
  s.deploy_on("a-1", "small", a_shape("small").cpu(1));
  s.deploy_on("a-2", "large", a_shape("large").cpu(2.5));
  ASSERT_TRUE(s.run_until([&] { return is_tainted(s, "a-1"); }));
  s.run_for(200ms);
  crash(s, Role::Cluster);
  s.process().break_watch(Source::Pods, 0s, 1min);
  s.run_for(50s);
  EXPECT_EQ(s.decisions(Act::EvictPod).size(), 0);
}

TEST(Found, NoDeletionIsRetriedWhileTheClusterActorHasLostItsCache) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 10s;
  s.add_group("a", {.size = 1});
  s.next_call<simulated::TargetWrite>({.kind = Fate::Kind::Fails});
  ASSERT_TRUE(s.run_until([&] { return s.world().cloud.read(GroupId("a")).group.marked() == 1; }));
  s.run_for(200ms);
  crash(s, Role::Cluster);
  s.process().break_watch(Source::Pods, 0s, 1min);
  s.run_for(50s);
  EXPECT_EQ(s.size("a"), 1);
  s.run_for(5min);
  EXPECT_EQ(s.size("a"), 0);
}

TEST(Found, ANodeThatOutlastsItsMachineInTheViewIsNoInterruptedRemoval) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 10s;
  s.add_group("a", {.size = 1});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::RemoveNode).empty(); }));
  s.run_for(1s);
  s.process().break_watch(Source::Nodes, 30s, 1s);
  s.run_for(2min);
  EXPECT_EQ(s.decisions(Act::UndoRemoval).size(), 0);
}

TEST(Found, APredecessorsLateUnmarkingCannotLandBeforeTheTargetFalls) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 10s;
  s.add_group("a", {.size = 2});
  s.deploy_on("a-1", "db", a_shape("db").cpu(3));
  // The scale-down fails until it is given up, and the process dies while it clears the deletion mark.
  for (int attempt = 0; attempt < 3; ++attempt) s.next_call<simulated::TargetWrite>({.kind = Fate::Kind::Fails});
  s.next_call<simulated::MarkWrite>({});
  s.next_call<simulated::MarkWrite>({.kind = Fate::Kind::KillsAfter, .delay = 10s});
  s.next_call<simulated::TargetWrite>({.kind = Fate::Kind::LandsLate, .delay = 20s});
  s.run_for(10min);
  EXPECT_EQ(s.nodes("a"), std::vector<std::string>{"a-1"});
}

TEST(Found, APredecessorsLateUntaintingCannotLandBeforeTheTargetFalls) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 10s;
  s.add_group("a", {.size = 2});
  s.deploy_on("a-1", "db", a_shape("db").cpu(3));
  ASSERT_TRUE(s.run_until([&] { return is_tainted(s, "a-2"); }));
  // One process dies as it marks the machine, and the next as it lifts the taint. The third finds both in place.
  s.process().plan_restart(2s);
  s.next_call<simulated::MarkWrite>({.kind = Fate::Kind::KillsAfter, .delay = 3s});
  s.next_call<simulated::MarksWrite>({.kind = Fate::Kind::KillsAfter, .delay = 15s});
  s.next_call<simulated::TargetWrite>({.kind = Fate::Kind::LandsLate, .delay = 25s});
  s.run_for(10min);
  EXPECT_EQ(s.nodes("a"), std::vector<std::string>{"a-1"});
}

TEST(Found, APredecessorsLateMarkCannotTakeTheTurnOfAnotherMachine) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 10s;
  s.add_group("a", {.size = 2});
  s.deploy_on("a-2", "job", a_shape("job").cpu(3));
  s.next_call<simulated::MarkWrite>({.kind = Fate::Kind::KillsAfter, .delay = 40s});
  s.next_call<simulated::TargetWrite>({.kind = Fate::Kind::LandsLate, .delay = 30s});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::UndoRemoval).empty(); }));
  s.deploy_on("a-1", "db", a_shape("db").cpu(3));
  s.scale("job", 0);
  s.run_for(10min);
  EXPECT_EQ(s.nodes("a"), std::vector<std::string>{"a-1"});
}

TEST(Found, AFailedMachineThatCannotBeGivenBackCountsAgainstLimits) {
  Scenario s;
  s.limits().max_nodes = 2;
  s.add_group("broken", {.min = 1, .boot = Boot::Fails});
  s.add_group("other");
  s.resize("broken", 1);
  s.deploy("web", 1, {.group = "other"});
  s.run_for(5min);
  EXPECT_EQ(s.size("other"), 0);
}

TEST(Found, ARestartedReporterIsToldTheReasonsAgain) {
  Scenario s;
  Shared<Overview> overview;
  s.world().history.listen([&](const simulated::Happening& happening) {
    const auto* issued = std::get_if<simulated::Issued>(&happening);
    const auto* publish = issued != nullptr ? std::get_if<Publish>(&issued->command->action) : nullptr;
    if (publish != nullptr) overview = publish->overview;
  });
  s.add_group("a");
  s.deploy("huge", 1, {.cpu = 64});
  s.run_for(1min);
  crash(s, Role::Reporter);
  s.run_for(1min);
  ASSERT_EQ(s.decisions(Act::RestartActor).size(), 1);
  EXPECT_EQ(overview->pods->size(), 1);
  EXPECT_EQ(overview->nodes->size(), 1);
}

TEST(Found, AnUnneededNodeIsDrainedToThePlacesThatMadeItUnneeded) {
  Scenario s;
  s.add_group("a", {.cpu = 8, .size = 1});
  s.add_group("b", {.size = 3});
  s.deploy_on("b-1", "stays", a_shape("stays").cpu(1.75).selects("group", "b"));
  for (const std::string node : {"b-2", "b-3"}) s.deploy_on(node, node, a_shape(node).cpu(3));
  // In name order, the first two would take the only room that holds the third.
  for (const std::string name : {"first", "second"}) s.deploy_on("a-1", name, a_shape(name).cpu(1).priority(10));
  s.deploy_on("a-1", "third", a_shape("third").cpu(1.5));
  s.run_for(11min);
  EXPECT_EQ(s.decisions(Act::MarkUnneeded, "a-1").size(), 1);
  EXPECT_EQ(s.decisions(Act::BeginRemoval, "a-1").size(), 1);
}

TEST(Found, ADrainThatEndsInAScaleUpIsNotRepeatedAtOnce) {
  Scenario s;
  s.settings().scale_down.unneeded_time = s.settings().scale_down.delay_after_add = 1min;
  s.add_group("a", {.size = 3});
  // There is room for both, but the scheduler gives the small pod the only place that holds the large one.
  s.deploy_on("a-2", "stays", a_shape("stays").cpu(2.5).with([](PodShape& p) { p.safe_to_evict = SafeToEvict::No; }));
  s.deploy_on("a-1", "full", a_shape("full").cpu(3.5));
  s.deploy_on("a-3", "small", a_shape("small").cpu(0.5).priority(10).with([](PodShape& p) { p.may_preempt = false; }));
  s.deploy_on("a-3", "large", a_shape("large").cpu(1.5));
  ASSERT_TRUE(s.run_until([&] { return s.node("a-4") && s.pending() == 0; }, 5min));
  s.scale("small", 0);
  s.run_for(3min);
  EXPECT_EQ(s.decisions(Act::BeginRemoval, "a-4").size(), 0);
  s.run_for(3min);
  EXPECT_EQ(s.nodes("a"), (std::vector<std::string>{"a-1", "a-2"}));
}

TEST(Found, AntiAffinityToAnExpendablePodKeepsPodsOutOfItsZone) {
  Scenario s;
  s.add_group("near", {.size = 2, .zone = "z1"});
  s.add_group("far", {.zone = "z2"});
  s.deploy_on("near-1", "filler", a_shape("filler").cpu(1).priority(-100));
  s.deploy("shy", 1,
           a_shape("shy").cpu(1).avoids("filler", zone_label).with([](PodShape& p) { p.may_preempt = false; }));
  s.run_for(3min);
  EXPECT_EQ(s.group_hosting("shy"), "far");
}

TEST(Found, AffinityToAnExpendablePodDrawsPodsToItsZone) {
  Scenario s;
  s.add_group("near", {.cpu = 2, .size = 1, .zone = "z1"});
  s.add_group("large", {.zone = "z1"});
  s.deploy_on("near-1", "cache", a_shape("cache").cpu(1).priority(-100));
  s.deploy("web", 1, a_shape("web").cpu(3).near("cache", zone_label));
  s.run_for(3min);
  EXPECT_EQ(s.group_hosting("web"), "large");
}

TEST(Found, AnExpendablePodStaysUntilThePodThatSeeksItHasItsNode) {
  Scenario s;
  s.settings().scale_down.unneeded_time = 10s;
  s.add_group("near", {.cpu = 2, .size = 1, .zone = "z1"});
  s.add_group("large", {.boot_time = 3min, .zone = "z1"});
  s.deploy_on("near-1", "cache", a_shape("cache").cpu(1).priority(-100));
  s.deploy("web", 1, a_shape("web").cpu(3).near("cache", zone_label));
  s.run_for(2min);
  EXPECT_EQ(s.size("near"), 1);
  s.run_for(4min);
  EXPECT_EQ(s.group_hosting("web"), "large");
  EXPECT_EQ(s.size("near"), 0);
}

TEST(Found, PodsWithMutualAffinityAreMovedOnlyWithinTheirZone) {
  Scenario s;
  s.add_group("near", {.size = 2, .zone = "z1"});
  s.add_group("far", {.min = 1, .size = 1, .zone = "z2"});
  for (const std::string node : {"near-1", "near-2"})
    s.deploy_on(node, "on-" + node, a_shape("team").cpu(0.5).near("team", zone_label));
  s.run_for(30min);
  EXPECT_EQ(s.size("near"), 1);
  EXPECT_EQ(s.decisions(Act::EvictPod).size(), 1);
  EXPECT_TRUE(s.decisions(Act::Grow).empty());
  EXPECT_FALSE(s.node(s.nodes("near").at(0))->marks.candidate_taint);
}

TEST(Found, PodsThatMustShareANodeAreNotEvictedInVain) {
  Scenario s;
  s.add_group("a", {.size = 2});
  s.deploy_on("a-1", "busy", a_shape("busy").cpu(2.5));
  s.deploy_on("a-2", "first", a_shape("team").cpu(0.25).near("team"));
  s.deploy_on("a-2", "others", a_shape("team").cpu(0.25).near("team"));
  s.scale("others", 2);
  s.run_for(15min);
  EXPECT_TRUE(s.decisions(Act::BeginRemoval).empty());
}

TEST(Found, NodesThatAHealthCheckReplacesBeforeTheyAreReadyAreNotAwaitedForEver) {
  for (const bool direct : {false, true}) {
    Scenario s;
    s.settings().scale_up.expanders = {Expander::Priority};
    s.add_group("bad", {.priority = 2, .boot = Boot::NeverReady, .direct = direct});
    s.add_group("good", {.priority = 1});
    s.change_group("bad", [](GroupSpec& spec) { spec.health_check = 6min; });
    s.deploy("web", 1, {.cpu = 3});
    s.run_for(40min);
    EXPECT_EQ(s.group_hosting("web"), "good");
    EXPECT_EQ(s.size("bad"), 0);
  }
}

TEST(Found, AMachineThatFailedAndBeganToGoWhileNobodyLedBacksItsGroupOff) {
  Scenario s;
  s.add_group("a", {.boot = Boot::Fails});
  s.change_group("a", [](GroupSpec& spec) { spec.delete_time = 2min; });
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(30s);
  s.restart(1min);
  s.run_for(45s);
  s.resize("a", 0);
  s.run_for(30s);
  EXPECT_EQ(s.last_cause(Act::BackOff, "a"), Cause::MachineFailed);
  EXPECT_EQ(s.size("a"), 0);
}

// The health check replaces two machines in turn, so that one of them is always new.
void expect_fallback_from(const GroupPlan& bad, Duration health_check, Duration stagger) {
  Scenario s;
  s.add_group("bad", bad);
  s.add_group("good");
  s.change_group("bad", [&](GroupSpec& spec) { spec.health_check = health_check; });
  s.resize("bad", 1);
  s.run_for(stagger);
  s.resize("bad", 2);
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(40min);
  EXPECT_EQ(s.group_hosting("web"), "good");
}

TEST(Found, NodesThatAreNeverReadyAndAreReplacedInTurnAreNotAwaitedForEver) {
  expect_fallback_from({.boot = Boot::NeverReady}, 17min, 8min);
}

TEST(Found, NodesThatAreNeverReadyAndAreKeptForTheMinimumAreNotAwaitedForEver) {
  expect_fallback_from({.min = 2, .max = 2, .boot = Boot::NeverReady}, 10min, 5min);
}

TEST(Found, AMachineWhoseDeletionIsHeldUpKeepsNoOtherFromGoing) {
  Scenario s;
  s.add_group("a", {.size = 4});
  s.deploy_on("a-1", "held", a_shape("held").cpu(3));
  s.deploy_on("a-2", "busy", a_shape("busy").cpu(3));
  s.deploy_on("a-3", "passing", a_shape("passing").cpu(3));
  s.add_budget("held", 0);
  s.run_for(1min);
  s.world().cloud.replace(GroupId("a"), MachineId("a-1"));
  s.run_for(11min);
  EXPECT_EQ(s.nodes("a"), (std::vector<std::string>{"a-1", "a-2", "a-3"}));
  EXPECT_EQ(s.size("a"), 2);

  s.resize("a", 3);
  s.scale("passing", 0);
  s.world().cloud.lose_node(NodeName("a-3"));
  s.run_for(17min);
  EXPECT_EQ(s.last_cause(Act::GivenBack), Cause::NodeLost);
  EXPECT_EQ(s.size("a"), 1);
}

TEST(Found, AGroupFixedAfterARestartDropsTheNodeTemplateFromItsOldNodes) {
  Scenario s;
  s.add_group("a", {.min = 1, .size = 1});
  s.run_for(1min);
  s.change_group("a", [](GroupSpec& spec) { spec.problem = "its bounds are malformed"; });
  s.restart();
  s.run_for(1min);
  s.change_group("a", [](GroupSpec& spec) {
    spec.problem.clear();
    spec.node.taints.push_back({.key = "reserved"});
  });
  s.deploy("web", 2, {.cpu = 3});
  s.run_for(1min);
  EXPECT_EQ(s.size("a"), 1);
}

TEST(Found, AMarkLeftOnAWorkingMachineIsClearedBeforeFailedOnesAreGivenBack) {
  Scenario s;
  s.add_group("a", {.min = 1, .size = 1, .boot = Boot::Fails});
  s.resize("a", 2);
  s.run_for(10s);
  s.restart(2min);
  s.world().cloud.set_mark(GroupId("a"), MachineId("a-1"), Mark::Ours);
  s.run_for(5min);
  const Group group = s.world().cloud.read(GroupId("a")).group;
  EXPECT_EQ(group.target, 1);
  EXPECT_EQ(group.marked(), 0);
  EXPECT_EQ(s.nodes("a"), std::vector<std::string>{"a-1"});
}

TEST(Found, AFailedMachineThatARaisedMinimumKeepsLosesItsMark) {
  Scenario s;
  s.add_group("a", {.size = 1, .boot = Boot::Fails});
  s.deploy_on("a-1", "db", a_shape("db").cpu(3));
  s.resize("a", 3);
  s.next_call<simulated::TargetWrite>({.kind = Fate::Kind::Fails});
  ASSERT_TRUE(s.run_until([&] { return s.world().cloud.read(GroupId("a")).group.marked() == 2; }));
  s.change_group("a", [](GroupSpec& spec) { spec.min_size = 2; });
  s.run_for(5min);
  EXPECT_EQ(s.size("a"), 2);
  EXPECT_EQ(s.world().cloud.read(GroupId("a")).group.marked(), 0);
}

TEST(Found, TheBackoffOfAScaleUpRunsFromItsFirstUselessNode) {
  Scenario s;
  s.settings().nodes.provision_time = s.settings().nodes.startup_time = 3min;
  s.settings().health.initial_backoff = 90s;
  s.add_group("a", {.taint = "undeclared:NoSchedule"});
  s.change_group("a", [](GroupSpec& spec) {
    spec.declared = DeclaredNode{.resources = spec.node.capacity, .labels = spec.node.labels};
  });
  s.deploy("web", 1);
  s.run_for(40s);
  s.resize("a", 2);
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::DistrustPurchase).empty(); }));
  s.run_for(1min);
  // A pod that does not tolerate the taint suggests that it came later, and that new nodes may be without it.
  s.deploy_on("a-2", "bound", a_shape("bound"));
  s.run_for(25s);
  EXPECT_EQ(s.size("a"), 2);
  s.run_for(10s);
  EXPECT_EQ(s.size("a"), 3);
}

TEST(Found, NoRetryIsBoughtWhenANewerNodeHasJustShownTheSameFault) {
  Scenario s;
  s.settings().scale_down.enabled = false;
  s.settings().nodes.provision_time = s.settings().nodes.startup_time = 3min;
  s.add_group("a");
  s.change_group("a", [](GroupSpec& spec) {
    spec.declared = DeclaredNode{.resources = spec.node.capacity, .labels = spec.node.labels};
    spec.declared->resources.set(gpu_resource, 1);
  });
  s.deploy("train", 1, {.gpus = 1});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::DistrustPurchase).empty(); }));
  s.resize("a", 2);
  s.run_for(8min);
  EXPECT_EQ(s.size("a"), 2);
  s.run_for(2min);
  EXPECT_EQ(s.size("a"), 3);
}

TEST(Found, AMachineThatAPersonMarkedIsNotTakenForTheWrongOne) {
  Scenario s;
  s.add_group("pool", {.size = 3});
  for (const std::string n : {"1", "2"}) s.deploy_on("pool-" + n, "app" + n, a_shape("app" + n).cpu(2.1));
  // As when the watch lags, no view shows the machine while it is being deleted.
  s.change_group("pool", [](GroupSpec& spec) {
    spec.amend = [](Group& group) { std::erase_if(group.machines, [](const Machine& m) { return m.deleting; }); };
  });
  ASSERT_TRUE(s.run_until([&] { return s.size("pool") == 2; }));
  s.world().cloud.set_mark(GroupId("pool"), MachineId("pool-1"), Mark::Foreign);
  s.run_for(1min);
  EXPECT_FALSE(s.node("pool-1"));
  EXPECT_TRUE(s.decisions(Act::HoldRemovals, "pool").empty());
}

TEST(Found, TwoDrainsDoNotRunAtOnceIfASpreadAllowsThemOnlyInTurn) {
  Scenario s;
  s.add_group("a", {.min = 1, .size = 1, .zone = "x"});
  s.add_group("b", {.min = 1, .size = 1, .zone = "y"});
  s.add_group("c", {.size = 1, .zone = "y"});
  s.add_group("d", {.size = 1, .zone = "z"});
  int count = 0;
  for (const char* node : {"a-1", "a-1", "b-1", "c-1", "d-1"})
    s.deploy_on(node, "web" + std::to_string(++count), a_shape("web").cpu(0.25).spread(zone_label, 2));
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::EvictPod).empty(); }));
  EXPECT_EQ(s.decisions(Act::BeginRemoval).size(), 1U);
  s.run_for(30min);
  EXPECT_TRUE(s.decisions(Act::UndoRemoval).empty());
  EXPECT_EQ(s.size("c"), 0);
  EXPECT_EQ(s.pending(), 0);
}

TEST(Found, MachinesOfAGroupWithNoNodeHereAreKeptUnlessNodetideProvisionedThem) {
  Scenario s;
  s.add_group("foreign", {.boot = Boot::NeverJoins});
  s.resize("foreign", 2);
  s.run_for(30min);
  EXPECT_EQ(s.size("foreign"), 2);
}

TEST(Found, ARetiredNodeThatCannotGoIsNotMarkedAgainWithEveryBudgetWindow) {
  Scenario s;
  s.add_group("a", {.size = 1});
  s.deploy("web", 1, {.cpu = 3});
  s.change_group("a", [](GroupSpec& spec) {
    spec.amend = [](Group& group) {
      group.retired = true;
      group.cannot_grow = Impediment("it is retired");
      group.budgets = {{.nodes = 0, .schedule = Schedule{Cron::parse("*/10 * * * *"), 3min}}};
    };
  });
  s.run_for(1h);
  EXPECT_EQ(s.nodes("a").size(), 1);
  EXPECT_LE(s.decisions(Act::MarkUnneeded).size(), 1);
}

TEST(Found, AnEmptyNodeThatItsBudgetKeepsForGoodTakesThePodsOfOthers) {
  Scenario s;
  s.add_group("kept", {.size = 1});
  s.change_group("kept", [](GroupSpec& spec) { spec.amend = [](Group& group) { group.budgets = {{.nodes = 0}}; }; });
  s.add_group("other", {.size = 1});
  s.deploy_on("other-1", "web", a_shape("web").cpu(1));
  s.run_for(15min);
  EXPECT_EQ(s.group_hosting("web"), "kept");
  EXPECT_EQ(s.decisions(Act::MarkUnneeded, "kept-1").size(), 0);
}

TEST(Found, AMarkFromAnEarlierRemovalDoesNotLetANewLeaderSkipTheWaitForAReplacement) {
  Scenario s;
  s.settings().scale_down.max_node_age = 1h;
  s.add_group("a", {.min = 1, .size = 1, .boot_time = 5min});
  ASSERT_TRUE(s.run_until([&] { return s.size("a") == 2; }));
  s.restart();
  s.world().cloud.set_mark(GroupId("a"), MachineId("a-1"), Mark::Ours);
  s.run_for(4min);
  EXPECT_TRUE(s.node("a-1"));
  s.run_for(30min);
  EXPECT_EQ(s.nodes("a"), std::vector<std::string>{"a-2"});
}

// Its only replica is on a-1, which is underused and may move to a-2.
void deploy_lone_replica(Scenario& s, const ShapeBuilder& shape) {
  s.settings().drain.surge_before_evict = true;
  s.add_group("a", {.max = 2, .size = 2, .zone = "z1"});
  s.world().workloads.apply({.id = {"default", "lone"},
                             .shape = *shape.build(),
                             .node = NodeName("a-1"),
                             .binds_once = true,
                             .deployment = Deployment{}});
  s.deploy_on("a-2", "large", a_shape("large").cpu(2.5));
}

TEST(Found, ALoneReplicaWhoseSpreadHasNoRoomForASuccessorIsEvicted) {
  Scenario s;
  deploy_lone_replica(s, a_shape("lone").cpu(1).spread(zone_label));
  s.add_group("b", {.min = 1, .max = 1, .size = 1, .zone = "z2", .taint = "team=x:NoSchedule"});
  s.run_for(15min);
  EXPECT_EQ(s.decisions(Act::SurgePod).size(), 0);
  EXPECT_EQ(s.nodes("a"), std::vector<std::string>{"a-2"});
}

TEST(Found, ANodeIsNotDrainedAgainWhileItsLoneReplicasSuccessorIsStuck) {
  Scenario s;
  deploy_lone_replica(s, a_shape("lone").cpu(1));
  s.run_for(1min);
  simulated::Workload lone = *s.world().workloads.find({"default", "lone"});
  lone.times.start = 24h;
  s.world().workloads.apply(lone);
  s.run_for(3h);
  EXPECT_EQ(s.last_cause(Act::UndoRemoval), Cause::SuccessorNotReady);
  EXPECT_EQ(s.decisions(Act::BeginRemoval).size(), 1);
}

}  // namespace
}  // namespace nodetide::test

#include <gtest/gtest.h>

#include <algorithm>

#include "test/support/scenario/scenario.hpp"

// Machines that are slow to go, lose their nodes, or are deleted by others.
namespace nodetide::test {
namespace {

int machines_of(Scenario& s, const std::string& group) {
  return static_cast<int>(s.world().cloud.read(GroupId(group)).group.machines.size());
}

void delete_machine(Scenario& s, const std::string& name) {
  s.world().cloud.replace(s.world().cloud.group_of(NodeName(name)), MachineId(name));
}

void add_unmatched_node(Scenario& s, const std::string& provider_id) {
  Node node = a_node("joined").value();
  node.provider_id = provider_id;
  node.created = s.world().now();
  s.world().objects.put_node(std::move(node));
}

TEST(DeletingMachine, ADrainUnderABudgetGetsANodeForItsPods) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.deploy("web", 2, {.cpu = 1.5});
  s.add_budget("web", 1);
  s.run_for(1min);
  delete_machine(s, "pool-1");
  s.run_for(4min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.nodes("pool"), std::vector<std::string>{"pool-2"});
  EXPECT_EQ(machines_of(s, "pool"), 1);
  EXPECT_EQ(s.size("pool"), 1);
  EXPECT_TRUE(s.decisions(Act::BackOff).empty());
}

TEST(DeletingMachine, OneThatJoinedUnseenLeavesItsReplacementTheWholeTime) {
  Scenario s;
  s.settings().nodes.provision_time = 3min;
  s.add_group("pool", {.boot_time = 100s});
  s.deploy("web", 1);
  s.run_for(10s);
  s.process().break_watch(Source::Nodes, 0s, 2min);
  s.run_for(110s);
  delete_machine(s, "pool-1");
  s.run_for(3min);
  EXPECT_TRUE(s.decisions(Act::BackOff).empty());
  EXPECT_EQ(s.pending(), 0);
}

TEST(DeletingMachine, AScaleUpGoesPastSlowDeletionsAndGivesTheSpareBack) {
  Scenario s;
  s.add_group("pool", {.size = 3});
  s.change_group("pool", [](GroupSpec& spec) { spec.delete_time = 1h; });
  s.run_for(12min);
  ASSERT_EQ(s.size("pool"), 0);
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
  EXPECT_EQ(s.last_cause(Act::GivenBack), Cause::SpareMachine);
  EXPECT_EQ(s.size("pool"), 1);
  s.run_for(1h);
  EXPECT_EQ(s.nodes("pool"), std::vector<std::string>{"pool-4"});
}

TEST(DeletingMachine, AnOldAndAFreshDeletionDoNotMakeTheGroupFlap) {
  Scenario s;
  s.add_group("pool", {.size = 2});
  s.change_group("pool", [](GroupSpec& spec) { spec.delete_time = 1h; });
  s.deploy_on("pool-1", "web", a_shape("web").cpu(3));
  s.run_for(12min);
  ASSERT_EQ(s.size("pool"), 1);
  delete_machine(s, "pool-1");
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 2U) << "once past each";
  EXPECT_EQ(s.size("pool"), 1);
}

TEST(DeletingMachine, ItsPlaceIsNeverGivenBackAsUnfilled) {
  Scenario s;
  s.settings().scale_down.enabled = false;
  s.add_group("pool", {.size = 2});
  s.change_group("pool", [](GroupSpec& spec) { spec.delete_time = 1h; });
  s.run_for(1min);
  delete_machine(s, "pool-1");
  s.run_for(70min);
  EXPECT_EQ(s.nodes("pool"), (std::vector<std::string>{"pool-2", "pool-3"}));
  EXPECT_TRUE(s.decisions(Act::BackOff).empty());
}

TEST(DeletingMachine, AQuickReplacementIsWaitedFor) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(1min);
  delete_machine(s, "pool-1");
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_TRUE(s.decisions(Act::Grow).empty());
}

TEST(DeletingMachine, AtTheMaximumAnotherGroupScalesUp) {
  Scenario s;
  s.add_group("pool", {.max = 1, .size = 1});
  s.add_group("other", {.cpu = 8});
  s.change_group("pool", [](GroupSpec& spec) { spec.delete_time = 1h; });
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(1min);
  delete_machine(s, "pool-1");
  s.run_for(3min);
  EXPECT_EQ(s.group_hosting("web"), "other");
}

TEST(LostNode, ItsMachineIsRemovedAfterTheProvisionTime) {
  for (const bool direct : {false, true}) {
    Scenario s;
    s.add_group("pool", {.max = 2, .size = 2, .direct = direct});
    s.deploy("web", 2, {.cpu = 3});
    s.run_for(2min);
    s.world().cloud.lose_node(NodeName("pool-2"));
    s.run_for(14min);
    EXPECT_TRUE(s.decisions(Act::GiveBack).empty());
    s.run_for(4min);
    EXPECT_EQ(s.last_cause(Act::GivenBack), Cause::NodeLost);
    EXPECT_EQ(s.nodes("pool"), (std::vector<std::string>{"pool-1", "pool-3"}));
    EXPECT_EQ(s.pending(), 0);
  }
}

TEST(LostNode, AParkedOrRepairedMachineStays) {
  for (const Upkeep upkeep : {Upkeep::Parked, Upkeep::Repairing}) {
    Scenario s;
    s.add_group("pool", {.size = 3, .direct = true});
    s.deploy_on("pool-1", "web", a_shape("web").cpu(3));
    for (const char* name : {"pool-2", "pool-3"}) s.world().cloud.set_upkeep(NodeName(name), upkeep);
    s.world().cloud.lose_node(NodeName("pool-2"));
    s.world().set_ready(NodeName("pool-3"), false);
    s.run_for(1h);
    EXPECT_EQ(machines_of(s, "pool"), 3);
  }
}

TEST(ParkedMachines, DoNotMakeTheirGroupUnhealthy) {
  Scenario s;
  s.add_group("pool", {.size = 6, .direct = true});
  for (const char* name : {"pool-2", "pool-3", "pool-4", "pool-5", "pool-6"}) {
    s.world().cloud.set_upkeep(NodeName(name), Upkeep::Parked);
    s.world().set_ready(NodeName(name), false);
  }
  s.deploy("web", 2, {.cpu = 3});
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
}

TEST(UnmatchedNode, NoMachineIsDeletedThatItMayBelongTo) {
  for (const std::string provider_id : {"", "k3s://joined"}) {
    Scenario s;
    s.add_group("pool", {.size = 1, .boot = Boot::NeverJoins, .direct = true});
    s.deploy("web", 2, {.cpu = 3});
    s.run_for(2min);
    add_unmatched_node(s, provider_id);
    s.run_for(40min);
    EXPECT_EQ(machines_of(s, "pool"), 2);
    EXPECT_EQ(s.last_cause(Act::BackOff), Cause::UnmatchedNode);
    s.scale("web", 1);
    s.world().objects.erase(Source::Nodes, {"", "joined"});
    s.run_for(2min);
    EXPECT_EQ(machines_of(s, "pool"), 1);
  }
}

TEST(UnmatchedNode, CountsEvenIfItsMachineWasListedLate) {
  Scenario s;
  s.settings().scale_down.enabled = false;
  s.add_group("pool", {.size = 1, .boot = Boot::NeverJoins, .direct = true});
  s.change_group("pool", [](GroupSpec& spec) { spec.amend = [](Group& group) { group.machines.resize(1); }; });
  s.run_for(1min);
  s.resize("pool", 2);
  s.run_for(1min);
  add_unmatched_node(s, "k3s://joined");
  s.run_for(5min);
  s.change_group("pool", [](GroupSpec& spec) { spec.amend = {}; });
  s.run_for(20min);
  EXPECT_EQ(machines_of(s, "pool"), 2);
  EXPECT_EQ(s.last_cause(Act::BackOff), Cause::UnmatchedNode);
}

TEST(HealthCheck, ReplacingWhatNeverJoinsEndsInFallbackAndALowerSize) {
  for (const bool direct : {false, true}) {
    Scenario s;
    s.settings().scale_up.expanders = {Expander::Priority};
    s.add_group("bad", {.priority = 2, .boot = Boot::NeverJoins, .direct = direct});
    s.add_group("good", {.priority = 1});
    s.change_group("bad", [](GroupSpec& spec) { spec.health_check = 10min; });
    s.deploy("web", 1, {.cpu = 3});
    s.run_for(18min);
    EXPECT_EQ(s.group_hosting("web"), "good");
    EXPECT_EQ(s.size("bad"), 0);
    // Only the write that was made is reported.
    EXPECT_EQ(s.decisions(Act::GivenBack).size(), 1U);
  }
}

TEST(WrongMachine, AGroupThatDeletedAnotherIsNeverScaledDownAgain) {
  Scenario s;
  s.add_group("pool", {.size = 4});
  s.change_group("pool", [](GroupSpec& spec) { spec.ignores_marks = true; });
  for (const std::string n : {"1", "2", "3"}) s.deploy_on("pool-" + n, "app" + n, a_shape("app" + n).cpu(2.1));
  s.run_for(15min);
  EXPECT_EQ(s.last_cause(Act::HoldRemovals, "pool"), Cause::WrongMachineRemoved);
  s.scale("app1", 0);
  s.restart();
  s.run_for(3h);
  EXPECT_EQ(s.nodes("pool"), (std::vector<std::string>{"pool-2", "pool-3", "pool-4"}));
}

TEST(WrongMachine, IsFoundOutInAPoolWhoseGenerationRisesWithItsInstances) {
  Scenario s;
  s.add_group("pool", {.size = 4});
  s.change_group("pool", [](GroupSpec& spec) {
    spec.ignores_marks = true;
    spec.amend = [](Group& group) { group.generation += group.alive() < 4 ? 1 : 0; };
  });
  for (const std::string n : {"1", "2", "3"}) s.deploy_on("pool-" + n, "app" + n, a_shape("app" + n).cpu(2.1));
  s.run_for(15min);
  EXPECT_EQ(s.last_cause(Act::HoldRemovals, "pool"), Cause::WrongMachineRemoved);
  EXPECT_EQ(s.size("pool"), 3);
}

TEST(ZoneRebalancing, AZoneWhoseMachinesNeverJoinIsNotRetriedWithoutEnd) {
  Scenario s;
  s.settings().scale_down.enabled = false;
  s.add_group("pool", {.boot_time = 1s, .direct = true});
  s.change_group("pool", [](GroupSpec& spec) { spec.rebalanced_zones = {"a", "b", "c"}; });
  for (const int size : {2, 3, 4}) {
    s.change_group("pool", [&](GroupSpec& spec) { spec.boot = size == 3 ? Boot::NeverJoins : Boot::Joins; });
    s.resize("pool", size);
    s.run_for(1min);
  }
  s.change_group("pool", [](GroupSpec& spec) { spec.boot = Boot::NeverJoins; });
  s.run_for(2h);
  EXPECT_EQ(s.decisions(Act::GiveBack).size(), 1U);
  EXPECT_EQ(s.decisions(Act::BackOff).size(), 2U);
  EXPECT_EQ(s.nodes("pool"), (std::vector<std::string>{"pool-1", "pool-2", "pool-4"}));
}

TEST(PreemptedDeletion, IsSentAgainWithoutFreeingTheNode) {
  Scenario s;
  s.add_group("pool", {.size = 1, .direct = true});
  ASSERT_TRUE(s.run_until([&] { return !s.decisions(Act::RemoveNode).empty(); }));
  s.world().cloud.preempt_deletion(NodeName("pool-1"));
  s.run_for(3min);
  EXPECT_EQ(machines_of(s, "pool"), 0);
  EXPECT_TRUE(s.decisions(Act::UndoRemoval).empty());
  EXPECT_TRUE(s.decisions(Act::Warn).empty());
}

TEST(ZoneRebalancing, NoRemovalSetsItOff) {
  Scenario s;
  s.add_group("pool", {.boot_time = 1s, .direct = true});
  s.change_group("pool", [](GroupSpec& spec) { spec.rebalanced_zones = {"a", "b", "c"}; });
  s.resize("pool", 9);
  s.run_for(1min);
  // Zone a has machines 1, 4 and 7, which are all idle. So are 8 in zone b and 9 in zone c.
  for (const std::string n : {"2", "3", "5", "6"}) s.deploy_on("pool-" + n, "app" + n, a_shape("app" + n).cpu(3));
  s.run_for(2h);
  EXPECT_EQ(s.nodes("pool"), (std::vector<std::string>{"pool-2", "pool-3", "pool-5", "pool-6", "pool-7"}));
}

TEST(NoAccess, AShortOutageCostsSeconds) {
  Scenario s;
  s.add_group("pool", {.calls = Calls::Fail});
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(12s);
  s.change_group("pool", [](GroupSpec& spec) { spec.calls = Calls::Work; });
  s.run_for(10s);
  EXPECT_EQ(s.size("pool"), 1);
}

TEST(UnreadyNodesOfNoGroup, DoNotStopScaleDown) {
  Scenario s;
  s.add_group("pool", {.min = 1, .size = 3});
  for (const std::string n : {"1", "2", "3", "4", "5"})
    s.world().objects.put_node(a_node("edge-" + n).with([](Node& node) { node.ready = false; }).value());
  s.run_for(12min);
  EXPECT_EQ(s.size("pool"), 1);
}

TEST(DryRun, AdvisesGivingMachinesBack) {
  Scenario s;
  s.settings().dry_run = true;
  s.add_group("pool", {.size = 2});
  s.deploy_on("pool-1", "web", a_shape("web").cpu(3));
  s.run_for(1min);
  s.world().cloud.lose_node(NodeName("pool-2"));
  s.run_for(1h);
  const std::vector<Decision> advice = s.decisions(Act::GiveBack);
  ASSERT_EQ(advice.size(), 1U);
  EXPECT_TRUE(advice.front().advice);
  EXPECT_EQ(s.size("pool"), 2);
}

}  // namespace
}  // namespace nodetide::test

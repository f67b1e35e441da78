#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {
namespace {

Taint no_schedule(const std::string& key) { return {key, "true", TaintEffect::NoSchedule}; }

DeclaredNode declared_with(double cores) {
  DeclaredNode declared;
  declared.resources = a_node("any").cpu(cores).value().capacity;
  return declared;
}

TEST(ScaleUp, ProvisionsExactlyWhatIsNeededOnceWhileMachinesBoot) {
  Scenario s;
  s.add_group("pool", {.size = 1, .boot_time = 5min});
  s.deploy("web", 10, {.cpu = 1.5});
  s.run_for(6min);
  EXPECT_EQ(s.size("pool"), 5);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
}

TEST(ScaleUp, EachExpanderPicksItsOwnFavourite) {
  const auto grown = [](std::vector<Expander> expanders) {
    Scenario s;
    s.settings().scale_up.expanders = std::move(expanders);
    s.add_group("snug", {.cpu = 3, .memory_gib = 2, .max = 3, .priority = 1});
    s.add_group("medium", {.cpu = 8, .memory_gib = 64, .priority = 9});
    s.add_group("vast", {.cpu = 64, .memory_gib = 256, .priority = 1});
    s.deploy("web", 6, {.cpu = 3});
    s.run_for(5s);
    return s.decisions(Act::Grow).size() == 1 ? s.decisions(Act::Grow).front().group.value
                                              : std::to_string(s.size("snug"));
  };
  EXPECT_EQ(grown({Expander::LeastWaste}), "3") << "the snug group fills up, and another takes the rest";
  EXPECT_EQ(grown({Expander::LeastNodes}), "vast");
  EXPECT_EQ(grown({Expander::Priority}), "medium");
  EXPECT_EQ(grown({Expander::MostPods, Expander::LeastWaste}), "medium");
}

TEST(ScaleUp, AZoneSpreadIsOneDecisionWithOrWithoutBalancing) {
  for (const bool balance : {false, true}) {
    Scenario s;
    s.settings().balance.enabled = balance;
    for (const std::string zone : {"a", "b", "c"}) s.add_group(zone, {.max = 20, .size = 1, .zone = zone});
    s.deploy("web", 30, a_shape("web").cpu(3).spread(zone_label));
    s.run_for(3min);
    for (const std::string zone : {"a", "b", "c"}) {
      EXPECT_EQ(s.size(zone), 10) << zone;
      EXPECT_EQ(s.decisions(Act::Grow, zone).size(), 1U) << zone;
    }
    EXPECT_EQ(s.pending(), 0);
  }
}

TEST(ScaleUp, ALimitGoesToTheMoreImportantPods) {
  Scenario s;
  // The control plane is a node too.
  s.limits().max_nodes = 4;
  s.add_group("batch");
  s.add_group("shop");
  s.deploy("reports", 5, {.cpu = 3, .group = "batch"});
  s.deploy("checkout", 2, {.cpu = 3, .group = "shop", .priority = 100});
  s.run_for(5min);
  EXPECT_EQ(s.size("shop"), 2);
  EXPECT_EQ(s.size("batch"), 1);
  EXPECT_EQ(s.last_cause(Act::RefuseGrowth), Cause::NoGroupHelps);
}

TEST(ScaleUp, APodThatFitsAnywhereDoesNotTakeTheMachineProvisionedForAnother) {
  Scenario s;
  s.add_group("a-large", {.cpu = 8, .boot_time = 10min});
  s.add_group("b-small", {.cpu = 4, .memory_gib = 2, .boot_time = 10min});
  s.deploy("picky", 1, {.cpu = 6, .group = "a-large"});
  s.run_for(1min);
  s.deploy("easy", 1, {.cpu = 3.5, .priority = 5});
  s.run_for(5min);
  EXPECT_EQ(s.size("a-large") + s.size("b-small"), 2);
}

TEST(ScaleUp, EnforcesTheMinimumOnlyWhenAsked) {
  for (const bool enforce : {false, true}) {
    Scenario s;
    s.settings().scale_up.enforce_min_size = enforce;
    s.add_group("pool", {.min = 3, .size = 1});
    s.run_for(5min);
    EXPECT_EQ(s.size("pool"), enforce ? 3 : 1);
  }
}

TEST(ScaleUp, WaitsOutTheNewPodDelay) {
  Scenario s;
  s.settings().scale_up.new_pod_delay = 2min;
  s.add_group("pool");
  s.deploy("web", 1);
  s.run_for(119s);
  EXPECT_EQ(s.size("pool"), 0);
  s.run_for(3s);
  EXPECT_EQ(s.size("pool"), 1);
}

TEST(ScaleUp, ProvisionsNothingForAPodThatItCannotModel) {
  Scenario s;
  s.add_group("pool");
  s.deploy("train", 1,
           a_shape("train").cpu(1).with([](PodShape& shape) { shape.unsupported = Impediment("it has DRA claims"); }));
  s.run_for(5min);
  EXPECT_EQ(s.size("pool"), 0);
  EXPECT_EQ(s.last_cause(Act::RefuseGrowth), Cause::NotUnderstood);
}

TEST(Fallback, FailedMachinesAreGivenBackAndTheNextGroupIsTriedAtOnce) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("spot", {.priority = 2, .boot_time = 20s, .boot = Boot::Fails});
  s.add_group("on-demand", {.priority = 1});
  s.deploy("web", 2, {.cpu = 3});
  s.run_for(25s);
  EXPECT_EQ(s.size("on-demand"), 2);
  EXPECT_EQ(s.last_cause(Act::BackOff, "spot"), Cause::MachineFailed);
  s.run_for(1min);
  EXPECT_EQ(s.size("spot"), 0);
}

TEST(Fallback, TwoSilentGroupsCannotKeepAThirdFromItsTurn) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("first", {.priority = 3, .boot = Boot::NeverJoins});
  s.add_group("second", {.priority = 2, .boot = Boot::Never});
  s.add_group("third", {.priority = 1});
  s.deploy("web", 1);
  s.run_for(35min);
  EXPECT_EQ(s.group_hosting("web"), "third");
  EXPECT_EQ(s.last_cause(Act::BackOff, "first"), Cause::NeverJoined);
  EXPECT_EQ(s.last_cause(Act::BackOff, "second"), Cause::TargetUnfilled);
  EXPECT_EQ(s.size("first") + s.size("second"), 0);
}

TEST(Fallback, PodsOfAHangingGroupArePlannedElsewhere) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("stuck", {.priority = 2, .calls = Calls::Hang});
  s.add_group("healthy", {.priority = 1});
  s.deploy("web", 1);
  s.run_for(12s);
  EXPECT_EQ(s.size("healthy"), 1);
}

TEST(Fallback, ARevertedIncreaseBacksTheGroupOff) {
  Scenario s;
  s.add_group("pool");
  s.deploy("web", 1);
  s.run_for(10s);
  s.resize("pool", 0);
  s.run_for(4min);
  EXPECT_EQ(s.size("pool"), 0);
  EXPECT_EQ(s.last_cause(Act::BackOff, "pool"), Cause::IncreaseReverted);
  s.run_for(3min);
  EXPECT_EQ(s.group_hosting("web"), "pool");
}

TEST(Fallback, AFailedMachineAtTheMinimumGoesOnlyWhenForced) {
  for (const bool force : {false, true}) {
    Scenario s;
    s.settings().health.force_delete_failed = force;
    s.add_group("pool", {.min = 2, .size = 1, .boot = Boot::Fails});
    s.resize("pool", 2);
    s.run_for(10min);
    EXPECT_EQ(s.size("pool"), force ? 1 : 2);
    ASSERT_EQ(s.decisions(Act::BackOff).size(), 1U);
    EXPECT_EQ(s.decisions(Act::BackOff).front().reason.detail.find("--force-delete-failed-nodes") == std::string::npos,
              force);
  }
}

TEST(Arriving, ANodeIsAwaitedUntilItsTaintsGoAndItsResourcesAndLabelsAppear) {
  Scenario s;
  s.add_group("gpu", {.gpus = 1});
  s.change_group("gpu", [](GroupSpec& spec) {
    spec.startup = {12min, {no_schedule("example.com/undeclared")}, {std::string(gpu_resource)}, {"group"}};
  });
  s.deploy("train", 2, {.gpus = 1, .group = "gpu"});
  s.run_for(14min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
  EXPECT_TRUE(s.decisions(Act::BeginRemoval).empty());
}

TEST(Arriving, AnOldNodeWithAStartupTaintIsOnlyUnusable) {
  Scenario s;
  s.settings().nodes.startup_taints = {"example.com/starting"};
  s.add_group("pool", {.size = 1});
  Node node = *s.node("pool-1");
  node.taints.push_back(no_schedule("example.com/starting"));
  s.world().objects.put_node(node);
  s.deploy("web", 1);
  s.run_for(2min);
  EXPECT_EQ(s.size("pool"), 2);
  EXPECT_EQ(s.pending(), 0);
}

TEST(Templates, APersonsTaintOnTheOnlyNodeDoesNotStopScaleUp) {
  Scenario s;
  s.add_group("pool", {.min = 1, .size = 1});
  s.run_for(1min);
  Node node = *s.node("pool-1");
  node.taints.push_back(no_schedule("example.com/maintenance"));
  s.world().objects.put_node(node);
  s.deploy("web", 1);
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
}

TEST(FailedScaleUp, AWrongTemplateIsTrustedOnceEvenAcrossARestart) {
  Scenario s;
  s.settings().scale_down.unneeded_time = s.settings().scale_down.delay_after_add = 10s;
  s.add_group("liar", {.cpu = 2});
  s.change_group("liar", [](GroupSpec& spec) { spec.declared = declared_with(4); });
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(3min);
  ASSERT_EQ(s.decisions(Act::DistrustPurchase).size(), 1U);
  EXPECT_NE(s.decisions(Act::DistrustPurchase).front().reason.detail.find("needs 3 cpu"), std::string::npos);
  ASSERT_EQ(s.size("liar"), 0);
  s.restart();
  s.run_for(2min);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
}

TEST(FailedScaleUp, AnUndeclaredTaintThatStaysIsNamedAndAnotherGroupIsTried) {
  Scenario s;
  s.add_group("tainted", {.taint = "team=red:NoSchedule"});
  s.add_group("roomy", {.cpu = 32});
  s.change_group("tainted", [](GroupSpec& spec) { spec.declared = declared_with(4); });
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(3h);
  EXPECT_EQ(s.group_hosting("web"), "roomy");
  EXPECT_EQ(s.decisions(Act::Grow, "tainted").size(), 1U);
  ASSERT_EQ(s.decisions(Act::DistrustPurchase).size(), 1U);
  EXPECT_NE(s.decisions(Act::DistrustPurchase).front().reason.detail.find("team"), std::string::npos);
  EXPECT_EQ(s.size("tainted"), 0);
}

TEST(FailedScaleUp, AChangedDefinitionIsTrustedAgain) {
  Scenario s;
  s.add_group("pool", {.cpu = 2, .min = 1, .size = 1});
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(1min);
  ASSERT_EQ(s.size("pool"), 1);
  s.change_group("pool", [](GroupSpec& spec) { spec.node.capacity.millicores = 8000; });
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
}

TEST(FailedScaleUp, ANodeThatWorkedAndThenBrokeIsNoFailedScaleUp) {
  Scenario s;
  s.add_group("pool");
  s.deploy("web", 2, {.cpu = 3});
  s.run_for(20min);
  s.world().set_ready(NodeName("pool-1"), false);
  s.scale("web", 3);
  s.run_for(90s);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_TRUE(s.decisions(Act::DistrustPurchase).empty());
}

TEST(FailedScaleUp, ManyShapesDoNotMakeItForgetAWrongTemplate) {
  Scenario s;
  s.settings().nodes.provision_time = 8s;
  s.add_group("pool", {.boot_time = 1s});
  s.change_group("pool",
                 [](GroupSpec& spec) { spec.declared = DeclaredNode{spec.node.capacity, {{"promised", "yes"}}}; });
  for (int index = 0; index < 70; ++index) {
    const std::string name = "job" + std::to_string(index);
    s.deploy(name, 1, a_shape(name).cpu(0.01).selects("promised", "yes"));
  }
  s.run_for(2min);
  EXPECT_LE(s.size("pool"), 2);
}

TEST(Templates, AYoungNodeIsNotExpectedToMatchALaterTemplate) {
  Scenario s;
  s.add_group("pool");
  s.deploy("old", 1);
  s.run_for(2min);
  s.change_group("pool", [](GroupSpec& spec) { spec.node.labels["tier"] = "new"; });
  s.deploy("new", 1, a_shape("new").cpu(1).selects("tier", "new"));
  s.run_for(90s);
  EXPECT_EQ(s.pending(), 0);
}

TEST(Templates, AnEditedAnnotationKeepsTheLabelsThatKubeletsAdd) {
  for (const bool restart : {false, true}) {
    Scenario s;
    s.add_group("pool", {.size = 1});
    s.change_group("pool", [](GroupSpec& spec) { spec.declared = declared_with(4); });
    s.deploy("web", 1, {.cpu = 3, .group = "pool"});
    s.run_for(30s);
    s.change_group("pool", [](GroupSpec& spec) { spec.declared = declared_with(3.9); });
    s.run_for(30s);
    if (restart) s.restart();
    s.scale("web", 2);
    s.run_for(90s);
    EXPECT_EQ(s.pending(), 0);
  }
}

TEST(Templates, ATaintFoundOnTheLastNodeIsNotAssumedForEver) {
  Scenario s;
  s.add_group("pool", {.size = 1});
  s.world().objects.edit_node(NodeName("pool-1"),
                              [](Node& node) { node.taints.push_back(no_schedule("maintenance")); });
  s.run_for(15min);
  s.deploy("web", 1);
  s.run_for(30min);
  EXPECT_EQ(s.pending(), 0);
}

TEST(Arriving, StartupTaintsOnOldNodesDoNotMakeTheGroupUnhealthy) {
  Scenario s;
  s.settings().nodes.startup_taints = {"starting"};
  s.add_group("pool", {.size = 4});
  for (const std::string& name : s.nodes("pool")) {
    s.world().objects.edit_node(NodeName(name), [](Node& node) { node.taints.push_back(no_schedule("starting")); });
  }
  s.deploy("web", 1);
  s.run_for(90s);
  EXPECT_EQ(s.pending(), 0);
}

TEST(DryRun, AdviceStandsAndNothingChanges) {
  Scenario s;
  s.settings().dry_run = true;
  s.add_group("busy");
  s.add_group("idle", {.size = 1});
  s.deploy("web", 2, {.cpu = 3, .group = "busy"});
  s.run_for(3h);
  EXPECT_EQ(s.size("busy"), 0);
  EXPECT_EQ(s.node("idle-1")->marks, NodeMarks{});
  ASSERT_EQ(s.decisions(Act::Grow).size(), 1U);
  EXPECT_TRUE(s.decisions(Act::Grow).front().advice);
  EXPECT_EQ(s.decisions(Act::BeginRemoval).size(), 1U);
  EXPECT_TRUE(s.decisions(Act::BackOff).empty());
}

}  // namespace
}  // namespace nodetide::test

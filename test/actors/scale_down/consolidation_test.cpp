#include "test/actors/scale_down/move_scenario.hpp"

// Replacing nodes by better ones.
namespace nodetide::test {
namespace {

using testing::HasSubstr;

// The outcome of `add_big_and_small`, when nothing is bought twice and no pod moves twice.
void expect_downsized(const MoveScenario& s) {
  EXPECT_EQ(s.bought, (Bought{{"small", 1}}));
  EXPECT_EQ(std::pair(s.size("big"), s.size("small")), std::pair(0, 1));
  EXPECT_EQ(s.evicted.size(), 2U);
  EXPECT_EQ(s.pending(), 0);
}

void expect_untouched(const MoveScenario& s) {
  EXPECT_EQ(s.bought, Bought{});
  EXPECT_EQ(s.most_closed, 0);
}

TEST(Consolidation, TheNewNodeComesFirstAndThenNothingMoreHappens) {
  for (const bool direct : {false, true}) {
    MoveScenario s;
    s.consolidate();
    s.add_big_and_small({.direct = direct}, {.boot_time = 5min, .direct = direct});
    s.run_for(9min);
    expect_untouched(s);
    EXPECT_THAT(s.verdict("big-1"), HasSubstr("1 node of small can replace it, which saves 0.700 an hour"));
    s.run_for(5min);
    EXPECT_TRUE(s.is_closed("big-1") && s.evicted.empty());
    s.run_for(3h);
    expect_downsized(s);
  }
}

TEST(Consolidation, AGroupsOptionOverridesTheFlag) {
  for (const auto& [flag, options, moves] :
       {std::tuple(false, "{}", false), {false, "{consolidate: true}", true}, {true, "{consolidate: false}", false}}) {
    MoveScenario s;
    s.settings().scale_down.consolidate = flag;
    s.add_big_and_small();
    s.set_rule("big", std::string("options: ") + options);
    s.run_for(30min);
    moves ? expect_downsized(s) : expect_untouched(s);
  }
}

TEST(Consolidation, WhatKeepsANodeKeepsItFromBeingReplaced) {
  const std::map<std::string, std::function<void(MoveScenario&)>> obstacles{
      {"an older agent", [](MoveScenario& s) { s.settings().edge = EdgeCapabilities::of_first_release(); }},
      {"no scale-down", [](MoveScenario& s) { s.settings().scale_down.enabled = false; }},
      {"a dry run", [](MoveScenario& s) { s.settings().dry_run = true; }},
      {"its minimum", [](MoveScenario& s) { s.set_rule("big", "min: 1"); }},
      {"the other's maximum", [](MoveScenario& s) { s.set_rule("small", "max: 0"); }},
      {"a pause", [](MoveScenario& s) { s.set_rule("big", "pause: shrinking"); }},
      {"the other's pause", [](MoveScenario& s) { s.set_rule("small", "pause: growing"); }},
      {"rules that were never valid", [](MoveScenario& s) { s.set_rule("big", "budgets: 0"); }},
      {"the most nodes", [](MoveScenario& s) { s.limits().max_nodes = 2; }},
      {"the most cores", [](MoveScenario& s) { s.limits().cores = {0, 17}; }},
      {"the fewest cores", [](MoveScenario& s) { s.limits().cores = {12, 100}; }},
      {"a disruption budget", [](MoveScenario& s) { s.add_budget("web", 0); }},
      {"a pod that needs it", [](MoveScenario& s) { s.deploy("tied", 1, {.cpu = 0.1, .group = "big"}); }},
      {"do-not-disrupt", [](MoveScenario& s) {
         s.deploy("job", 1, a_shape("job").with([](PodShape& shape) { shape.do_not_disrupt = 0s; }));
       }}};
  for (const auto& [name, arrange] : obstacles) {
    SCOPED_TRACE(name);
    MoveScenario s;
    s.consolidate();
    s.add_big_and_small();
    arrange(s);
    s.run_for(30min);
    expect_untouched(s);
  }
}

TEST(Consolidation, ManyNodesOfTwoGroupsBecomeOneAndAllCloseFirst) {
  MoveScenario s;
  s.consolidate();
  s.add_priced("a", 0.1, {.cpu = 2, .size = 3});
  s.add_priced("b", 0.1, {.cpu = 2, .size = 3});
  s.add_priced("large", 0.3, {.cpu = 8});
  s.deploy("web", 6, {.cpu = 1.2});
  s.run_for(2h);
  EXPECT_EQ(s.bought, (Bought{{"large", 1}}));
  EXPECT_EQ(s.size("a") + s.size("b"), 0);
  ASSERT_EQ(s.evicted.size(), 6U);
  EXPECT_EQ(s.evicted.front().closed, 6);
}

TEST(Consolidation, OneNodeBecomesManyOfTwoGroups) {
  MoveScenario s;
  s.consolidate();
  s.add_priced("big", 1.6, {.cpu = 32, .memory_gib = 128, .size = 1});
  s.add_priced("cores", 0.08, {.cpu = 2, .memory_gib = 4});
  s.add_priced("memory", 0.2, {.cpu = 2, .memory_gib = 32});
  s.deploy("web", 3, {.cpu = 1.5});
  s.deploy("cache", 1, {.cpu = 1, .memory_gib = 24});
  s.run_for(2h);
  EXPECT_EQ(s.bought, (Bought{{"cores", 3}, {"memory", 1}}));
  EXPECT_EQ(s.size("big") + s.pending(), 0);
  EXPECT_EQ(s.evicted.size(), 4U);
}

TEST(Consolidation, NodesAboveTheThresholdAreMerged) {
  MoveScenario s;
  s.consolidate({Expander::LeastWaste});
  s.add_group("pool", {.size = 3});
  s.deploy("web", 12, {.cpu = 0.6});
  s.run_for(2h);
  EXPECT_EQ(s.bought, Bought{});
  EXPECT_EQ(s.size("pool"), 2);
  EXPECT_EQ(s.evicted.size(), 4U);
}

TEST(Consolidation, ANewNodesDaemonSetsCountAgainstIt) {
  MoveScenario s;
  s.consolidate();
  s.add_big_and_small();
  s.deploy("agent", 1, a_shape("agent").daemon().cpu(1));
  s.run_for(1h);
  EXPECT_EQ(s.bought, (Bought{{"small", 2}}));
  EXPECT_EQ(s.size("big") + s.pending(), 0);
}

TEST(Consolidation, ATriflingSavingMovesNoPod) {
  MoveScenario s;
  s.consolidate();
  s.add_priced("dear", 0.2, {.size = 1});
  s.add_priced("cheap", 0.198, {});
  s.deploy("web", 12, {.cpu = 0.3});
  s.run_for(1h);
  expect_untouched(s);
  EXPECT_THAT(s.verdict("dear-1"), HasSubstr("saves 0.002 an hour, which is too little for moving 12 pods"));
}

TEST(Consolidation, ThePodWithTheHigherPriorityOrDeletionCostStays) {
  for (const auto& [node, priority, cost] :
       {std::tuple("dear-1", 1000, 0), {"dear-2", 1000, 0}, {"dear-1", 0, 1000}, {"dear-2", 0, 1000}}) {
    MoveScenario s;
    s.consolidate();
    s.add_priced("dear", 0.4, {.min = 1, .size = 2});
    s.add_priced("cheap", 0.1, {});
    s.deploy_on(node, "weighty", a_shape("weighty").cpu(3).priority(priority));
    s.run_for(1s);
    s.deploy("plain", 1, {.cpu = 3});
    s.world().objects.edit_pod({"default", "weighty-1"}, [value = cost](Pod& pod) { pod.deletion_cost = value; });
    s.run_for(1h);
    EXPECT_EQ(s.nodes("dear"), std::vector<std::string>{node});
    EXPECT_EQ(s.group_hosting("plain"), "cheap");
  }
}

TEST(Consolidation, APodThatHasJustMovedIsLeftAlone) {
  MoveScenario s;
  s.consolidate();
  s.add_big_and_small();
  ASSERT_TRUE(s.run_until([&] { return s.size("big") == 0; }));
  s.add_priced("bargain", 0.01, {.cpu = 2});
  s.run_for(15min);
  expect_downsized(s);
  EXPECT_THAT(s.verdict("small-1"), HasSubstr("RecentlyMoved"));
  s.run_for(15min);
  EXPECT_EQ(s.group_hosting("web"), "bargain");
}

TEST(Consolidation, WaitsForTheGroupsUnneededTimeAndCooldown) {
  for (const char* option : {"scale-down-unneeded-time", "scale-down-delay-after-add"}) {
    SCOPED_TRACE(option);
    MoveScenario s;
    s.consolidate();
    s.set_rule("big", std::string("options: {") + option + ": 1h}");
    s.add_priced("big", 0.8, {.cpu = 16});
    s.deploy("web", 2, {.cpu = 0.6});
    s.run_for(1min);
    s.add_priced("small", 0.1, {.cpu = 2});
    s.run_for(58min);
    EXPECT_EQ(s.most_closed, 0);
    s.run_for(7min);
    EXPECT_EQ(s.size("big"), 0);
  }
}

TEST(Consolidation, TheExpandersSayWhatIsBetter) {
  using enum Expander;
  struct Row {
    std::vector<Expander> expanders;
    double preferred_price;
    const char* from;
    const char* to;
  };
  for (const Row& row : std::vector<Row>{{{Priority}, 0.4, "other", "preferred"},
                                         {{Priority, Price}, 0.4, "preferred", "preferred"},
                                         {{Price, Priority}, 0.4, "preferred", "other"},
                                         {{Price, Priority}, 0.4, "other", "other"},
                                         {{Price, Priority}, 0.2, "other", "preferred"},
                                         {{Price}, 0.2, "other", "other"}}) {
    MoveScenario s;
    s.consolidate(row.expanders);
    s.add_priced("preferred", row.preferred_price, {.priority = 2});
    s.add_priced("other", 0.2, {.priority = 1});
    s.resize(row.from, 1);
    s.deploy("web", 2, {.cpu = 1.8});
    s.run_for(2h);
    EXPECT_EQ(s.group_hosting("web"), row.to);
    EXPECT_EQ(s.evicted.size(), std::string_view(row.from) == row.to ? 0U : 2U);
  }
}

TEST(Consolidation, PodsReturnToSpotOnceItHasMachinesAgain) {
  for (const Expander expander : {Expander::Priority, Expander::Price}) {
    MoveScenario s;
    s.consolidate({expander});
    s.add_priced("spot", 0.06, {.priority = 2, .boot = Boot::Fails});
    s.add_priced("fallback", 0.2, {.priority = 1});
    s.deploy("web", 12, {.cpu = 1.2});
    s.run_for(1h);
    EXPECT_TRUE(s.evicted.empty());
    s.change_group("spot", [](GroupSpec& spec) { spec.boot = Boot::Joins; });
    s.run_for(1h);
    EXPECT_EQ(std::pair(s.size("spot"), s.size("fallback")), std::pair(4, 0));
    EXPECT_EQ(s.evicted.size(), 12U);
  }
}

TEST(Replacement, OneThatFailsIsGivenBackAndCostsNoPod) {
  for (const auto& [boot, direct] : {std::pair(Boot::Fails, false),
                                     {Boot::NeverJoins, false},
                                     {Boot::NeverJoins, true},
                                     {Boot::NeverReady, false},
                                     {Boot::Never, false},
                                     {Boot::OutOfStock, true}}) {
    SCOPED_TRACE(name_of(boot));
    MoveScenario s;
    s.consolidate();
    s.add_big_and_small({}, {.boot = boot, .direct = direct});
    ASSERT_TRUE(s.run_until([&] { return s.size("small") == 1; }));
    EXPECT_TRUE(s.run_until([&] { return s.size("small") == 0 && !s.is_closed("big-1"); }));
    EXPECT_EQ(s.last_cause(Act::UndoRemoval), Cause::ReplacementFailed);
    s.run_for(3h);
    EXPECT_LE(s.bought["small"], 8);
    EXPECT_TRUE(s.evicted.empty());
  }
}

TEST(Replacement, OneThatIsNoLongerWantedIsGivenBackAndCostsNoPod) {
  const std::map<std::string, std::function<void(MoveScenario&)>> changes{
      {"the pods have gone", [](MoveScenario& s) { s.scale("web", 0); }},
      {"the option is off",
       [](MoveScenario& s) {
         s.set_rule("big", "options: {consolidate: false, scale-down-utilization-threshold: 0}");
       }},
      {"its price has risen",
       [](MoveScenario& s) {
         s.change_group("small",
                        [](GroupSpec& spec) { spec.amend = [](Group& group) { group.prices.own = Price(900'000); }; });
       }},
      {"the minimum has risen", [](MoveScenario& s) { s.set_rule("big", "min: 1"); }},
      {"a window has closed", [](MoveScenario& s) { s.set_rule("big", "budgets: [{nodes: 0}]"); }},
      {"a budget blocks", [](MoveScenario& s) { s.add_budget("web", 0); }},
      {"the node has opted out", [](MoveScenario& s) {
         s.world().objects.edit_node(NodeName("big-1"), [](Node& node) { node.scale_down_disabled = true; });
       }}};
  for (const auto& [name, change] : changes) {
    SCOPED_TRACE(name);
    MoveScenario s;
    s.consolidate();
    s.add_big_and_small();
    ASSERT_TRUE(s.run_until([&] { return s.size("small") == 1; }));
    change(s);
    s.run_for(1h);
    EXPECT_EQ(s.bought, (Bought{{"small", 1}}));
    EXPECT_EQ(s.size("small"), 0);
    EXPECT_TRUE(s.evicted.empty() && !s.is_closed("big-1"));
  }
}

TEST(Replacement, APendingPodGetsTheOldNodeBack) {
  MoveScenario s;
  s.consolidate();
  s.add_big_and_small({.boot_time = 5min}, {.boot_time = 5min});
  ASSERT_TRUE(s.run_until([&] { return s.size("small") == 1; }));
  s.deploy("large", 1, {.cpu = 14});
  s.run_for(20s);
  EXPECT_EQ(s.pending(), 0);
  s.run_for(1h);
  EXPECT_TRUE(s.evicted.empty());
  EXPECT_EQ(s.bought, (Bought{{"small", 1}})) << "a node was bought for a pod that got the old one";
}

TEST(Replacement, APendingPodMayTakeTheNewNode) {
  MoveScenario s;
  s.consolidate();
  s.add_big_and_small({}, {.max = 1});
  ASSERT_TRUE(s.run_until([&] { return s.size("small") == 1; }));
  s.deploy("tied", 1, {.cpu = 1.5, .group = "small"});
  s.run_for(1h);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_TRUE(s.evicted.empty() && !s.is_closed("big-1"));
}

TEST(Replacement, IsBoughtOnceWheneverNodetideEnds) {
  const std::map<std::string, std::function<bool(MoveScenario&)>> stages{
      {"closed", [](MoveScenario& s) { return s.is_closed("big-1"); }},
      {"ordered", [](MoveScenario& s) { return s.size("small") == 1; }},
      {"joined", [](MoveScenario& s) { return !s.nodes("small").empty(); }},
      {"half drained", [](MoveScenario& s) { return !s.evicted.empty(); }},
      {"drained", [](MoveScenario& s) { return s.evicted.size() == 2; }}};
  const std::map<std::string, std::function<void(MoveScenario&)>> ends{
      {"killed", [](MoveScenario& s) { s.restart(); }},
      {"away for long", [](MoveScenario& s) { s.restart(40min); }},
      {"stopped", [](MoveScenario& s) { s.process().stop(); }},
      {"its planner crashes", [](MoveScenario& s) {
         s.process().crash_actor([](const Address& actor) { return actor.role == Role::ScaleDown; });
       }}};
  for (const auto& stage : stages) {
    for (const auto& [how, end] : ends) {
      SCOPED_TRACE(testing::Message() << how << " when " << stage.first);
      MoveScenario s;
      s.consolidate();
      s.settings().scale_down.unneeded_time = 1min;
      s.add_big_and_small();
      ASSERT_TRUE(s.run_until([&] { return stage.second(s); }));
      end(s);
      s.run_for(70min);
      expect_downsized(s);
    }
  }
}

TEST(Replacement, IsBoughtOnceWhateverBecomesOfTheOrder) {
  using enum Fate::Kind;
  for (const Fate::Kind kind : {KillsBefore, KillsAfter, LandsLate, Hangs, Fails}) {
    for (const bool direct : {false, true}) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(kind) << " " << direct);
      MoveScenario s;
      s.consolidate();
      s.add_big_and_small({}, {.direct = direct});
      s.next_call<simulated::TargetWrite>({.kind = kind, .delay = 50s});
      s.run_for(1h);
      expect_downsized(s);
    }
  }
}

}  // namespace
}  // namespace nodetide::test

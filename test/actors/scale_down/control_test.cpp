#include <set>

#include "messages/model/text.hpp"
#include "test/actors/scale_down/move_scenario.hpp"

// What operators ask for, and their limits on it: node budgets, rotation, retirement and surges.
namespace nodetide::test {
namespace {

// How many of a group's first nodes, which begin a day old, are still there.
int surviving(const Scenario& s, const std::string& group, int first_nodes) {
  int count = 0;
  for (int number = 1; number <= first_nodes; ++number) count += s.node(group + "-" + std::to_string(number)) ? 1 : 0;
  return count;
}

TEST(NodeBudgets, TheSmallestPacesEvenEmptyNodes) {
  for (const auto& [budgets, at_once] : {std::pair("[]", 10),
                                         {"[{nodes: 2}]", 2},
                                         {"[{nodes: 25%}]", 3},
                                         {"[{nodes: 50%}, {nodes: 1}]", 1},
                                         {"[{nodes: 1, reasons: [Drifted]}]", 10},
                                         {"[{nodes: 0%}]", 0}}) {
    SCOPED_TRACE(budgets);
    MoveScenario s;
    s.add_group("pool", {.size = 10});
    s.set_rule("pool", std::string("budgets: ") + budgets);
    s.run_for(30min);
    EXPECT_EQ(s.most_closed, at_once);
    EXPECT_EQ(s.size("pool"), at_once == 0 ? 10 : 0);
  }
}

TEST(NodeBudgets, HoldOnlyTheirReasons) {
  for (const auto& [reason, kept] : {std::pair("Empty", "empty"),
                                     {"Underutilized", "dear light"},
                                     {"Consolidated", "dear"},
                                     {"Drifted", "old retired"},
                                     {"Expired", "old"},
                                     {"Retired", "retired"}}) {
    SCOPED_TRACE(reason);
    MoveScenario s;
    s.add_priced("home", 0.01, {.cpu = 64, .min = 1, .size = 1});
    const std::vector<std::string> groups{"dear", "empty", "light", "old", "retired"};
    for (const std::string& group : groups) {
      s.add_priced(group, 1, {.size = 1});
      if (group != "empty") s.deploy_on(group + "-1", group, a_shape(group).cpu(group == "light" ? 0.1 : 3));
    }
    // Room on the others would make them wait for each other.
    for (const std::string& group : groups) s.cordon(group + "-1");
    s.process().set_group_rules(
        std::string("{version: 1, rules: [{match: {name: '*'}, budgets: [{nodes: 0, reasons: [") + reason +
        "]}]}, "
        "{match: {name: '[de]*'}, options: {consolidate: true}}, {match: {name: old}, options: {max-node-age: 12h}}, "
        "{match: {name: retired}, retire: true}]}");
    s.run_for(1h);
    std::vector<std::string> left = groups;
    std::erase_if(left, [&](const std::string& group) { return !s.node(group + "-1"); });
    EXPECT_EQ(join(left, " "), kept);
  }
}

TEST(NodeBudgets, AClosedWindowHoldsRemovalsUntilItEndsButNeverGrowth) {
  MoveScenario s;
  s.consolidate();
  s.add_big_and_small();
  // The scenario begins at 09:00 there.
  s.set_rule("*", "budgets: [{nodes: 0, schedule: 0 8 * * tue, duration: 3h, timeZone: Asia/Tokyo}]");
  s.run_for(30min);
  s.deploy("large", 1, {.cpu = 15});
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
  s.scale("large", 0);
  s.run_for(87min);
  EXPECT_EQ(s.most_closed, 0);
  EXPECT_THAT(s.verdict("big-1"), testing::HasSubstr("NodeBudgetSpent"));
  s.run_for(15min);
  EXPECT_EQ(s.size("big"), 0);
  EXPECT_EQ(s.bought, (Bought{{"big", 1}, {"small", 1}}));
}

TEST(NodeBudgets, LimitTheSizeOfAMoveAndOutlastABadEdit) {
  MoveScenario s;
  s.consolidate();
  s.add_priced("dear", 0.4, {.size = 6});
  s.add_priced("cheap", 0.1, {});
  s.deploy("web", 6, {.cpu = 3});
  s.set_rule("dear", "budgets: [{nodes: 2}]");
  s.run_for(1min);
  s.set_rule("dear", "budgets: [{nodes: all}]");
  s.run_for(1h);
  EXPECT_EQ(s.most_closed, 2);
  EXPECT_EQ(std::pair(s.size("dear"), s.size("cheap")), std::pair(0, 6));
  EXPECT_EQ(s.evicted.size(), 6U);
}

TEST(Rotation, AGroupAtItsMinimumGetsEachNewNodeFirst) {
  for (const bool direct : {false, true}) {
    MoveScenario s;
    s.add_group("pool", {.min = 3, .size = 3, .direct = direct});
    s.deploy("web", 3, {.cpu = 3});
    s.set_rule("pool", "options: {max-node-age: 25h}");
    s.run_for(59min);
    EXPECT_EQ(s.most_closed, 0);
    std::set<int> sizes;
    for (; s.elapsed() < 150min; s.run_for(5s)) sizes.insert(s.size("pool"));
    EXPECT_EQ(sizes, (std::set{3, 4}));
    EXPECT_EQ(surviving(s, "pool", 3), 0);
    EXPECT_EQ(s.bought, (Bought{{"pool", 3}}));
    EXPECT_EQ(s.evicted.size(), 3U);
  }
}

TEST(Rotation, WithNoBudgetATenthOfAGroupGoesAtATime) {
  MoveScenario s;
  s.settings().scale_down.max_node_age = 12h;
  s.add_group("pool", {.min = 18, .max = 40, .size = 18});
  s.run_for(1h);
  EXPECT_EQ(s.most_closed, 2);
  EXPECT_EQ(surviving(s, "pool", 18), 0);
  EXPECT_EQ(s.bought, (Bought{{"pool", 18}}));
}

TEST(Rotation, NodesOfOneAgeInManyGroupsDoNotAllGoTogether) {
  MoveScenario s;
  s.settings().scale_down.max_node_age = 25h;
  for (const char* group : {"a", "b", "c", "d", "e", "f"}) s.add_group(group, {.min = 1, .size = 1});
  s.run_for(130min);
  EXPECT_EQ(s.bought.size(), 6U);
  EXPECT_LE(s.most_closed, 3);
}

TEST(Rotation, AGroupThatCannotGrowKeepsItsNodeAndSaysWhy) {
  MoveScenario s;
  s.settings().scale_down.max_node_age = 12h;
  s.add_group("pool", {.max = 1, .size = 1});
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(1h);
  EXPECT_EQ(s.most_closed, 0);
  EXPECT_THAT(s.verdict("pool-1"), testing::ContainsRegex("older than 12h.*maximum size"));
}

TEST(Retirement, EmptiesAGroupGentlyAndItNeverGrows) {
  MoveScenario s;
  s.add_group("old", {.size = 2});
  s.add_group("new");
  s.deploy("web", 4, {.cpu = 1.8});
  s.add_budget("web", 1);
  s.set_rule("old", "min: 2, retire: true");
  s.run_for(30min);
  EXPECT_EQ(s.size("old"), 0);
  s.scale("web", 6);
  s.run_for(30min);
  EXPECT_EQ(s.bought, (Bought{{"new", 3}}));
  EXPECT_EQ(s.most_closed, 1);
  EXPECT_EQ(s.evicted.size(), 4U);
}

TEST(Retirement, KeepsPodsSpreadOverZones) {
  MoveScenario s;
  for (const std::string zone : {"a", "b", "c"}) {
    s.add_group("old-" + zone, {.size = 1, .zone = zone});
    s.add_group("new-" + zone, {.zone = zone});
  }
  s.deploy("web", 6, a_shape("web").cpu(1.5).spread(zone_label));
  s.set_rule("old-*", "retire: true");
  s.run_for(1h);
  EXPECT_EQ(s.bought, (Bought{{"new-a", 1}, {"new-b", 1}, {"new-c", 1}}));
  EXPECT_EQ(s.size("old-a") + s.size("old-b") + s.size("old-c") + s.pending(), 0);
  EXPECT_EQ(s.evicted.size(), 6U);
}

TEST(Retirement, APodWithNowhereToGoKeepsItsNode) {
  MoveScenario s;
  s.add_group("old", {.size = 1});
  s.add_group("new");
  s.deploy("tied", 1, {.cpu = 3, .group = "old"});
  s.set_rule("old", "retire: true");
  s.run_for(1h);
  EXPECT_EQ(s.most_closed, 0);
  EXPECT_THAT(s.verdict("old-1"), testing::HasSubstr("NoPlaceForPod: its group is retired, but"));
}

// The only replica of a Deployment, on an underused node.
simulated::Workload lone_replica(MoveScenario& s) {
  s.settings().drain.surge_before_evict = true;
  s.add_group("home", {.min = 1, .size = 1, .zone = "a"});
  s.add_group("pool", {.size = 1, .zone = "b"});
  return {.id = {"default", "lone"},
          .shape = *a_shape("lone").cpu(0.1).build(),
          .times = {.start = 3min},
          .node = NodeName("pool-1"),
          .binds_once = true,
          .deployment = Deployment{}};
}

// Runs until the node is gone. False if there was a moment with no ready replica.
bool goes_with_no_gap(MoveScenario& s, const std::string& node) {
  const auto is_down = [&] {
    const auto serves = [](const Shared<Pod>& pod) { return pod->ready && !pod->deleted; };
    return std::ranges::none_of(s.world().objects.list<Pod>(Source::Pods), serves);
  };
  return s.run_until([&] { return is_down() || !s.node(node); }) && !is_down();
}

TEST(Surge, ALoneReplicaIsNeverDownThoughItsBudgetBlocksForEver) {
  for (const bool killed : {false, true}) {
    MoveScenario s;
    s.world().workloads.apply(lone_replica(s));
    s.add_budget("lone", 0);
    if (killed) s.next_call<simulated::RestartWrite>({.kind = Fate::Kind::KillsAfter});
    s.run_for(5min);
    EXPECT_TRUE(goes_with_no_gap(s, "pool-1"));
    EXPECT_EQ(s.restarts, 1);
    EXPECT_TRUE(s.evicted.empty());
    EXPECT_EQ(s.world().objects.list<Pod>(Source::Pods).size(), 1U);
  }
}

TEST(Surge, WorksWithinAMove) {
  MoveScenario s;
  s.consolidate();
  s.settings().drain.surge_before_evict = true;
  s.add_priced("big", 0.8, {.cpu = 16, .size = 1});
  s.add_priced("small", 0.1, {.cpu = 2});
  s.world().workloads.apply({.id = {"default", "lone"},
                             .shape = *a_shape("lone").cpu(1.5).build(),
                             .times = {.start = 3min},
                             .deployment = Deployment{}});
  s.run_for(5min);
  EXPECT_TRUE(goes_with_no_gap(s, "big-1"));
  EXPECT_EQ(s.bought, (Bought{{"small", 1}}));
  EXPECT_EQ(s.restarts, 1);
}

TEST(Surge, WhereItCannotWorkTheUsualRulesApplyAndTheVerdictSaysWhy) {
  using simulated::Workload;
  const std::map<std::string, std::function<void(Workload&)>> obstacles{
      {"it is paused",
       [](Workload& lone) { lone.deployment = Deployment{.cannot_surge = Impediment("it is paused")}; }},
      {"it belongs to no Deployment", [](Workload& lone) { lone.deployment.reset(); }},
      {"its volume data is for one node", [](Workload& lone) { lone.shape = *a_shape("lone").claim("data").build(); }},
      {"its anti-affinity", [](Workload& lone) { lone.shape = *a_shape("lone").avoids("lone", zone_label).build(); }}};
  for (const auto& [why, hinder] : obstacles) {
    SCOPED_TRACE(why);
    MoveScenario s;
    Workload lone = lone_replica(s);
    const ObjectName claim{"default", "data"};
    s.world().objects.put(Source::Volumes, {"", "disk"}, share(Volume{.id = {"", "disk"}, .claim = claim}));
    s.world().objects.put(
        Source::Claims, claim,
        share(Claim{.id = claim, .volume = "disk", .bound = true, .access_modes = {"ReadWriteOnce"}}));
    hinder(lone);
    s.world().workloads.apply(lone);
    s.add_budget("lone", 0);
    s.run_for(20min);
    EXPECT_EQ(s.most_closed, 0);
    EXPECT_THAT(s.verdict("pool-1"), testing::HasSubstr(why));
    s.add_budget("lone", 1);
    s.run_for(20min);
    EXPECT_EQ(s.evicted.size(), 1U);
    EXPECT_EQ(s.restarts + s.size("pool"), 0);
  }
}

TEST(Surge, ARefusedRestartFallsBackOnEviction) {
  MoveScenario s;
  s.world().workloads.apply(lone_replica(s));
  s.next_call<simulated::RestartWrite>({.kind = Fate::Kind::Fails, .failure = CallFailure::Denied});
  s.run_for(15min);
  EXPECT_EQ(s.last_cause(Act::Warn), Cause::CannotSurge);
  EXPECT_EQ(s.evicted.size(), 1U);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(Surge, ASuccessorThatNeverTurnsReadyCostsNoPodAndOneRestart) {
  MoveScenario s;
  simulated::Workload lone = lone_replica(s);
  s.world().workloads.apply(lone);
  s.run_for(5min);
  lone.times.start = 24h;
  s.world().workloads.apply(lone);
  s.run_for(2h);
  EXPECT_EQ(s.last_cause(Act::UndoRemoval), Cause::SuccessorNotReady);
  EXPECT_EQ(s.restarts, 1);
  EXPECT_TRUE(s.evicted.empty());
}

}  // namespace
}  // namespace nodetide::test

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "messages/model/text.hpp"
#include "support/environment.hpp"
#include "test/bus/quota/fleet_model.hpp"

namespace nodetide::quota::model {
namespace {

std::string nodes_up_to(int most) { return fmt::format("limits: [{{name: all, resource: nodes, max: {}}}]\n", most); }

// Two clusters on a hub each, which have settled in.
class TwoHubs : public testing::Test {
 protected:
  TwoHubs() { fleet.run_for(30s); }
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> sizes() const { return {a.machines, b.machines}; }
  static std::pair<std::int64_t, std::int64_t> of(int first, int second) { return {first, second}; }

  Fleet fleet{Seed(1), nodes_up_to(20), 2};
  Cluster& a = fleet.add("a", 0);
  Cluster& b = fleet.add("b", 1);
};

TEST_F(TwoHubs, ClustersThatGrowAtOnceUseTheWholeLimitAndNoMore) {
  a.demand = b.demand = 15;
  fleet.run_for(20s);
  EXPECT_EQ(a.machines + b.machines, 20);
  const LimitUse use = fleet.use();
  EXPECT_EQ(std::tuple(use.used, use.held, use.wanted), std::tuple(20, 20, 10));
}

TEST_F(TwoHubs, AReserveIsTakenBackForAClusterThatNeedsIt) {
  EXPECT_EQ(fleet.use().held, 10);
  a.demand = 20;
  fleet.run_for(20s);
  EXPECT_EQ(sizes(), of(20, 0));
}

TEST_F(TwoHubs, AQuietFleetWritesOnlyToShowThatItIsThere) {
  const std::int64_t before = fleet.writes();
  fleet.run_for(100s);
  EXPECT_LE(fleet.writes() - before, 20);
}

TEST_F(TwoHubs, RoomThatComesFreeIsHandedOutInTurn) {
  Cluster& full = fleet.add("full", 0);
  full.demand = 20;
  fleet.run_for(40s);
  a.demand = b.demand = 50;
  while (full.demand > 10) {
    --full.demand;
    fleet.run_for(8s);
  }
  EXPECT_EQ(sizes(), of(5, 5));
}

TEST_F(TwoHubs, ACutOffClusterGrowsWithinWhatItHeldAndKeepsThatUntilItIsRetired) {
  fleet.move(a, -1);
  a.demand = 50;
  b.demand = 50;
  fleet.run_for(2min);
  EXPECT_EQ(sizes(), of(5, 15));
  EXPECT_TRUE(fleet.use().clusters.at(0).silent);

  a.running = false;
  fleet.set_limits(nodes_up_to(20) + "retired: [a]");
  fleet.run_for(20s);
  EXPECT_EQ(b.machines, 20);
}

TEST_F(TwoHubs, ARetiredClusterThatStillReportsIsCountedAndGetsNothing) {
  a.demand = 3;
  fleet.run_for(10s);
  fleet.set_limits(nodes_up_to(20) + "retired: [a]");
  fleet.run_for(10s);
  a.demand = b.demand = 50;
  fleet.run_for(1min);
  EXPECT_EQ(sizes(), of(3, 17));
}

TEST_F(TwoHubs, ALimitLoweredBelowUseStopsAllScaleUpsUntilUseFalls) {
  a.demand = b.demand = 8;
  fleet.run_for(20s);
  fleet.set_limits(nodes_up_to(10));
  fleet.run_for(10s);
  a.demand = 50;
  b.demand = 4;
  fleet.run_for(20s);
  EXPECT_EQ(sizes(), of(8, 4));
  b.demand = 0;
  fleet.run_for(20s);
  EXPECT_EQ(sizes(), of(10, 0));
}

TEST_F(TwoHubs, ANewLimitCountsWhatExistsAndARemovedOneHoldsNothing) {
  a.demand = 9;
  fleet.run_for(20s);
  fleet.set_limits("limits: [{name: gpus, resource: nvidia.com/gpu, max: 12}]");
  fleet.run_for(2s);
  b.demand = 30;
  fleet.run_for(30s);
  EXPECT_EQ(sizes(), of(9, 3));
  fleet.set_limits("limits: []");
  fleet.run_for(10s);
  EXPECT_EQ(sizes(), of(9, 30));
}

TEST_F(TwoHubs, WithStoreAndHubsLostNothingGrowsUntilTheCutOffClusterIsBack) {
  fleet.move(a, -1);
  fleet.wipe();
  for (const int hub : {0, 1}) fleet.restart_hub(hub);
  fleet.run_for(10s);
  a.demand = b.demand = 50;
  fleet.run_for(2min);
  EXPECT_EQ(sizes(), of(5, 0));
  EXPECT_NE(fleet.use().hold.find("what a may hold is not known"), std::string::npos) << fleet.use().hold;
  fleet.move(a, 0);
  fleet.run_for(30s);
  EXPECT_EQ(a.machines + b.machines, 20);
}

TEST_F(TwoHubs, AnOlderLedgerThatComesBackIsNotBelieved) {
  const Stored old = fleet.store().read(ledger_key).value_or(Stored{});
  a.demand = 18;
  fleet.run_for(20s);
  fleet.move(a, -1);
  ASSERT_TRUE(fleet.store().write(ledger_key, old.value, fleet.store().read(ledger_key).value_or(Stored{}).revision));
  for (const int hub : {0, 1}) fleet.restart_hub(hub);
  b.demand = 50;
  fleet.run_for(2min);
  EXPECT_LE(b.machines, 2);
}

TEST_F(TwoHubs, ARestartedAgentWithNoHubKnowsThatItIsLimited) {
  fleet.move(a, -1);
  fleet.restart_agent(a);
  a.demand = 50;
  fleet.run_for(3min);
  EXPECT_EQ(a.machines, 0);
}

TEST(Ledger, ALeftoverTooSmallForOneClustersNodesGoesToTheNext) {
  Fleet fleet(Seed(1), "limits: [{name: gpus, resource: nvidia.com/gpu, max: 12, clusters: {team: ml}}]", 1);
  Cluster& large = fleet.add("large", 0, {{"team", "ml"}}, 8);
  Cluster& small = fleet.add("small", 0, {{"team", "ml"}}, 1);
  Cluster& other = fleet.add("other", 0);
  large.demand = other.demand = 50;
  fleet.run_for(40s);
  small.demand = 50;
  fleet.run_for(40s);
  EXPECT_EQ(std::tuple(large.machines, small.machines, other.machines), std::tuple(1, 4, 50));
}

void inject_fault(Fleet& fleet, int hubs) {
  Random& random = fleet.random;
  Cluster& cluster = fleet.clusters[random.below(fleet.clusters.size())];
  const auto any_hub = [&] { return static_cast<int>(random.below(static_cast<std::uint64_t>(hubs))); };
  const std::uint64_t roll = random.below(200);
  if (roll < 50) {
    cluster.demand = random.below(2) == 0 ? 0 : static_cast<std::int64_t>(random.below(25));
  } else if (roll < 80) {
    fleet.move(cluster, any_hub());
  } else if (roll < 85) {
    fleet.move(cluster, -1);
  } else if (roll < 87) {
    fleet.restart_agent(cluster);
  } else if (roll < 92) {
    fleet.restart_hub(any_hub());
  } else if (roll == 92) {
    fleet.wipe();
  } else if (roll == 93) {
    fleet.wipe();
    for (int hub = 0; hub < hubs; ++hub) fleet.restart_hub(hub);
  }
}

// Returns the purchases made during the storm.
int weather_storm(std::uint64_t seed) {
  constexpr int hubs = 3;
  Fleet fleet(Seed(seed),
              "limits: [{name: nodes, resource: nodes, max: 30},"
              "         {name: gpus, resource: nvidia.com/gpu, max: 24, clusters: {region: east}}]",
              hubs);
  for (int n = 0; n < 5; ++n)
    fleet.add(fmt::format("c{}", n), n % hubs, {{"region", n < 3 ? "east" : "west"}}, std::int64_t{1} << (n % 3));
  int purchases = 0;
  fleet.bought = [&](const Cluster& cluster) {
    ++purchases;
    for (const Limit& limit : fleet.policy().limits)
      EXPECT_LE(fleet.total(limit), limit.most) << "seed " << seed << ": " << cluster.name << " passed " << limit.name;
  };
  fleet.run_for(15s);
  fleet.stormy = true;
  fleet.each_second = [&] { inject_fault(fleet, hubs); };
  fleet.run_for(5min);
  const int in_storm = purchases;

  // Nothing may have leaked: in the calm, one cluster can have the whole limit.
  fleet.stormy = false;
  fleet.each_second = [] {};
  for (Cluster& cluster : fleet.clusters) {
    fleet.move(cluster, 0);
    cluster.demand = cluster.name == "c4" ? 50 : 0;
  }
  for (int wait = 0; wait < 200 && fleet.clusters.back().machines < 30; ++wait) fleet.run_for(1s);
  EXPECT_EQ(fleet.clusters.back().machines, 30) << "seed " << seed << ": " << fleet.use().hold;
  return in_storm;
}

TEST(Ledger, NoGrantLacksAShareWhenOneReportProvesALossOrALimitChanges) {
  Random random;
  Ledger ledger{.lineage = Lineage(1), .serial = 5};
  ledger.adopt({.limits = {{"all", "nodes", 9}}}, {});
  Reports reports{{"a", {{.held = {GrantId(1)}}}}, {"b", {{.held = {GrantId(3)}}}}};
  const auto granted_to_a = [&] {
    ++ledger.serial;
    ledger.settle(reports, random, {});
    return ledger.grant_for("a", reports["a"].report.held).value_or(Grant{});
  };
  granted_to_a();
  reports["b"].report.held = {GrantId(5), Lineage(1), 99};
  const Grant after_loss = granted_to_a();
  EXPECT_NE(after_loss.stamp.lineage, Lineage(1));
  EXPECT_EQ(after_loss.shares.size(), 1U);

  reports["a"] = {.report = {.held = after_loss.stamp}, .fresh = false};
  ledger.adopt({.limits = {{"all", "cpu", 9}}}, {});
  EXPECT_EQ(granted_to_a().shares.size(), 1U);
}

TEST(Ledger, LimitsHoldThroughStormsAndNothingLeaks) {
  const std::int64_t seeds = parse_integer(environment_variable("NODETIDE_LEDGER_SEEDS")).value_or(6);
  int purchases = 0;
  for (std::int64_t seed = 1; seed <= seeds; ++seed) purchases += weather_storm(static_cast<std::uint64_t>(seed));
  EXPECT_GE(purchases, 3 * seeds) << "a storm in which nothing grows proves nothing";
}

}  // namespace
}  // namespace nodetide::quota::model

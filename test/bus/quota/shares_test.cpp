#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {
namespace {

using Uses = std::vector<ShareUse>;

// The core under fixed shares, and what it says of them.
class Shares : public testing::Test {
 protected:
  Shares() {
    s.world().history.listen([this](const simulated::Happening& happening) {
      const auto* issued = std::get_if<simulated::Issued>(&happening);
      if (issued == nullptr) return;
      const Action& action = issued->command->action;
      if (const auto* claim = std::get_if<ClaimShares>(&action)) claims.push_back(*claim);
      if (const auto* event = std::get_if<WriteEvent>(&action)) events[event->reason] = event->message;
    });
  }

  void grant(const std::string& name, const std::string& resource, std::int64_t granted, const Labels& groups = {}) {
    s.limits().shares.push_back({name, resource, LabelSelector::equal_to(groups), granted, 1'000'000});
    s.limits().grant = 7;
  }
  [[nodiscard]] Uses claimed() const { return claims.empty() ? Uses{} : claims.back().uses; }

  std::vector<ClaimShares> claims;
  std::map<std::string, std::string> events;
  Scenario s;
};

TEST_F(Shares, WithoutAnyNothingIsClaimed) {
  s.add_group("pool");
  s.deploy("web", 3, {.cpu = 3});
  s.run_for(2min);
  EXPECT_EQ(s.size("pool"), 3);
  EXPECT_TRUE(claims.empty());
}

TEST_F(Shares, HoldAcrossTheSelectedGroupsAndSayWhatIsStillWanted) {
  grant("east-cores", "cpu", 17'000, {{std::string(zone_label), "east"}});
  s.add_group("a", {.size = 1, .zone = "east"});
  s.add_group("b", {.cpu = 8, .zone = "east"});
  s.add_group("west", {.zone = "west"});
  s.deploy("first", 2, {.cpu = 3, .group = "a", .priority = 9});
  s.deploy("second", 3, {.cpu = 7, .group = "b"});
  s.deploy("free", 4, {.cpu = 3, .group = "west"});
  s.run_for(10s);
  EXPECT_EQ(claimed(), (Uses{{"east-cores", 16'000, 16'000}})) << "machines on their way count";
  s.run_for(3min);
  EXPECT_EQ(std::tuple(s.size("a"), s.size("b"), s.size("west")), std::tuple(2, 1, 4));
  EXPECT_EQ(claims.back(), (ClaimShares{7, {{"east-cores", 16'000, 16'000}}}));
  EXPECT_NE(events["NotTriggerScaleUp"].find("1 fleet limit east-cores reached"), std::string::npos);
  EXPECT_NE(events["FleetLimitReached"].find("(1000 cpu in all); it is granted 17 and has 16"), std::string::npos);
}

TEST_F(Shares, SelectByTheGroupsOwnLabelsTooAndSpareGroupsWithoutTheResource) {
  grant("gpus", std::string(gpu_resource), 5, {{"account", "ml"}});
  for (const auto& [name, gpus] : {std::pair{"gpu", 2}, {"plain", 0}}) {
    s.add_group(name, {.gpus = gpus});
    s.change_group(name, [](GroupSpec& spec) { spec.labels["account"] = "ml"; });
  }
  s.deploy("train", 3, {.gpus = 2});
  s.deploy("web", 2, {.cpu = 3.5, .group = "plain"});
  s.run_for(3min);
  EXPECT_EQ(std::pair(s.size("gpu"), s.size("plain")), std::pair(2, 2));
  EXPECT_EQ(claimed(), (Uses{{"gpus", 4, 2}}));

  s.scale("train", 0);
  s.run_for(30min);
  EXPECT_EQ(claimed(), (Uses{{"gpus", 0, 0}}));
}

TEST_F(Shares, CountAWriteThatMayStillLand) {
  grant("all", "nodes", 1);
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("hanging", {.priority = 2, .calls = Calls::Hang});
  s.add_group("other", {.priority = 1});
  s.deploy("web", 1);
  s.run_for(1min);
  EXPECT_EQ(s.size("other"), 0);
  EXPECT_EQ(claimed(), (Uses{{"all", 1, 1}}));
}

TEST_F(Shares, AreWantedForEveryGroupThatCouldHelpAndForAMinimum) {
  s.settings().scale_up.enforce_min_size = true;
  for (const std::string name : {"a", "b", "c"}) {
    grant(name, "nodes", 0, {{"group", name}});
    s.add_group(name, {.cpu = name == "c" ? 1.0 : 4.0, .min = name == "c" ? 3 : 0});
  }
  s.deploy("web", 2, {.cpu = 3});
  s.run_for(10s);
  EXPECT_EQ(claimed(), (Uses{{"a", 0, 2}, {"b", 0, 2}, {"c", 0, 3}}));
  EXPECT_TRUE(s.decisions(Act::Grow).empty());
}

TEST_F(Shares, AreStillWantedByAClusterThatHasUsedUpTheWholeLimit) {
  grant("all", "nodes", 2);
  s.limits().shares.back().fleet_most = 2;
  s.add_group("pool");
  s.deploy("web", 5, {.cpu = 3});
  s.run_for(2min);
  EXPECT_EQ(claimed(), (Uses{{"all", 2, 3}}));
}

TEST_F(Shares, ADryRunClaimsOnlyWhatExists) {
  grant("all", "nodes", 3);
  s.settings().dry_run = true;
  s.add_group("pool", {.size = 1});
  s.deploy("web", 9, {.cpu = 3});
  s.run_for(10s);
  EXPECT_EQ(claimed(), (Uses{{"all", 1, 0}}));
}

TEST(Prices, AGroupWithoutOneComesLastAndTheirLossStopsNothing) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Price, Expander::Priority};
  s.add_group("priced");
  s.add_group("unpriced", {.priority = 5});
  s.process().set_group_rules("{version: 1, rules: [{match: {name: priced}, price: 99}]}");
  s.deploy("web", 1, {.cpu = 3});
  s.run_for(2min);
  s.process().set_group_rules(std::nullopt);
  s.deploy("more", 2, {.cpu = 3});
  s.run_for(2min);
  EXPECT_EQ(std::pair(s.size("priced"), s.size("unpriced")), std::pair(1, 2));
}

}  // namespace
}  // namespace nodetide::test

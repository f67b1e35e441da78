#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {
namespace {

// So many groups and pods that bin-packing for each group would cost too much, so groups are compared by estimates.
class ManyGroups : public testing::Test {
 protected:
  ManyGroups() {
    for (int cores = 7; cores < 127; ++cores) {
      s.add_group(std::to_string(cores), {.cpu = 1.0 * cores, .memory_gib = 4.0 * cores, .max = 500, .zone = "a"});
    }
  }

  [[nodiscard]] int cores_provisioned() const {
    int sum = 0;
    for (int cores = 7; cores < 127; ++cores) sum += cores * s.size(std::to_string(cores));
    return sum;
  }

  Scenario s;
};

TEST_F(ManyGroups, TheLeastWastefulWins) {
  s.deploy("web", 499, {.cpu = 5, .memory_gib = 20});
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  // The least of all is 2,500, since no node holds just one such pod.
  EXPECT_EQ(cores_provisioned(), 2500);
}

TEST_F(ManyGroups, PodsThatKeepApartGetTheSmallestNodes) {
  s.deploy("apart", 450, a_shape("apart").cpu(1).avoids("apart"));
  s.run_for(10s);
  EXPECT_EQ(s.size("7"), 450);
  EXPECT_EQ(cores_provisioned(), 7 * 450);
}

TEST_F(ManyGroups, TheLastNodesUnderALimitGoToTheGroupThatHoldsMost) {
  s.settings().scale_up.expanders = {Expander::MostPods};
  // The control plane is one of them.
  s.limits().max_nodes = 3;
  s.deploy("web", 500, {.cpu = 2});
  s.run_for(10s);
  EXPECT_EQ(s.size("126"), 2);
}

TEST_F(ManyGroups, AGroupThatHoldsNothingProvisionsNothingThroughItsPeers) {
  s.settings().scale_up.expanders = {Expander::Priority};
  s.settings().balance = {.enabled = true, .ignored_labels = {"group"}};
  s.add_group("high", {.cpu = 200, .memory_gib = 800, .priority = 3, .zone = "a"});
  s.add_group("middle", {.cpu = 150, .memory_gib = 600, .priority = 2, .zone = "b"});
  s.add_group("low", {.cpu = 200, .memory_gib = 800, .size = 1, .priority = 1, .zone = "b"});
  s.deploy_on("low-1", "db", a_shape("db").cpu(200));
  s.deploy("web", 500, a_shape("web").cpu(2).near("db", zone_label));
  s.run_for(10s);
  EXPECT_EQ(s.size("middle"), 7);
  EXPECT_EQ(s.size("low"), 1);
}

TEST_F(ManyGroups, GroupsThatOnlySeemToFitArePassedOver) {
  s.add_group("b", {.cpu = 64, .memory_gib = 1024, .max = 20, .size = 1, .zone = "b"});
  s.deploy_on("b-1", "db", a_shape("db"));
  s.deploy("web", 500, a_shape("web").cpu(1).memory_gib(4).near("db", zone_label));
  s.run_for(3min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(cores_provisioned(), 0);
}

int calls_in_an_idle_hour(int groups) {
  Scenario s;
  for (int group = 0; group < groups; ++group) s.add_group("g" + std::to_string(group), {.min = 1, .size = 1});
  s.run_for(10min);
  const auto calls = std::make_shared<int>();
  s.world().history.listen([calls](const simulated::Happening& happening) {
    if (std::holds_alternative<simulated::Called>(happening)) ++*calls;
  });
  s.run_for(1h);
  return *calls;
}

TEST(IdleGroups, AddNoCalls) {
  const int few = calls_in_an_idle_hour(4);
  EXPECT_GT(few, 0);
  EXPECT_EQ(calls_in_an_idle_hour(40), few);
}

}  // namespace
}  // namespace nodetide::test

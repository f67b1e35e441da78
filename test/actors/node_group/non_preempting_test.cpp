#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

// Pods that may not preempt, and the expendable pods in their way.
namespace nodetide::test {
namespace {

ShapeBuilder polite_shape() {
  return a_shape("polite").cpu(3).selects("pool", "x").with([](PodShape& shape) { shape.may_preempt = false; });
}

void add_pool_of_one(Scenario& s, int size) {
  s.add_group("pool", {.max = 1, .size = size});
  s.change_group("pool", [](GroupSpec& spec) { spec.node.labels["pool"] = "x"; });
}

TEST(NonPreemptingPod, ANodeLostToExpendablePodsIsNotProvisionedAgainAndAgain) {
  Scenario s;
  add_pool_of_one(s, 0);
  s.change_group("pool", [](GroupSpec& spec) { spec.startup = {.time = 30s, .missing_labels = {"pool"}}; });
  s.deploy("filler", 1, a_shape("filler").cpu(3).priority(-100));
  s.deploy("polite", 1, polite_shape());
  s.run_for(2h);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
  EXPECT_EQ(s.nodes("pool"), std::vector<std::string>{"pool-1"});
  s.scale("polite", 0);
  s.run_for(30min);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(NonPreemptingPod, ANodeThatWasThereFirstMakesWayForANewOne) {
  Scenario s;
  add_pool_of_one(s, 1);
  s.deploy("filler", 1, a_shape("filler").cpu(3).priority(-100));
  s.run_for(1min);
  s.deploy("polite", 1, a_shape("polite").cpu(3).with([](PodShape& shape) { shape.may_preempt = false; }));
  s.run_for(30min);
  EXPECT_EQ(s.group_hosting("polite"), "pool");
}

TEST(NonPreemptingPod, NoNodeIsKeptForAPodThatIsItselfExpendable) {
  Scenario s;
  add_pool_of_one(s, 0);
  s.deploy("polite", 2, polite_shape().priority(-100));
  s.run_for(1min);
  s.resize("pool", 1);
  ASSERT_TRUE(s.run_until([&] { return s.pending() == 1; }, 5min));
  s.run_for(30min);
  EXPECT_EQ(s.size("pool"), 0);
}

}  // namespace
}  // namespace nodetide::test

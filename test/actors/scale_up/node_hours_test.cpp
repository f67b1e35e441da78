// Speed must not cost money: each workload runs once at the usual pace and once with batches held open for 10 s.

#include <gtest/gtest.h>

#include <array>

#include "providers/simulated/tally.hpp"
#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {
namespace {

constexpr std::array mixed_cores{0.25, 2.5, 0.5, 1.0, 3.0, 1.5};

// The parameter lists the sizes of machine on offer, in cores.
class NodeHours : public testing::TestWithParam<std::vector<int>> {
 protected:
  static void expect_no_dearer(const std::function<void(Scenario&)>& workload) {
    const double usual = node_hours(workload, {});
    const double patient = node_hours(workload, {10s, 10s, 10s});
    EXPECT_GT(patient, 0);
    EXPECT_LE(usual, patient * 1.02);
    std::ignore = std::printf("%.2f node-hours, against %.2f with patience\n", usual, patient);
  }

 private:
  // Over an hour. A node counts in proportion to its size.
  static double node_hours(const std::function<void(Scenario&)>& workload, Batching batching) {
    Scenario s;
    s.process().options().batching = batching;
    for (const int cores : GetParam()) {
      s.add_group(std::to_string(cores), {.cpu = 1.0 * cores, .memory_gib = 4.0 * cores, .max = 200});
    }
    const simulated::Tally tally(s.world());
    s.run_for(10s);
    workload(s);
    s.run_for(1h - s.elapsed());
    EXPECT_EQ(s.pending(), 0);
    double sum = 0;
    for (const auto& [id, group] : tally.totals().groups) sum += group.node_hours * std::stoi(id.value);
    return sum / GetParam().front();
  }
};

void deploy_sized(Scenario& s, const std::string& name, int replicas, double cores) {
  s.deploy(name, replicas, a_shape(name).cpu(cores).memory_gib(2 * cores));
}

// Pods of six sizes, one at a time.
void add_mixed_pods(Scenario& s, int count, Duration gap) {
  for (int pod = 0; pod < count; ++pod) {
    const std::size_t kind = static_cast<std::size_t>(pod) % mixed_cores.size();
    deploy_sized(s, "app-" + std::to_string(kind), 1 + pod / static_cast<int>(mixed_cores.size()),
                 mixed_cores.at(kind));
    s.run_for(gap);
  }
}

void deploy_revision(Scenario& s, const std::string& hash, int replicas) {
  s.deploy("web-" + hash, replicas, a_shape("web-" + hash).cpu(1).memory_gib(2).label("pod-template-hash", hash));
}

int count_ready(Scenario& s, const std::string& workload) {
  return static_cast<int>(std::ranges::count_if(s.world().objects.list<Pod>(Source::Pods), [&](const Shared<Pod>& pod) {
    return pod->ready && !pod->deleted && pod->shape->owner.name == workload;
  }));
}

// As a Deployment's controller does it, on full nodes: the new pods come first, and the old ones go a moment later.
void roll(Scenario& s, int surge, int unavailable) {
  constexpr int replicas = 80;
  deploy_revision(s, "old", replicas);
  s.run_for(15min);
  for (int old = replicas; old > 0 || count_ready(s, "web-new") < replicas; s.run_for(500ms)) {
    ASSERT_LT(s.elapsed(), 45min);
    deploy_revision(s, "new", std::min(replicas, replicas + surge - old));
    s.run_for(40ms);
    old = std::clamp(replicas - unavailable - count_ready(s, "web-new"), 0, old);
    s.scale("web-old", old);
  }
}

TEST_P(NodeHours, ARollingUpdateThatSurges) {
  expect_no_dearer([](Scenario& s) { roll(s, 20, 20); });
}

TEST_P(NodeHours, ARollingUpdateThatMustSurge) {
  expect_no_dearer([](Scenario& s) { roll(s, 20, 0); });
}

TEST_P(NodeHours, ARollingUpdateOfOnePodAtATime) {
  expect_no_dearer([](Scenario& s) { roll(s, 1, 1); });
}

TEST_P(NodeHours, ARollingUpdateThatMakesRoomFirst) {
  expect_no_dearer([](Scenario& s) { roll(s, 0, 20); });
}

TEST_P(NodeHours, ATrickleOfPods) {
  expect_no_dearer([](Scenario& s) { add_mixed_pods(s, 150, 2s); });
}

TEST_P(NodeHours, ABurstOverSeveralSeconds) {
  expect_no_dearer([](Scenario& s) { add_mixed_pods(s, 240, 25ms); });
}

INSTANTIATE_TEST_SUITE_P(Machines, NodeHours, testing::Values(std::vector{8}, std::vector{4, 8, 16}),
                         [](const auto& info) { return info.param.size() == 1 ? "OfOneSize" : "OfThreeSizes"; });

TEST(Rollout, OnlyItsPodsWaitAndOnlyForTenSeconds) {
  Scenario s;
  s.add_group("a", {.cpu = 1, .size = 2});
  deploy_revision(s, "old", 1);
  deploy_revision(s, "canary-7", 1);
  s.run_for(1min);
  deploy_revision(s, "new", 1);
  s.run_for(9s);
  EXPECT_EQ(s.size("a"), 2);
  s.deploy("other", 1);
  s.run_for(500ms);
  EXPECT_EQ(s.size("a"), 3);
  s.run_for(1s);
  EXPECT_EQ(s.size("a"), 4);

  // Neither a finished revision nor another Deployment with a longer name counts.
  s.scale("web-old", 0);
  s.run_for(2min);
  s.scale("web-new", 3);
  s.run_for(500ms);
  EXPECT_EQ(s.size("a"), 5);
}

}  // namespace
}  // namespace nodetide::test

#include <gtest/gtest.h>

#include "test/support/scenario/scenario.hpp"

namespace nodetide::test {
namespace {

void edit_live_node(Scenario& s, const std::string& name, const std::function<void(Node&)>& edit) {
  s.world().objects.edit_node(NodeName(name), edit);
}

// The provider states cpu and memory, and nothing else.
void declare_little(GroupSpec& spec) { spec.declared = DeclaredNode{.resources = a_node("any").value().capacity}; }

TEST(OddNodes, AnUnhealthyDeviceDoesNotLowerTheTemplatesCapacity) {
  for (const bool off_the_bus : {false, true}) {
    Scenario s;
    s.add_group("pool", {.gpus = 8, .min = 1, .size = 1});
    if (!off_the_bus) s.change_group("pool", declare_little);
    edit_live_node(s, "pool-1", [&](Node& node) {
      node.allocatable.set(gpu_resource, 7);
      if (off_the_bus) node.capacity.set(gpu_resource, 7);
    });
    s.deploy("train", 1, {.gpus = 8});
    s.run_for(2min);
    EXPECT_EQ(s.pending(), 0);
  }
}

TEST(OddNodes, ADeviceThatTheOnlyNodeLosesIsStillExpected) {
  Scenario s;
  s.add_group("pool", {.gpus = 2, .min = 1, .size = 1});
  s.change_group("pool", declare_little);
  s.run_for(1min);
  edit_live_node(s, "pool-1", [](Node& node) { node.capacity.other = node.allocatable.other = {}; });
  s.run_for(1min);
  s.deploy("train", 1, {.gpus = 2});
  s.run_for(2min);
  EXPECT_EQ(s.pending(), 0);
}

TEST(OddNodes, OneOddNodeIsOutvoted) {
  for (const std::string odd : {"pool-1", "pool-2", "pool-3"}) {
    Scenario s;
    s.add_group("pool", {.min = 3, .size = 3});
    s.change_group("pool", declare_little);
    edit_live_node(s, odd, [](Node& node) {
      node.capacity.memory_bytes = node.allocatable.memory_bytes = 8 * gibibyte;
      node.labels["group"] = "quarantine";
    });
    s.deploy("web", 3, {.memory_gib = 12, .group = "pool"});
    s.run_for(2min);
    EXPECT_EQ(s.pending(), 0) << odd;
    EXPECT_EQ(s.size("pool"), 4) << odd;
  }
}

TEST(OddNodes, ALabelThatNamesItsNodeIsNotCopied) {
  Scenario s;
  s.add_group("pool", {.min = 1, .size = 1});
  edit_live_node(s, "pool-1", [](Node& node) { node.labels["example.com/host"] = "rack7.pool-1"; });
  s.deploy("pinned", 2, a_shape("pinned").cpu(3).selects("example.com/host", "rack7.pool-1"));
  s.run_for(2min);
  EXPECT_EQ(s.size("pool"), 1);
  // Each new node has a value of its own, so pods that avoid each other by it can be helped.
  s.deploy("apart", 3, a_shape("apart").avoids("apart", "example.com/host"));
  s.run_for(10s);
  EXPECT_EQ(s.size("pool"), 3);
}

TEST(OddNodes, NodeFeaturesAreAssumedUntilANodeShowsOtherwise) {
  Scenario s;
  s.add_group("old", {.min = 1, .size = 1});
  s.add_group("unknown", {.cpu = 8});
  s.deploy("web", 1, a_shape("web").cpu(1).with([](PodShape& shape) { shape.required_features = {"Restart"}; }));
  s.run_for(2h);
  EXPECT_TRUE(s.decisions(Act::Grow, "old").empty());
  EXPECT_EQ(s.decisions(Act::Grow, "unknown").size(), 1U);
  ASSERT_EQ(s.pending(), 1);
  edit_live_node(s, "old-1", [](Node& node) { node.declared_features = std::vector<std::string>{"Other", "Restart"}; });
  s.run_for(1s);
  EXPECT_EQ(s.pending(), 0);
}

void add_group_with_undeclared_disk(Scenario& s) {
  s.add_group("pool");
  s.change_group("pool", [](GroupSpec& spec) {
    declare_little(spec);
    spec.node.capacity.storage_bytes = 100 * gibibyte;
  });
}

TEST(UnknownCapacity, OneNodeIsProvisionedToLearnTheDiskSize) {
  Scenario s;
  add_group_with_undeclared_disk(s);
  s.deploy("build", 6, a_shape("build").cpu(2).resource("ephemeral-storage", 60 * gibibyte));
  s.run_for(50s);
  EXPECT_EQ(s.size("pool"), 1);
  EXPECT_TRUE(s.decisions(Act::RefuseGrowth).empty());
  s.run_for(2min);
  EXPECT_EQ(s.size("pool"), 6);
  EXPECT_EQ(s.pending(), 0);
}

TEST(UnknownCapacity, ADiskThatTurnsOutTooSmallIsNotProvisionedAgain) {
  Scenario s;
  add_group_with_undeclared_disk(s);
  s.deploy("build", 6, a_shape("build").cpu(2).resource("ephemeral-storage", 200 * gibibyte));
  s.run_for(4h);
  ASSERT_EQ(s.decisions(Act::Grow).size(), 1U);
  EXPECT_EQ(s.decisions(Act::Grow).front().to, 1);
  EXPECT_EQ(s.size("pool"), 0);
}

TEST(UnknownCapacity, PodsThatWaitForTheDiskSizeDisplaceNoOthers) {
  for (const std::int32_t priority : {0, 10}) {
    Scenario s;
    add_group_with_undeclared_disk(s);
    s.deploy("build", 40,
             a_shape("build").cpu(1).resource("ephemeral-storage", 400 * gibibyte).with([&](PodShape& shape) {
               shape.priority = priority;
             }));
    s.deploy("web", 1, a_shape("web").cpu(1));
    s.run_for(3min);
    EXPECT_EQ(s.pending(), 40);
    EXPECT_EQ(s.size("pool"), priority == 0 ? 1 : 2) << "more important pods get a node of their own";
  }
}

TEST(UnknownCapacity, AnUnknownDiskSizeDoesNotOverruleTheExpander) {
  Scenario s;
  s.settings().scale_up.expanders = {Expander::Priority};
  s.add_group("pool", {.priority = 9});
  s.add_group("known", {.priority = 1});
  s.change_group("pool", declare_little);
  for (const std::string group : {"pool", "known"})
    s.change_group(group, [](GroupSpec& spec) { spec.node.capacity.storage_bytes = 100 * gibibyte; });
  s.deploy("build", 3, a_shape("build").cpu(2).resource("ephemeral-storage", 60 * gibibyte));
  s.run_for(3min);
  EXPECT_EQ(s.size("pool"), 3);
  EXPECT_EQ(s.size("known"), 0);
}

// Three pods that need a node each, and a local volume of 10 GiB on it.
void deploy_on_local_storage(Scenario& s, const std::string& provisioner) {
  simulated::Objects& objects = s.world().objects;
  objects.put(Source::StorageClasses, {"", "local"}, share(StorageClass{{"", "local"}, provisioner, true}));
  objects.put(Source::CsiDrivers, {"", "lvm"}, share(CsiDriver{{"", "lvm"}, true}));
  for (const std::string name : {"db-a", "db-b", "db-c"}) {
    const ObjectName id{"default", name};
    objects.put(Source::Claims, id, share(Claim{.id = id, .storage_class = "local", .bytes = 10 * gibibyte}));
    s.deploy(name, 1, a_shape(name).cpu(3).claim(name));
  }
}

void publish_local_storage(Scenario& s, const std::string& group, std::int64_t bytes) {
  for (const std::string& node : s.nodes(group)) {
    const ObjectName id{"default", node};
    const LabelSelector here = LabelSelector::equal_to({{std::string(hostname_label), node}});
    s.world().objects.put(Source::StorageCapacities, id, share(StorageCapacity{id, "local", here, bytes}));
  }
}

TEST(UnknownCapacity, OneNodeIsProvisionedToLearnItsLocalStorage) {
  Scenario s;
  s.add_group("diskless", {.cpu = 3, .min = 1, .size = 1});
  s.add_group("pool");
  deploy_on_local_storage(s, "lvm");
  s.run_for(3min);
  EXPECT_EQ(s.size("pool"), 1) << "its driver is given time to report";
  publish_local_storage(s, "pool", 100 * gibibyte);
  s.run_for(2min);
  EXPECT_EQ(s.size("pool"), 3);
  publish_local_storage(s, "pool", 100 * gibibyte);
  s.run_for(1min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 2U);
  EXPECT_TRUE(s.decisions(Act::DistrustPurchase).empty());
}

TEST(UnknownCapacity, AGroupKnownToHaveTheStorageComesBeforeAGuess) {
  for (const int others : {0, 1}) {
    Scenario s;
    s.add_group("guess", {.zone = "a"});
    s.add_group("known", {.cpu = 5, .zone = "z"});
    s.deploy("web", others, {.group = "guess"});
    s.run_for(10s);
    deploy_on_local_storage(s, "lvm");
    const ObjectName id{"default", "z"};
    const LabelSelector zone = LabelSelector::equal_to({{std::string(zone_label), "z"}});
    s.world().objects.put(Source::StorageCapacities, id, share(StorageCapacity{id, "local", zone, 1000 * gibibyte}));
    s.run_for(2min);
    EXPECT_EQ(s.pending(), 0);
    EXPECT_EQ(s.size("guess"), others);
  }
}

TEST(UnknownCapacity, LocalStorageThatDoesNotComeCostsOneNode) {
  for (const std::string provisioner : {"lvm", "kubernetes.io/no-provisioner"}) {
    Scenario s;
    s.add_group("pool");
    deploy_on_local_storage(s, provisioner);
    s.run_for(2min);
    publish_local_storage(s, "pool", gibibyte);
    s.run_for(1h);
    s.restart();
    s.run_for(3h);
    ASSERT_EQ(s.decisions(Act::Grow).size(), 1U) << provisioner;
    EXPECT_EQ(s.decisions(Act::Grow).front().to, 1);
    EXPECT_EQ(s.last_cause(Act::DistrustPurchase), Cause::PurchaseDidNotHelp);
    EXPECT_EQ(s.size("pool"), 0);
  }
}

std::vector<std::function<void(Node&)>> ways_to_stop_serving() {
  return {[](Node& node) { node.taints.push_back({"example.com/interrupted", "", TaintEffect::NoSchedule}); },
          [](Node& node) { node.taints.push_back({"startup-taint.cluster-autoscaler.kubernetes.io/cni"}); },
          [](Node& node) { node.ready = false; }, [](Node& node) { node.labels.erase("group"); },
          [](Node& node) { node.capacity.other = node.allocatable.other = {}; }};
}

TEST(NodeThatWorked, ANewNodeThatLosesSomethingIsNotWaitedFor) {
  for (const auto& loss : ways_to_stop_serving()) {
    Scenario s;
    s.add_group("pool", {.gpus = 1});
    s.deploy("train", 1, {.gpus = 1, .group = "pool"});
    s.run_for(90s);
    s.scale("train", 0);
    s.run_for(1min);
    edit_live_node(s, "pool-1", loss);
    s.run_for(5s);
    s.scale("train", 1);
    s.run_for(90s);
    EXPECT_EQ(s.pending(), 0);
    EXPECT_TRUE(s.decisions(Act::DistrustPurchase).empty());
  }
}

TEST(NodeThatWorked, IsRecognisedByItsPodsAfterARestart) {
  for (const auto& loss : ways_to_stop_serving()) {
    Scenario s;
    s.add_group("pool", {.gpus = 2});
    s.deploy("train", 1, {.gpus = 1, .group = "pool"});
    s.run_for(90s);
    s.restart(10s);
    edit_live_node(s, "pool-1", loss);
    s.scale("train", 2);
    s.run_for(2min);
    EXPECT_EQ(s.pending(), 0);
    EXPECT_TRUE(s.decisions(Act::DistrustPurchase).empty());
  }
}

TEST(NodeThatWorked, APodThatIsSeenToLandBeforeTheTaintGoesProvesNothing) {
  Scenario s;
  s.add_group("pool");
  s.change_group("pool", [](GroupSpec& spec) {
    spec.startup = {5min, {{"startup-taint.cluster-autoscaler.kubernetes.io/cni"}}, {}, {}};
  });
  s.run_for(1min);
  s.deploy("web", 1);
  s.run_for(2min);
  s.deploy_on("pool-1", "early", a_shape("early").cpu(1));
  s.run_for(1s);
  edit_live_node(s, "pool-1", [](Node& node) { node.labels["surveyed"] = "again"; });
  s.run_for(5min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
}

TEST(NodeThatWorked, APodThatLandsEarlyDoesNotEndTheWaitForADevice) {
  Scenario s;
  s.add_group("pool", {.gpus = 1});
  s.change_group("pool", [](GroupSpec& spec) { spec.startup = {5min, {}, {std::string(gpu_resource)}, {}}; });
  s.deploy("train", 1, {.gpus = 1});
  s.deploy("web", 1);
  s.run_for(7min);
  EXPECT_EQ(s.pending(), 0);
  EXPECT_EQ(s.decisions(Act::Grow).size(), 1U);
}

}  // namespace
}  // namespace nodetide::test
